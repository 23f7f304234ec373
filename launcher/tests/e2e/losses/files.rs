//! Output that does not reach its file, or is emptied out of it.

use std::fs;
use std::os::unix::fs::symlink;

use super::{App, Route, everywhere};
use crate::running::fixture::{actors, shell};
use crate::support::{run, skip};

/// The file's writer has these attributes, and another module counts its lines.
fn app(writer: &str) -> App {
    let app = App::new("careless_files", "");
    app.wire(&format!(
        "m: writer = careless_files ({writer}) -> f: board (type = ts);
         m: writer -> f: data -> m: reader = careless_files (p1 = count_lines)"
    ));
    app
}

/// `data` is on a disk of 256 KiB, of which another file has taken 100.
fn on_a_small_disk(writer: &str) -> Option<(App, &'static str)> {
    let script =
        "mount -t tmpfs -o size=256k small small; head -c 100k /dev/zero >small/ballast; \"$@\"";
    let app = app(writer);
    fs::create_dir(app.0.path("small")).unwrap();
    symlink("small/data", app.0.path("data")).unwrap();
    if !run(app.unshared(script).arg("true")).status.success() {
        skip("no tmpfs can be mounted in a private namespace");
        return None;
    }
    Some((app, script))
}

#[test]
fn a_writer_that_ignores_a_full_disk_fails_the_run_before_its_reader_starts() {
    for mode in ["w", "a"] {
        let writer = format!("p1 = write_all p2 = data p3 = {mode} p4 = 20000");
        let Some((app, script)) = on_a_small_disk(&writer) else { return };
        for path in everywhere() {
            let finished = app.play_within(script, path).loses("lost output: cannot write ");
            // That route comes of a limit on the size of files, which a write may meet first.
            let is_limited = path.1 == Route::Socket && finished.stderr.contains("File too large");
            finished.says(if is_limited { "/data: " } else { "/data: No space left on device" });
        }
    }
}

#[test]
fn a_writer_that_makes_room_and_writes_the_same_again_has_lost_nothing() {
    let Some((app, script)) = on_a_small_disk("p1 = write_again") else { return };
    everywhere()
        .for_each(|path| drop(app.play_within(script, path).succeeds().prints("2000 lines")));
}

#[test]
fn no_reader_starts_on_output_that_was_dropped_on_the_way() {
    for (writer, cause) in [
        ("p1 = write_and_vanish", "ended without flushing its output to "),
        (
            "p1 = write_from_a_child",
            "lost what it wrote to \"data\": the file was opened by the parent",
        ),
        ("p1 = write_all p2 = data p3 = wx p4 = 1", "after cnf_open had failed: cannot open "),
    ] {
        let app = app(writer);
        app.0.write("data", "from an earlier run\n");
        everywhere().for_each(|path| drop(app.play(path, &[]).loses(cause)));
    }
}

#[test]
fn a_reader_waits_for_a_child_that_outlives_the_writer() {
    let app = app("p1 = leave_a_child_writing");
    for path in everywhere() {
        app.0.write("data", "");
        app.play(path, &[]).succeeds().prints("10 lines");
    }
}

#[test]
fn a_copy_may_add_to_a_file_but_not_empty_it_of_anothers_lines() {
    for case in ["write_all", "write_in_turn"] {
        let writer = |mode| format!("type = slave p1 = {case} p2 = data p3 = {mode} p4 = 100");
        let (emptying, adding) = (app(&writer("w")), app(&writer("a")));
        for path in everywhere() {
            let finished = emptying
                .play(path, &["-n", "4"])
                .loses("/data: the mode \"w\" would empty what writer");
            finished.says("use \"a\"");
            adding.0.write("data", "");
            adding.play(path, &["-n", "4"]).succeeds().prints("400 lines");
        }
        assert!(case == "write_all" || emptying.0.read("data").lines().count() == 100);
    }
}

#[test]
fn copies_may_all_open_a_device_and_listed_copies_count_as_copies() {
    let app = app("type = slave p1 = write_all p2 = data p3 = w p4 = 100");
    symlink("/dev/null", app.0.path("data")).unwrap();
    everywhere().for_each(|path| drop(app.play(path, &["-n", "4"]).succeeds()));
    app.wire(
        "m: a = careless_files (p1 = write_all p2 = out p3 = w p4 = 9), b = careless_files;
         m: a -> f: one = same; m: b -> f: two = ./same; s: one, a.out; s: two, b.out",
    );
    everywhere().for_each(|path| drop(app.play(path, &[]).loses("use \"a\"")));
}

#[test]
fn another_module_may_overwrite_a_file_but_not_one_that_is_being_written() {
    let app = App::new("careless_files", "");
    let wire = |first: &str| {
        app.wire(&format!(
            "m: first = careless_files ({first}) -> f: data, board (type = ts);
             m: second = careless_files (p1 = write_second p2 = data p3 = w p4 = 3) -> f: data, board"
        ))
    };
    for path in everywhere() {
        wire("p1 = write_in_turn p2 = data p3 = w p4 = 9");
        app.play(path, &[]).succeeds();
        assert_eq!(app.0.read("data").lines().count(), 3);
        for mode in ["w", "a"] {
            wire(&format!("p1 = write_around_the_second p2 = {mode}"));
            app.play(path, &[]).loses("lost output: second emptied ");
        }
    }
}

#[test]
fn a_fifos_reader_may_leave_early() {
    let app = App::new("careless_files", "");
    app.wire("m: writer = careless_files (p1 = write_all p2 = data p3 = w p4 = 20000) -> f: data");
    let script = "rm -f data; mkfifo data; head -1 data & \"$@\"";
    for (io, route) in everywhere() {
        let prun = route.prun(&app.0);
        let mut command = app.0.command("sh");
        command.args(["-c", script, "sh"]).arg(prun.get_program()).args(prun.get_args());
        run(command.env("SNG_IO", io)).succeeds().says("Broken pipe");
    }
}

#[test]
fn a_read_that_fails_does_not_pass_for_the_end_of_the_file() {
    let app = App::new("careless_files", "");
    app.wire("f: data = /proc/self/mem -> m: reader = careless_files (p1 = count_lines)");
    for path in everywhere() {
        app.play(path, &[]).exits(5).says("lost input: cannot read /proc/self/mem: I/O error");
    }
}

#[test]
fn standard_input_that_cannot_be_read_does_not_pass_for_empty() {
    let sandbox = actors("actor cat", "actor");
    let prun = |input| run(&mut shell(&sandbox, &format!("\"$0\" prun app {input}")));
    prun("<.").exits(5).says("cannot read the standard input: Is a directory");
    prun("0>/dev/null").succeeds();
}
