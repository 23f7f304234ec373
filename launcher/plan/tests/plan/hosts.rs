//! Hosts files.

use sng_plan::{Entry, HostsFile};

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
fn the_lines_of_other_launchers_mean_what_they_mean_there() {
    for (line, expected) in [
        ("4/node1", "node1 node1 - - 4"),
        ("4/ann@node1", "node1 node1 ann - 4"),
        ("@big+gpu/4/node1", "node1 node1 - - 4"),
        ("@big/node1", "node1 node1 - - 1"),
        ("2/::1", "::1 ::1 - - 2"),
        (":", "localhost localhost - - 1"),
        ("3/:", "localhost localhost - - 3"),
        ("ssh://ann@node1/", "node1 node1 ann - 1"),
        ("node1 4", "node1 node1 - - 4"),
        ("node1 4 all.q@node1 UNDEFINED", "node1 node1 - - 4"),
        ("node1 count=4 username=ann", "node1 node1 ann - 4"),
        ("node1:4 user=ann", "node1 node1 ann - 4"),
    ] {
        let mut file = parse(line);
        assert_eq!(summary(&file), [format!("{expected} true")], "{line}");
        file.edit(|_, entry| Some(Entry { selected: false, ..entry })).unwrap();
        assert_eq!(summary(&parse(file.to_bytes())), [format!("{expected} false")], "{line}");
    }
    assert_eq!(summary(&parse("#rack 4\n#:\n#and/or\n#1/2\n#http://a/b\n")), [""; 0]);
}

#[test]
fn a_line_that_only_another_tool_takes_is_told_what_to_write() {
    let cases = [
        (
            "`Port` in",
            "[a]:2222|ssh://a:2222|4/a:2222|a port=2222|ssh -p 2222 a|4/ssh -p2222 a|a -p 22",
        ),
        ("SNG_SSH", "ssh a|4//usr/bin/ssh ann@a|-l ann a"),
        ("--interface", "a:4 ifhn=a-ib"),
        ("a line of its own", "a,b|a:4,b:4|node[1-4]|node{1..4}"),
        ("twice", "4/a slots=2|a:2 4|ann@a user=bob"),
        ("expected a host's name", "a/4|10.0.0.0/24|4/|4/4/a|^a"),
        ("from 1 to 65536", "0/a|a 0|99999/a|a:4:ib0"),
    ];
    for (advice, lines) in cases {
        for line in lines.split('|') {
            let error = HostsFile::parse("hosts", line.as_bytes()).expect_err(line).to_string();
            assert!(error.contains(advice), "{error}");
        }
    }
}

#[test]
fn a_bad_line_is_reported_by_number() {
    let cases = [
        ("a b", "one field or six, found 2"),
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
