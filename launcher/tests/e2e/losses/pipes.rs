//! Pipes whose ends several processes use, and messages that do not arrive.

use super::{App, Route, everywhere, paths};
use crate::running::fixture::script;

fn wire(app: &App, program: &str, writer: &str, reader: &str) {
    app.wire(&format!(
        "m: writer = {program} (p1 = {writer}) -> f: pipe (type = pipe)
         -> m: reader = {program} (p1 = {reader})"
    ));
}

/// It holds too where the processes cannot reach their page.
fn all_arrives(pairs: &[(&str, &str)]) {
    let app = App::new("shared_pipes", "");
    script(
        &app.0,
        "contained",
        &format!("unset {}; exec ./shared_pipes \"$1\"", sng_shm::page::VARIABLE),
    );
    for (writer, reader) in pairs {
        let contained = paths(&[Route::Tcp]).take(1).map(|path| ("contained", path));
        for (program, path) in everywhere().map(|path| ("shared_pipes", path)).chain(contained) {
            wire(&app, program, writer, reader);
            // An orphan has only the grace period for its work, however busy the machine is.
            app.play(path, &["--grace", "5m"]).succeeds().prints(&format!("{reader} passed"));
        }
    }
}

#[test]
fn no_write_or_close_overtakes_another_process_of_the_writer() {
    all_arrives(&[("write_in_turns", "read_all"), ("close_while_the_child_lives", "read_all")]);
}

#[test]
fn each_process_of_the_reader_goes_on_where_the_last_has_stopped() {
    all_arrives(&[("write_all", "read_in_turns")]);
}

#[test]
fn processes_that_write_and_read_together_pass_each_message_once() {
    all_arrives(&[("write_together", "read_together")]);
}

#[test]
fn a_pipe_stays_open_for_a_child_that_outlives_its_parent() {
    all_arrives(&[("write_as_an_orphan", "read_on_as_an_orphan")]);
}

#[test]
fn a_message_that_the_reader_will_never_get_fails_the_run() {
    let app = App::new("shared_pipes", "");
    for (writer, cause) in [
        ("write_after_the_close", "a process wrote to pipe \"pipe\" after another had closed it"),
        ("write_too_much", "lost a message: no room for 20971520 bytes in \"pipe\""),
    ] {
        wire(&app, "shared_pipes", writer, "read_what_comes");
        everywhere().for_each(|path| drop(app.play(path, &["--memory", "16M"]).loses(cause)));
    }
}
