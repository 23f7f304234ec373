//! What a replay answers, what it lets pass, and what it takes for a departure.
#![allow(clippy::unwrap_used, reason = "a failed unwrap is a failed test")]

use sng_wire::journal::{
    Answer, Asked, Call, Enlisted, Entry, Garbled, Question, Replay, Step, checksum,
};

/// `<t*` is a get, `?b` a read, `>r` a put, and `(` and `)` are a restore and a commit.
fn question(word: &str) -> Question<'_> {
    let calls = [Call::Get, Call::Read, Call::Put, Call::Restore, Call::Commit];
    let call = calls["<?>()".find(&word[..1]).unwrap()];
    Question { call, object: 0, text: &word.as_bytes()[1..] }
}

/// A journal, and its replay.
struct Rig {
    bytes: Vec<u8>,
    replay: Replay,
    piece: usize,
}

impl Rig {
    /// Each call may be followed by `=` and the value that it got or put, where `-` is a miss, and then
    /// by `#` and how many more times that happened. A prologue ends at `|`.
    fn new(journal: &str, piece: usize) -> Self {
        let (mut bytes, mut enlisted) = (Vec::new(), Enlisted::default());
        for word in journal.split_whitespace() {
            if word == "|" {
                enlisted.prologue_end = enlisted.end;
                continue;
            }
            let (word, more) = word.split_once('#').unwrap_or((word, "0"));
            let (word, value) = word.split_once('=').unwrap_or((word, ""));
            let (done, value) = (Entry::new(question(word), Answer::Done), value.as_bytes());
            let entry = match value {
                _ if done.question.call == Call::Put => Entry { detail: checksum(value), ..done },
                b"-" => Entry { answer: Answer::Missed, detail: more.parse().unwrap(), ..done },
                _ => Entry { value, detail: more.parse().unwrap(), ..done },
            };
            entry.write(&mut bytes);
            enlisted.end = (bytes.len() as u64).into();
            if entry.is_effect() {
                enlisted.effects_end = enlisted.end;
            }
        }
        Self { bytes, replay: Replay::new(&enlisted), piece }
    }

    fn step(&mut self, ask: impl Fn(&mut Replay) -> Result<Step, Garbled>) -> String {
        loop {
            match ask(&mut self.replay) {
                Ok(Step::Feed(position)) => {
                    let rest = &self.bytes[position.try_into().unwrap()..];
                    let len = rest.len().min(self.piece);
                    self.replay.feed(len).copy_from_slice(&rest[..len]);
                }
                Ok(Step::Again) => {
                    return match self.replay.entry().unwrap() {
                        Entry { answer: Answer::Missed, .. } => "-".into(),
                        Entry { value: [], .. } => "ok".into(),
                        Entry { value, .. } => value.escape_ascii().to_string(),
                    };
                }
                Ok(step) => return format!("{step:?}"),
                Err(Garbled) => return "Garbled".into(),
            }
        }
    }

    /// `=` and a value after a put has that compared, and `!` after a fetch has it wait without end.
    fn call(&mut self, word: &str) -> String {
        let (word, value) = word.split_once('=').map_or((word, None), |it| (it.0, Some(it.1)));
        let checksum = value.map(|it| checksum(it.as_bytes()));
        let asked = Asked::new(question(word.trim_end_matches('!')));
        self.step(|it| it.answer(&Asked { checksum, may_miss: !word.ends_with('!'), ..asked }))
    }
}

/// It makes no difference in what pieces the journal comes.
#[track_caller]
fn check(journal: &str, calls: &str, answers: &str) {
    for piece in [1, 3, 16, 19, 100, usize::MAX] {
        let mut rig = Rig::new(journal, piece);
        let found = Vec::from_iter(calls.split_whitespace().map(|word| rig.call(word)));
        assert_eq!(found.join(" "), answers.trim(), "in pieces of {piece}");
    }
}

#[test]
fn the_same_calls_get_the_same_answers_and_then_go_live() {
    check("?b=7 <t*=x >r <t*=- <t*=y", "?b <t* >r <t* <t* >r", "7 x ok - y Live");
    check("", "<t*", "Live");
}

