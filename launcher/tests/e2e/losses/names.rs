//! Names that match an object only by a prefix.

use super::{App, everywhere};

fn app(arguments: &str) -> App {
    let app = App::new("careless_files", "");
    app.0.write("precious.txt", "precious\n");
    app.wire(&format!("f: data = precious.txt -> m: one = careless_files ({arguments})"));
    app
}

#[test]
fn an_inexact_name_never_opens_a_file_for_writing() {
    for (name, mode) in [("data_out", "w"), ("dat", "a"), ("data_out", "r+")] {
        let app = app(&format!("p1 = write_all p2 = {name} p3 = {mode} p4 = 1"));
        for path in everywhere() {
            app.play(path, &[]).loses(&format!("\"{name}\" cannot stand for \"data\""));
            assert_eq!(app.0.read("precious.txt"), "precious\n");
        }
    }
}

#[test]
fn an_inexact_name_is_told_once_and_never_makes_two_of_one_object() {
    let first = app("p1 = open_each p2 = data_in p3 = data_in p4 = data_out p5 = data");
    let second = app("p1 = open_each p2 = data p3 = data_in");
    for path in everywhere() {
        let finished = first.play(path, &[]).succeeds();
        let line = "sng: one: no object is named \"data_in\", so it opens \"data\"\n";
        assert_eq!(finished.stderr.matches(line).count(), 1, "{finished:?}");
        finished
            .prints("data_in: open\ndata_in: open\ndata_out: refused\ndata: refused\n")
            .says("this module has opened that object as \"data_in\"");
        second.play(path, &[]).succeeds().prints("data: open\ndata_in: refused\n");
    }
}
