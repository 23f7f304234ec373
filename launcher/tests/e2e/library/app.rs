//! One test program, run over each path that its data can take.

use std::process::Command;

use crate::routes::Route;
use crate::support::{Finished, Sandbox, run};

/// A value of `SNG_IO`, and a route. With no driver named, io_uring serves where it is allowed.
pub type Path = (&'static str, Route);

pub const EVERYWHERE: [Path; 6] = [
    ("", Route::Shared),
    ("", Route::Tcp),
    ("", Route::Batch),
    ("epoll", Route::Shared),
    ("epoll", Route::Tcp),
    ("", Route::Socket),
];

pub const SPACES: &str = "f: tasks (type = ts), results (type = ts)";

/// A master and its workers, each playing one case of a program.
pub fn csl(program: &str, master: &str, worker: &str) -> String {
    format!(
        "configuration: t; m: master = {program} (p1 = {master}) -> {SPACES}
         -> m: worker = {program} (p1 = {worker} type = slave);"
    )
}

pub struct App(pub Sandbox);

impl App {
    pub fn new(program: &str, csl: &str) -> Self {
        let sandbox = Sandbox::new();
        sandbox.compile(&format!("library/{program}"));
        sandbox.write("app.csl", csl);
        Self(sandbox)
    }

    pub fn prun(&self, (io, route): Path) -> Command {
        let mut command = route.prun(&self.0);
        command.env("SNG_IO", io);
        command
    }

    /// Runs one case, which must get to its end, as the only module.
    pub fn alone(&self, program: &str, case: &str, route: Route, flags: &[&str]) -> Finished {
        let csl = format!("configuration: t; m: {program} (p1 = {case}) -> {SPACES};");
        self.0.write("app.csl", csl);
        let finished = run(route.prun(&self.0).args(flags));
        assert!(finished.stdout.contains(&format!("{case} passed")), "{route:?}: {finished:?}");
        finished
    }

    /// Returns the standard error of the last run.
    pub fn passes_everywhere(&self, cases: &[&str]) -> String {
        self.passes_with_status(0, cases)
    }

    /// The same for cases whose failed calls fail the run.
    pub fn passes_with_status(&self, status: i32, cases: &[&str]) -> String {
        let [.., last] = EVERYWHERE.map(|path| {
            let finished = run(&mut self.prun(path)).exits(status);
            cases.iter().fold(finished, |it, case| it.prints(&format!("{case} passed"))).stderr
        });
        last
    }
}
