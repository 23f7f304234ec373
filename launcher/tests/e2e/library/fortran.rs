//! The Fortran module, with gfortran.

use crate::routes::Route;
use crate::support::{Sandbox, has, repository, run};

#[test]
fn every_call_works_and_a_failure_stops_the_program_with_its_cause() {
    let sandbox = Sandbox::new();
    if !has("gfortran") {
        return;
    }
    let mut compile = sandbox.sng(&["cc", "-Wall", "-Wextra", "-Werror", "-o", "calls"]);
    compile.args(["-Wno-function-elimination", "-fcheck=bounds"]).env("SNG_CC", "gfortran");
    run(compile.arg(repository().join("launcher/tests/fortran/calls.f90"))).succeeds();
    sandbox.write(
        "app.csl",
        "configuration: app;
         m: writer = calls (p1 = writer) -> f: space (type = ts), pipe (type = pipe)
         -> m: reader = calls (p1 = reader factor = 7 threshold = 9) -> f: data;",
    );
    for route in [Route::Shared, Route::Tcp] {
        run(route.prun(&sandbox).args(["-n", "2"])).succeeds().prints("fortran passed");
    }

    let play = |part| {
        run(&mut sandbox.sng(&["prun", "--master", "calls", "--worker", "/bin/true", "--", part]))
    };
    play("long").exits(3).says("ERROR STOP cnf_tsput: the name is longer than the limit of 127");
    play("small").exits(3).says("ERROR STOP sng_get: the tuple \"wide\" has 8 bytes");
    play("short").exits(3).says("nnn\" does not fit in its variable");
    let outside = run(&mut sandbox.command(sandbox.path("calls")));
    outside.exits(1).says("ERROR STOP cnf_open: this program is not part of a run");
}

#[test]
fn schedules_cut_a_loop_from_one_with_integers_of_either_size() {
    let sandbox = Sandbox::new();
    if !has("gfortran") {
        return;
    }
    let mut compile = sandbox.sng(&["cc", "-Wall", "-Wextra", "-Werror", "-o", "schedules"]);
    compile
        .env("SNG_CC", "gfortran")
        .arg(repository().join("launcher/tests/fortran/schedules.f90"));
    run(&mut compile).succeeds();
    run(&mut sandbox.command(sandbox.path("schedules")))
        .exits(1)
        .prints("schedules passed")
        .says("ERROR STOP sng_schedule_next: this loop needs integers of 8 bytes");
}
