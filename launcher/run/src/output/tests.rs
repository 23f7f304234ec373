use super::*;
use crate::limits::{COMPARED_BYTES, COMPARED_LINES};

const OUTLET: Outlet = (0, Stream::Out);
const WHOLE: Past =
    Past { has_ended: false, commits: 0, has_skipped_tasks: false, replay_seconds: 0 };
const SKIPPED: Past = Past { has_skipped_tasks: true, ..WHOLE };

fn mark(mark: Mark) -> String {
    String::from_utf8(mark.encode("tag")).unwrap()
}

/// What is shown of a module's lives, however they are cut into pieces.
fn shown(past: Past, lives: &[&str]) -> String {
    let [first, others @ ..] = [usize::MAX, 1, 7].map(|size| {
        let (mut transcript, mut entries) = (Transcript::new("tag".into()), Vec::new());
        for life in lives {
            transcript.restart(0, &past);
            life.as_bytes().chunks(size).for_each(|it| entries.extend(transcript.hear(OUTLET, it)));
        }
        entries.extend(transcript.finish(OUTLET));
        let bytes = [transcript.lines(OUTLET, &entries), transcript.take_unfinished(OUTLET)];
        String::from_utf8(bytes.concat()).unwrap()
    });
    assert!(others.iter().all(|other| *other == first), "{first:?} and {others:?}");
    first
}

fn numbers(count: usize) -> String {
    (0..count).map(|number| format!("{number}\n")).collect()
}

#[test]
fn a_life_may_be_cut_short_at_any_byte() {
    let life = "one\n\nsame\nsame\n\x1eta\nlast\x1e";
    for first in 0..=life.len() {
        for second in 0..=life.len() {
            assert_eq!(shown(WHOLE, &[&life[..first], &life[..second], life]), life);
        }
    }
    let long = "x".repeat(2 * COMPARED_BYTES + 5);
    assert!(shown(WHOLE, &[&long[..COMPARED_BYTES + 9], &long]) == long);
}

#[test]
fn last_words_hide_no_line_of_the_replacement() {
    assert_eq!(shown(WHOLE, &["a\ncrash\n", "a\nb\nc\n"]), "a\ncrash\nb\nc\n");
    assert_eq!(shown(WHOLE, &["a\ncrash", "a\nb\n"]), "a\ncrash\nb\n");
    assert_eq!(shown(WHOLE, &["a\nx\ny\n", "a\nb\n", "a\nb\nc"]), "a\nx\ny\nb\nc");
}

#[test]
fn old_lines_are_only_counted() {
    let lines = numbers(COMPARED_LINES);
    let lives = [format!("pid 1\n{lines}"), format!("pid 2\n{lines}end\n")];
    assert_eq!(shown(WHOLE, &[&lives[0], &lives[1]]), format!("pid 1\n{lines}end\n"));
}

#[test]
fn a_replacement_goes_on_from_the_commit_that_was_made() {
    let [one, two] = [1, 2].map(|number| mark(Mark::Committing(number)));
    let many = numbers(2 * COMPARED_LINES);
    let first = format!("start\n{}{many}..{one}.\n{many}{two}", mark(Mark::Restored(0)));
    let whole = format!("start\n{many}...\n{many}end\n");
    for (commits, rest) in [(1, format!(".\n{many}{two}end\n")), (2, "end\n".into())] {
        let second = format!("start\n{}{rest}", mark(Mark::Restored(commits)));
        assert!(shown(Past { commits, ..WHOLE }, &[&first, &second]) == whole, "{commits}");
    }
}

#[test]
fn skipped_tasks_cost_no_line() {
    let (skipping, caught_up) = (mark(Mark::Skipping), mark(Mark::CaughtUp));
    let second = format!("start\n{skipping}ready\ntook 2\n{caught_up}doing 2\ndone 2\n");
    let first = "start\nready\ntook 1\ndoing 1\ndone 1\ntook 2\ndoing 2\n";
    assert_eq!(shown(SKIPPED, &[first, &second]), format!("{first}done 2\n"));
    assert_eq!(shown(SKIPPED, &["start\n", &second]), "start\nready\ntook 2\ndoing 2\ndone 2\n");
    let second = format!("{skipping}{caught_up}tick\n");
    assert_eq!(shown(SKIPPED, &["tick\ntick\n", &second]), "tick\n".repeat(3));
}

#[test]
fn without_marks_a_line_is_repeated_rather_than_lost() {
    for past in [SKIPPED, Past { commits: 3, ..WHOLE }] {
        let lives = ["start\ntick\ntick\n", "start\ntick\n"];
        assert_eq!(shown(past, &lives), "start\ntick\ntick\ntick\n");
    }
}
