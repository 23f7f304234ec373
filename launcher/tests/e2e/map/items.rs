//! Items reach the command exactly, as with xargs and GNU parallel.

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::process::Stdio;

use super::{await_printed, bash, numbers};
use crate::support::{Sandbox, has, run, start};

const AWKWARD: [&[u8]; 16] = [
    b"two  words ",
    b" it's \"quoted\"",
    b"-n",
    b"--help",
    b"",
    b"crlf\r",
    b"caf\xe9 \xff\xfe",
    "é €".as_bytes(),
    b"back\\slash\\",
    b"$(touch made) `touch made`; touch made",
    b"*",
    b"~",
    b"{} {.} {#}",
    b"tab\there",
    b"\x1e\x1b[0m",
    b"last",
];

/// What a line of bash prints, byte for byte.
fn printed(sandbox: &Sandbox, text: &str) -> Vec<u8> {
    bash(sandbox, &format!("({text}) >printed")).succeeds();
    fs::read(sandbox.path("printed")).unwrap()
}

fn bracketed(items: &[&[u8]]) -> Vec<u8> {
    items.iter().flat_map(|item| [b"[", *item, b"]"].concat()).collect()
}

#[test]
fn awkward_items_arrive_as_they_do_with_xargs_and_gnu_parallel() {
    let (sandbox, has_parallel) = (Sandbox::new(), has("parallel"));
    let with_newlines = [&[b"two\nlines", &b"\n"[..], b"a\r\nb"], &AWKWARD[..]].concat();
    for (items, end, flag, xargs) in
        [(&AWKWARD[..], b'\n', "", r"-d '\n'"), (&with_newlines, 0, "-0", "-0")]
    {
        sandbox.write("items", items.join(&end));
        let mut commands = vec![format!("map -k {flag}"), format!("xargs -n1 {xargs}")];
        commands.extend(has_parallel.then(|| format!("parallel -qk {flag}")));
        for command in commands {
            let found = printed(&sandbox, &format!("{command} printf [%s] <items"));
            assert!(found == bracketed(items), "{command}: {}", found.escape_ascii());
        }
    }
    let mut map =
        sandbox.sng(&["map", "-k", "sh", "-c", "printf [%s] \"$1\" >{#}", "_", "{}", ":::"]);
    run(map.args(with_newlines.iter().map(|it| OsStr::from_bytes(it)))).succeeds();
    assert_eq!(printed(&sandbox, "cat $(seq 19)"), bracketed(&with_newlines));
    let again = printed(&sandbox, "map -0 --dry-run printf [%s] :::: items | bash");
    assert_eq!(again, bracketed(&with_newlines));
    assert!(!sandbox.path("made").exists());
}

#[test]
fn placeholders_and_tags_are_those_of_gnu_parallel() {
    if !has("parallel") {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write(
        "items",
        "a.b/c\na.b/c.d\n.rc\na/.rc\na/\n/\n/a\n//a\na//b/\na.tar.gz\n\na.\n..\na/b/.\n",
    );
    let words = r"-k --tag -a items printf '%s|%s\n%s|%s|%s|%s\n' {} {.} {/} {//} {/.} x{#}y";
    let theirs = bash(&sandbox, &format!("parallel -q {words}")).succeeds().stdout;
    assert_eq!(bash(&sandbox, &format!("map {words}")).succeeds().stdout, theirs);
}

#[test]
fn an_item_starts_as_soon_as_it_comes() {
    let sandbox = Sandbox::new();
    let (reader, mut writer) = std::io::pipe().unwrap();
    let started = start(sandbox.sng(&["map", "-k", "--bar", "echo"]).stdin(Stdio::from(reader)));
    // Many quick ones first, so that chunks have grown.
    for last in [200, 201, 202] {
        let first = if last == 200 { 1 } else { last };
        writer.write_all(numbers(first..=last).as_bytes()).unwrap();
        await_printed(&started, last as usize);
    }
    drop(writer);
    assert_eq!(started.finish().succeeds().says("100%  202 of 202 done").stdout, numbers(1..=202));
}

#[test]
fn a_command_has_no_input_and_nothing_of_the_run() {
    let look = "cat; env | grep -e ^SNG_TICKET -e ^SNG_INTERNAL; ls /proc/self/fd; \
                grep SigBlk /proc/self/status; yes | head -1";
    let alone = bash(&Sandbox::new(), &format!("sh -c '{look}'")).succeeds().stdout;
    let found = bash(&Sandbox::new(), &format!("seq 2 | map -j1 sh -c '{look}'")).succeeds();
    assert_eq!((found.stdout, &*found.stderr), (alone.repeat(2), ""));
}

#[test]
fn what_cannot_be_meant_is_refused_with_its_remedy() {
    let sandbox = Sandbox::new();
    sandbox.write("list", "a\n");
    for (text, status, remedy) in [
        ("map 'gzip {} > x' ::: a", 2, r#"sng map sh -c 'gzip "$1" > x' _ {}"#),
        ("map sh -c 'wc {}' ::: a", 2, r#"sng map sh -c 'wc "$1"' _ {}"#),
        ("map ::: 'echo a'", 2, "write `sh -c {}`"),
        ("map echo ::: a ::: b", 2, "one source"),
        ("map echo $(seq 300)", 2, "must follow `:::`"),
        ("map -j+1 echo", 2, "no sign"),
        ("map -a absent echo", 1, "cannot read absent"),
        ("map --failed list false <list", 1, "list holds the items"),
        (r"map --failed x false ::: $'a\nb'", 2, "Give -0"),
        ("map echo {1} ::: a", 2, "write {} for {1}"),
        ("map true ::: a '' ''", 0, "is blank, and its command gets it so; -r skips"),
        ("map -r --bar test a = ::: '' a ' '", 0, "1 of 1 done"),
        (r"printf '\na\n \n' | map -r --bar test a =", 0, "1 of 1 done"),
        ("map absent <list", 4, "not on PATH"),
        ("map ./absent <list", 4, "absent"),
        (r"printf 'a\0b\0' | map echo", 1, "item 1 has a NUL byte, as no argument can. Give -0"),
        (
            r"tr '\0' x </dev/zero | map echo; exit ${PIPESTATUS[1]}",
            1,
            "item 1 is over 131071 bytes",
        ),
        (r"printf 'a\r\n' | map true", 0, "ends in a carriage return"),
    ] {
        assert_eq!(bash(&sandbox, text).exits(status).says(remedy).stdout, "");
    }
    assert_eq!(sandbox.read("list"), "a\n");
    assert_eq!(bash(&sandbox, "map echo </dev/null").succeeds().stdout, "");
}
