//! Pipes, through the C calls.

use super::app::{App, EVERYWHERE};
use crate::support::run;

fn app(writer: &str, reader: &str) -> App {
    let csl = format!(
        "configuration: t;
         m: writer = pipes (p1 = {writer}) -> f: pipe (type = pipe), space (type = ts)
         -> m: reader = pipes (p1 = {reader});"
    );
    App::new("pipes", &csl)
}

#[test]
fn messages_arrive_whole_and_a_long_one_in_parts() {
    let errors =
        app("write_shapes", "read_shapes").passes_everywhere(&["write_shapes", "read_shapes"]);
    assert!(errors.contains("cnf_write: pipe \"pipe\" has been closed"), "{errors}");
}

#[test]
fn the_data_ends_after_the_last_message_of_a_writer_that_vanishes() {
    app("write_many_and_vanish", "read_many").passes_everywhere(&["read_many"]);
}

#[test]
fn the_data_ends_if_the_writer_never_joins() {
    app("never_join", "read_nothing").passes_everywhere(&["read_nothing"]);
}

#[test]
fn a_reader_that_ends_early_releases_the_writer() {
    for reader in ["read_one", "never_join"] {
        let errors = app("write_until_refused", reader).passes_everywhere(&["write_until_refused"]);
        assert!(errors.contains("cnf_write: the reader of pipe \"pipe\" has ended"), "{errors}");
    }
}

#[test]
fn five_gibibytes_pass_through_one_pipe() {
    let app = app("write_five_gibibytes", "read_five_gibibytes");
    run(app.prun(EVERYWHERE[1]).args(["--memory", "16MiB"]))
        .succeeds()
        .prints("read_five_gibibytes passed");
}
