//! The file calls, as C programs under `sng prun` see them.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use sng_wire::control::Io;

use super::fixture::each_driver;
use crate::support::{Finished, SNG, Sandbox, run, skip};

#[derive(Clone, Copy)]
struct Way {
    io: Io,
    tcp: bool,
}

/// Runs a test on each driver, with and without a link.
fn each_way(mut test: impl FnMut(Way)) {
    each_driver(|io| [false, true].into_iter().for_each(|tcp| test(Way { io, tcp })));
}

/// A sandbox with one program, whose file object `data` is the file of that name.
struct App {
    sandbox: Sandbox,
    program: &'static str,
}

impl App {
    fn new(program: &'static str) -> Self {
        let sandbox = Sandbox::new();
        sandbox.compile(&format!("files/{program}"));
        Self { sandbox, program }
    }

    fn path(&self) -> String {
        self.sandbox.dir().canonicalize().unwrap().join("data").display().to_string()
    }

    fn remove_data(&self) {
        let _ = fs::remove_file(self.path());
    }

    /// The statements that connect a module with these attributes to both objects.
    fn module(&self, name: &str, attributes: &str) -> String {
        let program = self.program;
        format!(
            "m: {name} = {program} ({attributes}) -> f: data; m: {name} -> f: board (type = ts);"
        )
    }

    /// Runs `sng prun` as the last words of the command `before`.
    fn prun(&self, way: Way, before: &[&str], modules: &str) -> Finished {
        self.sandbox.write("app.csl", format!("configuration: app; {modules}"));
        let mut command = self.sandbox.command("env");
        command.args(before).args([SNG, "prun", "app", "-n", "3", "--transport"]);
        command.arg(if way.tcp { "tcp" } else { "auto" });
        // It must make no difference to files, so half of the ways will do.
        command.args((way.io == Io::Epoll).then_some("--batch"));
        run(command.env("SNG_IO", if way.io == Io::Uring { "uring" } else { "epoll" }))
    }

    fn play(&self, way: Way, attributes: &str) -> Finished {
        self.prun(way, &[], &self.module("one", attributes))
    }
}

/// The library's lines on standard error.
fn complaints(finished: &Finished) -> Vec<&str> {
    finished.stderr.lines().filter_map(|line| line.strip_prefix("sng: one: ")).collect()
}

#[test]
fn random_calls_give_the_results_and_the_bytes_of_stdio() {
    let (app, mut seeds) = (App::new("like_stdio"), (1..).step_by(8));
    each_way(|way| {
        let first = seeds.next().unwrap();
        app.play(way, &format!("p1 = {first} p2 = {}", first + 7)).succeeds().prints("the same");
    });
}

#[test]
fn a_file_that_will_not_open_is_named_with_the_cause() {
    let app = App::new("scenes");
    let path = app.path();
    let as_a_user: &[&str] = match nix::unistd::geteuid().is_root() {
        true => &["setpriv", "--inh-caps=-all", "--bounding-set=-dac_override,-dac_read_search"],
        false => &[],
    };
    each_way(|way| {
        let fails = |mode: &str, cause: &str| {
            let module = app.module("one", &format!("p1 = open_fails {mode}"));
            let finished = app.prun(way, as_a_user, &module).succeeds();
            assert_eq!(complaints(&finished), [format!("cnf_open: cannot open {path}: {cause}")]);
        };
        fails("p2 = r", "No such file or directory");
        fails("p2 = q", "the mode \"q\" must start with r, w or a");
        fails("", "the mode \"\" must start with r, w or a");
        fs::create_dir(&path).unwrap();
        fails("p2 = r", "Is a directory");
        fs::remove_dir(&path).unwrap();
        app.sandbox.write("data", "private");
        fails("p2 = wx", "File exists");
        fs::set_permissions(&path, fs::Permissions::from_mode(0o000)).unwrap();
        fails("p2 = r", "Permission denied");
        app.remove_data();
    });
}

#[test]
fn each_misuse_gets_one_line_and_leaves_the_file_usable() {
    let app = App::new("scenes");
    each_way(|way| {
        let finished = app.play(way, "p1 = misuse").succeeds();
        assert_eq!(complaints(&finished).len(), 14, "{}", finished.stderr);
        finished
            .says(&format!("cnf_fgets: cannot read {}: it is open only for writing", app.path()))
            .says("whence is 100, not 0, 1 or 2")
            .says("cnf_fputc: the file has been closed")
            .says("\"board\" is a tuple space, not a file");
    });
}

