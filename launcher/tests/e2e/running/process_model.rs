//! What a module starts with, and when.

use std::fs;
use std::io;
use std::sync::{Arc, mpsc};

use sng_plan::{Application, Options, Plan, Pool};
use sng_run::{Job, Observer, Run, Stream, Verdict};

use super::fixture::*;
use crate::routes::Route;
use crate::support::{SNG, Sandbox, run};

const AWKWARD: &str = "a b'c\"d $HOME;é`x`";

#[test]
fn a_farm_runs_on_every_transport_and_says_only_that_it_completed() {
    let sandbox = farm();
    for route in Route::ALL {
        let finished = run(route.prun(&sandbox).args(["-n", "3"])).succeeds();
        let start = format!("P=3 threshold=1 {SUM}== (app) completed. Elapsed [");
        let rest = finished.stdout.strip_prefix(&start).unwrap();
        rest.strip_suffix("] Seconds.\n").unwrap().parse::<u32>().unwrap();
        assert_eq!(errors(&finished), "");
        assert_nothing_left(&sandbox);
    }
    let flags = ["prun", "app.csl", "--factor", "3", "--threshold", "70000"];
    let cores = std::thread::available_parallelism().unwrap();
    run(&mut sandbox.sng(&flags)).succeeds().prints(&format!("P={cores} threshold=70000 sum=14\n"));
}

#[test]
fn programs_are_found_beside_the_csl_file_then_in_bin_and_never_on_the_path() {
    let sandbox = Sandbox::new();
    script(&sandbox, "apps/first", "echo first beside");
    script(&sandbox, "bin/first", "echo first in bin");
    script(&sandbox, "bin/second", "echo second in bin");
    script(&sandbox, "second", "echo second in the current directory");
    script(&sandbox, "tools/third", "echo third in tools");
    let csl = |modules| sandbox.write("apps/app.csl", format!("configuration: a; m: {modules};"));
    let prun = || run(&mut sandbox.sng(&["prun", "apps/app"]));
    csl("first, second, third (exec_loc = localhost::tools)");
    prun().succeeds().prints("first beside").prints("second in bin").prints("third in tools");
    csl("first (exec_loc = unlisted::tools)");
    prun().succeeds().prints("first beside").says("tools/first cannot be run");
    csl("sort");
    prun().exits(4).says("cannot run the program sort");
}

#[test]
fn awkward_directories_and_variables_reach_the_module_exactly() {
    let sandbox = Sandbox::new();
    sandbox.compile("running/surroundings");
    let directory = sandbox.dir().canonicalize().unwrap().join(AWKWARD);
    fs::create_dir_all(directory.join("work")).unwrap();
    fs::rename(sandbox.path("surroundings"), directory.join("$x")).unwrap();
    fs::write(directory.join("app.csl"), "configuration: a; m: m = $x (p2 = $HOME p1 = 7);")
        .unwrap();
    run(sandbox.command("cp").arg(SNG).arg(&directory)).succeeds();
    let mut command = sandbox.command(directory.join("sng"));
    command.arg("prun").arg(directory.join("app")).args(["--cwd", &format!("{AWKWARD}/work")]);
    let value = format!("{AWKWARD}\nsecond line");
    command.env("AWKWARD", &value).env("OMP_NUM_THREADS", "3").env("LD_LIBRARY_PATH", "/a b:/c");
    let directory = directory.display();
    run(&mut command).succeeds().prints(&format!(
        "[{directory}/$x][$HOME][7]\ndirectory [{directory}/work]\nLD_LIBRARY_PATH [/a b:/c]\n\
         OMP_NUM_THREADS [3]\nAWKWARD [{value}]\nPWD [{directory}/work]\n\
         odd signals [0]"
    ));
}

struct Collector(mpsc::Sender<Vec<u8>>);

impl Observer for Collector {
    fn output(&mut self, source: &str, stream: Stream, bytes: &[u8]) -> io::Result<()> {
        assert_eq!((source, stream), ("m", Stream::Out));
        self.0.send(bytes.to_vec()).map_err(io::Error::other)
    }

    fn notice(&mut self, text: &str) {
        self.0.send(text.into()).unwrap();
    }
}

/// CSL has no quoting, so only a caller of the library can bring such names.
#[test]
fn the_library_passes_any_program_name_and_argument() {
    let sandbox = Sandbox::new();
    sandbox.compile("running/surroundings");
    fs::rename(sandbox.path("surroundings"), sandbox.path(AWKWARD)).unwrap();
    let application = Application::parse("app.csl", b"configuration: a; m: m;").unwrap();
    let mut plan = Plan::new(&application, &Pool::local("here", 1), &Options::default()).unwrap();
    let module = Arc::make_mut(&mut plan.processes[0].module);
    module.program = AWKWARD.into();
    module.args = vec!["".into(), AWKWARD.into()];
    let mut job = Job::new(plan, &sandbox.path("app.csl")).unwrap();
    job.sng = SNG.into();
    job.environment.push(("AWKWARD".into(), "given".into()));
    let (sender, received) = mpsc::channel();
    let outcome = Run::new(job).execute(Collector(sender)).unwrap();
    let output = String::from_utf8(received.try_iter().flatten().collect()).unwrap();
    assert_eq!(outcome.verdict, Verdict::Completed, "{output}");
    assert!(output.contains(&format!("/{AWKWARD}][][{AWKWARD}]\n")), "{output}");
    assert!(output.contains("AWKWARD [given]"), "{output}");
}

#[test]
fn input_goes_to_the_first_module_that_is_no_slave() {
    let sandbox = Sandbox::new();
    script(&sandbox, "tell", "echo \"$1 read [$(cat)]\"");
    sandbox.write(
        "app.csl",
        "configuration: a; m: w = tell (type = slave p1 = w); m: a = tell (p1 = a);
         m: b = tell (p1 = b);",
    );
    let finished = run(&mut shell(&sandbox, "echo hello | \"$0\" prun app")).succeeds();
    finished.prints("w read []").prints("a read [hello]").prints("b read []");
    run(&mut shell(&sandbox, "\"$0\" prun app <&-")).succeeds().prints("a read []");
}

#[test]
fn a_writer_that_never_opens_its_pipe_still_ends_it() {
    let sandbox = actors("actor", "actor");
    sandbox.write(
        "app.csl",
        "configuration: a; m: a = actor -> f: line (type = pipe) -> m: b = actor (p1 = drain);",
    );
    run(&mut prun(&sandbox, 1)).succeeds().prints("read returned 0");
}