#[test]
fn each_question_has_its_own_answers_in_their_order() {
    check("?a=1#1 ?b=2 ?a=3 >r", "?b ?a ?a ?a >r", "2 1 1 3 ok");
}

#[test]
fn reads_may_come_and_go_but_never_cross_an_effect() {
    check("?a=1#5 ?b=2 >r ?a=3 >s", "?a ?c >r ?b ?a ?a >s", "1 Live ok Live 3 Live ok");
}

#[test]
fn a_poll_may_miss_more_or_less_often_and_a_wait_never_does() {
    check("<q=-#1 >r >s", "<q <q <q >r <q >s", "- - Miss ok Miss ok");
    check("<q=-#9 <q=x", "<q <q!", "- x");
    check("<q=- >r", "<q <q!", "- Departs");
    check(">r", "<q", "Departs");
}

#[test]
fn a_long_run_of_reads_is_followed_or_skipped_whole() {
    let all = |form: fn(usize) -> String| Vec::from_iter((0..200).map(form)).join(" ");
    let journal = all(|it| format!("?a{it}={it}")) + " >r";
    check(&journal, &(all(|it| format!("?a{it}")) + " >r"), &(all(|it| it.to_string()) + " ok"));
    check(&journal, "?a199 ?a0 >r", "Live 0 ok");
}

#[test]
fn effects_must_come_in_their_order() {
    check("<t*=x >r >s", "<t* >s", "x Departs");
    check("<t*=x >r", "<u*", "Departs");
    check("<t*=x >r", "<t* <t*", "x Departs");
}

#[test]
fn values_are_compared_only_if_that_is_asked_for() {
    check(">a=1 >b=2 >c=3", ">a=1 >b >c=4", "ok ok Differs");
}

#[test]
fn only_a_put_in_the_prologue_may_change_its_name() {
    check("<p=x >speed1 | <t*=a >r1", "<p >speed2 <t* >r2", "x ok a Departs");
    check(">speed1 <t*=a >r1 <t*=b >r2 |", ">speed2 <t* >r1 <t* >r3", "ok a ok b Departs");
}

#[test]
fn a_new_name_that_turns_out_to_be_a_results_is_a_departure() {
    check("<t*=a >r1 <t*=b |", "<t* >r2 <t*", "a ok Renamed");
    check(">r1 >r2 |", ">r2 >r1", "ok Renamed");
}

#[test]
fn a_get_with_too_little_room_leaves_its_tuple_for_the_next() {
    let mut rig = Rig::new("<t*=long >r", 5);
    let small = Asked { room: 3, ..Asked::new(question("<t*")) };
    assert_eq!(rig.step(|it| it.answer(&small)), "long");
    assert_eq!(["<t*", ">r"].map(|it| rig.call(it)), ["long", "ok"]);
}

#[test]
fn it_owes_only_effects_and_a_commit_may_drop_the_last_reads() {
    let mut rig = Rig::new(">r ?a=1", 3);
    rig.replay.end_if_repeated();
    assert!(rig.replay.owed() > 0 && rig.call(">r") == "ok");
    assert!(rig.replay.owed() == 0 && !rig.replay.is_over());
    rig.replay.end_if_repeated();
    assert!(rig.replay.is_over());
}

#[test]
fn a_restore_is_given_the_commit_that_follows_it() {
    for (journal, state, next) in
        [("( )=s >r", "s", "ok"), ("( >r", "Live", "ok"), ("(", "Live", "Live")]
    {
        let mut rig = Rig::new(journal, 1);
        assert_eq!(
            [rig.call("("), rig.step(Replay::take_commit), rig.call(">r")],
            ["ok", state, next]
        );
    }
}

#[test]
fn bytes_that_are_no_entry_or_run_past_the_end_are_garbled() {
    for at in [0, 1, 2, 3, 11] {
        let mut rig = Rig::new("<t*=x", 4);
        rig.bytes[at] = 0xee;
        assert_eq!(rig.call("<t*"), "Garbled", "{at}");
    }
}
