//! The manual is true: its commands run, its code compiles and its links lead somewhere.
//!
//! Each page becomes one bash script, which takes its blocks in order in an empty home directory,
//! with `sng` on the `PATH`. So a file, a `cd` or a job with `&` lasts into later blocks, and any
//! command that fails ends the page. `PAGE=docs/csl.md cargo test manual` checks one page; pages are
//! read when the test runs, so an edit needs no build. An example's README starts among its sources.
//!
//! | A fence's first word | The block is |
//! | --- | --- |
//! | `sh` | Run |
//! | `console` | Run, where a line starts with `$ `. The other lines must be in what it printed, in order. `...` stands for any text, and the seconds of `Elapsed` may differ. |
//! | `c` | Compiled, with warnings as errors. Without a `main`, it is the body of a function that has the common headers. |
//! | `csl` | Checked by `sng conf`, with no warning. It may lack the `configuration` line. |
//! | `fortran`, `python`, `json` | Compiled or parsed |
//! | `rust` | Left to rustdoc, so `lil/src/lib.rs` must include the page. Add `no_run`. |
//! | `text`, `ebnf` | Plain output or a format. It holds no command. |
//!
//! Any other, or none, fails. More words may follow, which no reader sees:
//!
//! | Word | Meaning |
//! | --- | --- |
//! | `file=NAME` | Saves the block under that name, for later commands |
//! | `status=N` | The block ends with this status. It runs in a subshell. |
//! | `timed` | Numbers in the output, and their units, may differ |
//! | `varies` | The output is not compared, since even its words depend on timing |
//! | `needs=gdb,valgrind` | Without these programs, the block is reported as skipped |
//! | `except=cargo,sudo` | These commands cannot run in a test, and do nothing in this block |
//! | `adding=--runs=2,--local` | Each `sng` in the block gets these flags too, to make it cheap |
//! | `unrun` | Nothing of it can run in a test |
//!
//! Where a command is not run, and in `inline code`, `sng` must still accept the flags.
//!
//! | A comment, alone in its paragraph | Meaning |
//! | --- | --- |
//! | `<!-- run: COMMANDS -->` | A hidden `sh` block. `prelude.sh` has the helpers for it. |
//! | `<!-- given: DECLARATIONS -->` | What the next C fragment takes for granted |
//! | `<!-- cluster: 2 --slurm -->` | The rest runs on the console of a test cluster with so many nodes, in a new shell, at home among copies of the page's files. Only there may a command contact a host. |

mod flags;
mod links;
mod page;
mod script;
mod transcript;

use std::sync::Mutex;
use std::thread;

use page::{Page, Step};
use script::Script;

use crate::cluster::lab::Lab;
use crate::support::{SNG, Sandbox, repository, run};

/// Most of a page's time is spent waiting.
const PAGES_AT_ONCE: usize = 3;

fn follow(page: &Page) {
    let sandbox = Sandbox::new();
    flags::check(page, &sandbox);
    let mut parts = page.steps.split(|step| matches!(step, Step::Cluster(_)));

    let script = Script::new(page, parts.next().unwrap(), &sandbox);
    let mut command = sandbox.command("sh");
    command.args(["-c", &format!("PATH=${{0%/*}}:$PATH {}", script::START), SNG]);
    command.env("REPOSITORY", repository()).env("FOLDER", page.folder());
    script.judge(&run(command.env("SNG_SSH", "false")));

    let Some(words) = page.cluster() else { return };
    let script = Script::new(page, parts.next().unwrap(), &sandbox);
    assert!(parts.next().is_none(), "a page has one cluster");
    if let Some(lab) = Lab::up(words[0].parse().unwrap(), &words[1..], sandbox) {
        script.judge(&lab.run(script::START));
    }
}

#[test]
fn every_block_does_what_its_page_says() {
    let pages = Page::all();
    let (waiting, failed) = (Mutex::new(pages.iter()), Mutex::new(Vec::new()));
    let next = || waiting.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..PAGES_AT_ONCE {
            scope.spawn(|| {
                while let Some(page) = next() {
                    // A panic and a skip both give the thread's name.
                    let named = thread::Builder::new().name(page.name.clone());
                    if named.spawn_scoped(scope, || follow(page)).unwrap().join().is_err() {
                        failed.lock().unwrap().push(&page.name);
                    }
                }
            });
        }
    });
    let failed = failed.into_inner().unwrap();
    assert!(failed.is_empty(), "these pages failed: {failed:?}");
}

#[test]
fn a_page_that_is_wrong_fails() {
    let holds = |source: &str| {
        let page = Page::parse("docs/made-up.md", source);
        std::panic::catch_unwind(|| follow(&page)).is_ok()
    };
    assert!(holds("`sng prun --batch`, `--ft`\n```console\n$ true && echo one\none\n```"));
    for source in [
        "```console\n$ echo one\ntwo\n```",
        "```sh\nfalse && true\ntrue\n```",
        "```sh status=3\ntrue\n```",
        "```sh unrun\nsng prun app --quickly\n```",
        "```c\ncnf_tsget(1);\n```",
        "```csl\nm: a -> m: b;\n```",
        "```\nno language\n```",
        "`sng run`",
        "`sng conf APP --batch`",
        "`--quickly`",
    ] {
        assert!(!holds(source), "{source}");
    }
}
