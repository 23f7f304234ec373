//! `prun --master --worker`.

use crate::bytes;
use crate::support::{Finished, SNG, Sandbox, run};

fn farm() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.compile("running/opener");
    std::fs::copy(sandbox.path("opener"), sandbox.path("the \"boss\"")).unwrap();
    sandbox
}

fn prun(sandbox: &Sandbox, flags: &str, spaces: &[&str]) -> Finished {
    let mut command = sandbox.sng(&["prun", "--master", "./the \"boss\"", "--worker", "opener"]);
    run(command.args(["-n", "3"]).args(flags.split_whitespace()).arg("--").args(spaces))
}

#[test]
fn programs_share_the_spaces_that_they_open_and_the_printed_file_does_the_same() {
    let (sandbox, spaces) = (farm(), ["task", "tasks"]);
    for flags in ["", "--transport tcp", "--batch --transport tcp --ft --profile run.sngp"] {
        prun(&sandbox, flags, &spaces).succeeds().prints("sum 24\n");
    }
    let file = std::fs::File::open(sandbox.path("run.sngp")).unwrap();
    let objects = sng_record::Profile::read(file).unwrap().objects;
    let mut names: Vec<_> = objects.iter().map(|object| &object.name).collect();
    names.sort();
    assert_eq!(names, spaces);
    run(&mut sandbox.sng(&["report", "run.sngp"])).succeeds().prints("tasks");

    for (spaces, sum) in [(&spaces[..], "sum 24\n"), (&[], "sum 0\n")] {
        let output = prun(&sandbox, "--print-csl", spaces).succeeds().stdout;
        sandbox.write("app.csl", &output[output.find("configuration:").unwrap()..]);
        let finished = run(&mut sandbox.sng(&["prun", "app", "-n", "3"])).succeeds().prints(sum);
        assert!(!finished.stderr.contains("warning"), "{}", finished.stderr);
    }
}

#[test]
fn a_command_line_in_place_of_a_program_is_told_what_to_write() {
    let sandbox = farm();
    sandbox.write("w.py", "");
    let refusal = |master, worker| {
        run(&mut sandbox.sng(&["prun", "--master", master, "--worker", worker])).exits(2)
    };
    refusal("opener", "python3 w.py")
        .says("Make `#!/usr/bin/env python3` the first line of w.py, run `chmod +x w.py`")
        .says("write `--worker w.py`");
    refusal("./opener 1 2", "opener").says("Write `--master ./opener`, with `-- 1 2` at the end");
    refusal("opener", "sh -e w.py").says("`exec sh -e w.py \"$@\"` in a file");
}

#[test]
fn programs_arguments_directories_and_variables_need_not_be_text() {
    let sandbox = Sandbox::new();
    bytes::build(&sandbox);
    bytes::check(run(sandbox.command("bash").args(["-c", &bytes::line(SNG)])));
}

#[test]
fn what_it_cannot_do_is_named() {
    let sandbox = farm();
    let names: Vec<_> = (0..33).map(|number| format!("s{number}")).collect();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    prun(&sandbox, "", &names[1..]).succeeds();
    prun(&sandbox, "", &names).exits(3).says("the 32 spaces of a run with no CSL file; write one");
    prun(&sandbox, "", &["a b"]).exits(3).says("\"a b\" cannot name a space");
    let refusal = |line: &str| run(&mut sandbox.sng(&line.split(' ').collect::<Vec<_>>()));
    refusal("prun --master opener").exits(2).says("--worker");
    refusal("prun app --master opener --worker opener").exits(2).says("cannot be used with");
    refusal("prun app --print-csl").exits(2).says("--print-csl");
    refusal("prun").exits(2).says("<APP>");
    refusal("prun --master ./absent --worker opener").exits(4).says("absent does not exist");
}
