//! Sizes, timeouts, counts, bulk calls and waits on several objects.

use super::app::{App, EVERYWHERE};
use crate::routes::Route;
use crate::support::{run, start};

#[test]
fn the_added_calls_mean_the_same_on_every_path() {
    let csl = "configuration: t;
        m: partner = bounded (p1 = partner) -> f: space (type = ts), other, pipe (type = pipe)
        -> m: all = bounded (p1 = all);";
    let app = App::new("bounded", csl);
    let errors = app.passes_everywhere(&["all"]);
    assert_eq!(errors.matches("it stays in its space").count(), 1, "{errors}");
    assert!(!errors.contains("in time"), "{errors}");
    run(app.prun(("", Route::Tcp)).args(["--ft", "--profile", "run.sngp"])).succeeds();
}

#[test]
fn each_copy_has_its_rank() {
    let csl = "configuration: t; m: master = bounded (p1 = rank) -> f: space (type = ts), other
        -> m: worker = bounded (type = slave p1 = rank);";
    let app = App::new("bounded", csl);
    let output = run(app.prun(EVERYWHERE[0]).args(["-n", "3"])).succeeds().stdout;
    let count = |rank| output.matches(&format!("rank {rank}\n")).count();
    assert_eq!([0, 1, 2].map(count), [2, 1, 1], "{output}");
}

#[test]
fn a_wait_on_several_objects_can_deadlock_and_a_timeout_cannot() {
    let csl = "configuration: t; m: one = bounded (p1 = patient) -> f: space (type = ts), other;";
    let app = App::new("bounded", csl);
    app.0.write("stuck.csl", csl.replace("patient", "stuck"));
    let patient = start(&mut app.prun(EVERYWHERE[0]));
    let stuck =
        ["auto", "tcp"].map(|it| start(&mut app.0.sng(&["prun", "stuck", "--transport", it])));
    for run in stuck {
        run.finish().says("deadlock").says("never").says("nor_this");
    }
    patient.finish().succeeds().prints("patient passed");
}
