//! Hosts files and Slurm allocations.

use sng_plan::{Entry, HostsFile, Pool, Slots, slurm};

use crate::mutated;

const MIXED: &str = "# a remark
#note
#these six words are no host
# 127.0.0.9 spaced tcp unix ann none
127.0.0.2 a.lab tcp unix ann nfs # remark
#127.0.0.3 b unix tcp - none slots=cores
c
d:4
bob@e slots=2 max_slots=8
f np=3
[::1]:2
::1
";

fn parse(contents: impl AsRef<[u8]>) -> HostsFile {
    HostsFile::parse("hosts", contents.as_ref()).unwrap_or_else(|error| panic!("{error}"))
}

fn summary(file: &HostsFile) -> Vec<String> {
    let line = |Entry { host, slots, selected }: &Entry| {
        let [login, tag] =
            [&host.login, &host.filesystem].map(|field| field.as_deref().unwrap_or("-"));
        format!("{} {} {login} {tag} {slots} {selected}", host.address, host.name)
    };
    file.entries().map(line).collect()
}

#[test]
fn every_form_is_read_however_the_file_is_saved() {
    let expected = [
        "127.0.0.2 a.lab ann nfs 1 true",
        "127.0.0.3 b - - cores false",
        "c c - - 1 true",
        "d d - - 4 true",
        "e e bob - 2 true",
        "f f - - 3 true",
        "::1 ::1 - - 2 true",
        "::1 ::1 - - 1 true",
    ];
    let untidy = format!("\u{feff}{}", MIXED.replace(' ', " \t").replace('\n', " \r\n\r\n  "));
    for variant in [
        MIXED,
        untidy.trim_end(),
        &MIXED.replace('\n', "\r"),
        &MIXED.replace("slots", "SLOTS"),
        &MIXED.replace('=', " = "),
    ] {
        assert_eq!(summary(&parse(variant)), expected);
    }
}

#[test]
fn a_bad_line_is_reported_by_number() {
    let cases = [
        ("a 4", "one field or six, found 2"),
        ("127.0.0.2 a tcp unix ann", "found 5"),
        ("a=b", "name or address, found `a=b`"),
        ("slots=4", "name or address, found `slots=4`"),
        ("127.0.0.2 a=b tcp unix ann none", "name or address, found `a=b`"),
        ("127.0.0.2 a tcp unix x=y none", "a login, found `x=y`"),
        ("my hosts for the big cluster", "expected an IP address"),
        ("127.0.0.256 a tcp unix ann none", "no valid IP address"),
        ("4", "no valid IP address"),
        ("a:0", "from 1 to 65536"),
        ("a:2 slots=2", "twice"),
        ("a slot=2", "did you mean `slots`?"),
        ("a,b", "expected a host's name"),
        ("-v", "expected a host's name"),
        ("127.0.0.2 a tcp unix -v none", "expected a login"),
        ("# sng-hosts format 2", "this sng reads format 1"),
    ];
    for (line, text) in cases {
        let error = HostsFile::parse("hosts", format!("ok\r\n\r\n{line}").as_bytes()).unwrap_err();
        assert!(error.line == 3 && error.to_string().contains(text), "{line}\n{error}");
    }
}

#[test]
fn an_edit_touches_only_its_lines() {
    let mut file = parse(b"# Ren\xe9\r\n  a\t# caf\xe9\r\nb:2 #old:1\r\nc:3");
    file.edit(|index, entry| (index != 1).then_some(Entry { selected: index == 2, ..entry }))
        .unwrap();
    assert_eq!(file.to_bytes(), b"# Ren\xe9\r\n#a slots=1\t# caf\xe9\r\n# old:1\r\nc:3\r\n");
    let new = String::from_utf8(HostsFile::default().to_bytes()).unwrap();
    assert!(new.starts_with("# sng-hosts format 1\n") && summary(&parse(new)).is_empty());
}

#[test]
fn whatever_is_read_can_be_edited_and_read_again() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut edited = 0;
    for _ in 0..3000 {
        let Ok(mut file) = HostsFile::parse("hosts", &mutated(MIXED, &mut random)) else {
            continue;
        };
        let change = |_, mut entry: Entry| {
            entry.selected = random.bool();
            entry.host.filesystem = random.bool().then(|| "tag".into());
            (random.u8(..8) > 0).then_some(entry)
        };
        file.edit(change).unwrap();
        assert_eq!(summary(&parse(file.to_bytes())), summary(&file));
        edited += 1;
    }
    assert!(edited > 300);
}

fn allocation(variables: &[(&str, &str)]) -> Result<Option<Pool>, slurm::Error> {
    slurm::pool(Pool::console("login", 64), |name| {
        let found = variables.iter().find(|(key, _)| name.ends_with(key));
        found.map(|(_, value)| (*value).into())
    })
}

#[test]
fn each_node_gets_its_allotted_count() {
    assert_eq!(allocation(&[]), Ok(None));
    let nodes = ("JOB_NODELIST", "r2-[08-11],gpu[1,3-4],big");
    let counts =
        [nodes, ("TASKS_PER_NODE", "4(x7),1"), ("CPUS_PER_NODE", "8(x8)"), ("NODENAME", "r2-08")];
    let pool = allocation(&counts).unwrap().unwrap();
    let names: Vec<_> = pool.hosts.iter().map(|host| host.name.as_str()).collect();
    assert_eq!(names, ["r2-08", "r2-09", "r2-10", "r2-11", "gpu1", "gpu3", "gpu4", "big"]);
    assert_eq!(pool.lines[6..], [(6, Slots::Count(4)), (7, Slots::Count(1))]);
    assert_eq!(pool.hosts[0].cores, Some(8));

    let step =
        [nodes, ("STEP_NODELIST", "big"), ("TASKS_PER_NODE", "1"), ("CPUS_PER_NODE", "2(x8)")];
    assert_eq!(allocation(&step).unwrap().unwrap().lines[0], (1, Slots::Count(2)));
}

#[test]
fn damaged_slurm_variables_are_named() {
    let huge = ["n[0-18446744073709551615]", "a[1-300]b[1-300]", "n[1-65536],m", "n[1-65536],m[1]"];
    for list in ["n[3-1]", "n[]", "n[1", "n]", ","].into_iter().chain(huge) {
        let error = allocation(&[("JOB_NODELIST", list)]).unwrap_err();
        assert!(error.to_string().contains("SLURM_JOB_NODELIST"), "{list}");
    }
    for counts in ["1", "1(x3)", "1(x99999999999)", "x,y"] {
        let error = allocation(&[("JOB_NODELIST", "a,b"), ("TASKS_PER_NODE", counts)]).unwrap_err();
        assert!(error.to_string().contains("SLURM_TASKS_PER_NODE"), "{counts}");
    }
}