#[test]
fn xdr_arrays_are_big_endian_in_the_file() {
    let app = App::new("scenes");
    each_way(|way| {
        app.play(way, "p1 = xdr").succeeds();
        assert_eq!(fs::read(app.path()).unwrap(), b"ABCDEFGHtext\n\x3f\xe0\0\0\0\0\0\0");
    });
}

#[test]
fn offsets_go_past_four_gibibytes() {
    let app = App::new("scenes");
    each_way(|way| {
        app.play(way, "p1 = far").succeeds();
        assert_eq!(fs::metadata(app.path()).unwrap().len(), (5 << 30) + 4);
    });
}

#[test]
fn what_a_worker_has_closed_or_flushed_is_read_at_once() {
    let app = App::new("scenes");
    let modules =
        app.module("one", "p1 = follow") + &app.module("many", "type = slave p1 = announce");
    each_way(|way| {
        app.prun(way, &[], &modules).succeeds();
        assert!(app.sandbox.read("data").ends_with("line 148\nline 149\n"));
    });
}

#[test]
fn lines_that_many_threads_and_workers_append_stay_whole() {
    let app = App::new("scenes");
    each_way(|way| {
        app.remove_data();
        app.play(way, "type = slave p1 = append_from_threads").succeeds();
        assert!(app.sandbox.read("data") == "a line that stays in one piece\n".repeat(120_000));
    });
}

#[test]
fn an_exit_flushes_after_the_programs_own_handlers() {
    let app = App::new("scenes");
    each_way(|way| {
        for how in ["return", "exit", "term"] {
            app.remove_data();
            app.play(way, &format!("p1 = epilogue p2 = {how}")).succeeds();
            assert_eq!(app.sandbox.read("data"), "main\nhandler\ndestructor\n");
        }
    });
}

#[test]
fn a_forked_child_neither_repeats_nor_uses_its_parents_output() {
    let app = App::new("scenes");
    each_way(|way| {
        app.remove_data();
        app.play(way, "p1 = forks").succeeds().says("opened by the parent of this forked process");
        assert_eq!(app.sandbox.read("data"), "child\nparent\nparent again\n");
    });
}

#[test]
fn output_that_is_never_flushed_fails_the_run_but_hides_no_crash() {
    let app = App::new("scenes");
    each_way(|way| {
        let lost = app.play(way, "p1 = leave_open p2 = _exit").exits(5).says("sng: one (program ");
        lost.says(&format!("ended without flushing its output to {}", app.path()));
        app.play(way, "p1 = leave_open p2 = flush").succeeds();
        app.play(way, "p1 = leave_open p2 = crash").exits(3).says("SIGSEGV");
    });
}

#[test]
fn a_full_disk_fails_the_call_and_the_run() {
    let app = App::new("scenes");
    symlink("/dev/full", app.path()).unwrap();
    let cause = format!("cannot write {}: No space left on device", app.path());
    each_way(|way| {
        let told = app.play(way, "p1 = fill_disk").exits(5);
        let lines =
            ["cnf_fwrite", "cnf_fflush", "cnf_close"].map(|call| format!("{call}: {cause}"));
        assert_eq!(complaints(&told), lines);
        app.play(way, "p1 = leave_open").exits(5).says(&cause);
    });
}

#[test]
fn a_disk_that_fills_during_a_write_serves_again_when_it_has_room() {
    let app = App::new("scenes");
    fs::create_dir(app.sandbox.path("small")).unwrap();
    symlink("small/data", app.path()).unwrap();
    let script = "mount -t tmpfs -o size=256k small small && \"$@\" && cat data";
    let in_private = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"];
    let mut trial = app.sandbox.command("env");
    if !run(trial.args(in_private).args(["touch", "data"])).status.success() {
        return skip("no tmpfs can be mounted in a private namespace");
    }
    each_way(|way| {
        let finished = app.prun(way, &in_private, &app.module("one", "p1 = recover"));
        finished.succeeds().prints("room again").says("No space left on device");
    });
}
