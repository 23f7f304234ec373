//! Status 0 means that nothing was lost: the data arrives, or the run fails and says what is missing.

mod appending;
mod files;
mod leftovers;
mod names;
mod pipes;
mod tuples;

use std::process::Command;

use crate::library::app::{App, Path};
use crate::routes::Route;
use crate::support::{Finished, run};

const STARTED: &str = "the reader has started";

/// Each of these routes on both drivers.
fn paths(routes: &[Route]) -> impl Iterator<Item = Path> {
    let paths = routes.iter().flat_map(|&route| [("", route), ("epoll", route)]);
    paths.inspect(|path| eprintln!("{path:?}"))
}

fn everywhere() -> impl Iterator<Item = Path> {
    paths(&Route::ALL)
}

impl App {
    /// Has the CSL file hold these statements from now on.
    fn wire(&self, statements: &str) {
        self.0.write("app.csl", format!("configuration: app; {statements};"));
    }

    fn play(&self, path: Path, flags: &[&str]) -> Finished {
        run(self.prun(path).args(flags))
    }

    /// Runs `sng prun` as the last words of a script, with mounts of its own.
    fn play_within(&self, script: &str, path: Path) -> Finished {
        let prun = self.prun(path);
        run(self
            .unshared(script)
            .arg(prun.get_program())
            .args(prun.get_args())
            .env("SNG_IO", path.0))
    }

    fn unshared(&self, script: &str) -> Command {
        let mut command = self.0.command("unshare");
        command.args((!nix::unistd::geteuid().is_root()).then_some("--map-root-user"));
        command.args(["--mount", "sh", "-ec", script, "sh"]);
        command
    }
}

impl Finished {
    /// The run has failed for a loss, and nothing has started on what was left.
    #[track_caller]
    fn loses(self, text: &str) -> Self {
        assert!(!self.stdout.contains(STARTED), "{self:?}");
        self.exits(5).says(text)
    }
}
