//! Bad flags and bad files.

use super::{BRIEF, bench};
use crate::support::{Sandbox, run};

#[test]
fn a_bad_value_is_refused_with_the_accepted_form() {
    let sandbox = Sandbox::new();
    let cases = [
        ("--sizes", "0 -4k big 4x 65M 1M..4k 64.. 64,,1 1-4k", "such as 64,4k,1MiB or a range"),
        ("--depths", "0 1025 1.5 8..2", "from 1 to 1024, as a list such as 1,16"),
        ("--clients", "0 513 -1 many", "from 1 to 512"),
        ("--rate", "0 fast 99999999999999999k", "expected `ramp`, or calls a second"),
        ("--duration", "0 -1s 25h NaN soon", "such as 200ms or 5s"),
        ("--repeats", "0 1001", "1..=1000"),
        ("--objects", "socket", "tcp, tuple, pipe, file"),
        ("--io", "kqueue", "uring, epoll, both"),
        ("--ports", "50000", "two ports at least"),
        ("--between", "a a,b,c", "such as node1,node2"),
    ];
    for (flag, values, form) in cases {
        for value in values.split(' ') {
            run(&mut bench(&sandbox, &format!("{flag} {value}"))).exits(2).says(form);
        }
    }
}

#[test]
fn what_cannot_be_done_is_refused_before_anything_is_measured() {
    let sandbox = Sandbox::new();
    sandbox.write("kept.json", "earlier");
    sandbox.write("here", "localhost\n");
    for (flags, reason) in [
        ("--sizes 64M --depths 2", "64 MiB at depth 2 is more than the 64 MiB of one batch"),
        ("--sizes 64M --clients 17", "more than 1 GiB in flight"),
        (
            "--sizes 1..64k --depths 1..16 --clients 1..512 --rate 1..100000k --objects tcp,tuple,pipe,file",
            "more than 50000 measurements",
        ),
        ("--json --csv", "two formats would go to standard output"),
        ("--json kept.json --csv new.csv --html no/page.html", "cannot write no/page.html"),
        ("--hosts missing", "missing"),
        ("--hosts here --home elsewhere", "\"elsewhere\" is not among the hosts"),
        ("--hosts here --between localhost,localhost", "two different hosts"),
    ] {
        assert_eq!(run(&mut bench(&sandbox, flags)).exits(1).says(reason).stdout, "");
    }
    assert_eq!(sandbox.read("kept.json"), "earlier");
    assert!(!sandbox.path("new.csv").exists());
}

#[test]
fn compare_says_what_is_wrong_with_a_file() {
    let sandbox = Sandbox::new();
    for size in [1, 2] {
        let flags = format!("--objects tcp --sizes {size} {BRIEF} --json {size} --csv table");
        run(&mut bench(&sandbox, &flags)).succeeds();
    }
    sandbox.write("cut", &sandbox.read("1")[..300]);
    sandbox.write("newer", sandbox.read("1").replace("\"format\": 1", "\"format\": 2"));
    for (file, reason) in [
        ("2", "no measurement in common"),
        ("cut", "cannot read cut: it is empty or cut off"),
        ("newer", "use a newer sng"),
        ("table", "not the output of `sng bench --json`"),
        ("absent", "cannot read absent"),
    ] {
        run(&mut bench(&sandbox, &format!("compare 1 {file}"))).exits(1).says(reason);
    }
}
