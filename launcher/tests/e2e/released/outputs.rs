//! What commands print for programs. Each document is made with no empty list of objects.

use serde_json::{Value, json};
use sng_bench::Results;
use sng_watch::RunState::*;
use sng_watch::Snapshot;
use sng_wire::ticket::Ticket;

use super::json::{assert_keys, seen, words};
use super::{assert_released, samples};
use crate::bench::BRIEF;
use crate::running::fixture::script;
use crate::support::{Sandbox, run, start};
use crate::tuning::{sleeper, sng};
use crate::watching::latencies::paced;
use crate::watching::{await_run, name_uniquely};

/// The document that `sng` prints, given these words.
pub fn printed(sandbox: &Sandbox, words: &str) -> Value {
    serde_json::from_str(&run(&mut sng(sandbox, words)).succeeds().stdout).unwrap()
}

#[test]
fn conf_and_chosts_keep_their_keys() {
    let sandbox = samples();
    sandbox.write(
        "app.csl",
        "configuration: app; m: master = a (p1 = x exec_loc = node1::/opt) -> f: tasks (type = ts)
         -> m: worker = b (type = slave) -> f: log = out.txt;",
    );
    assert_keys("conf", &[printed(&sandbox, "conf app --hosts hosts-1 --json")], vec![]);
    assert_keys("chosts", &[printed(&sandbox, "chosts --hosts hosts-1 --json")], vec![]);
}

#[test]
fn cds_and_doctor_keep_their_keys() {
    let sandbox = Sandbox::new();
    sandbox.write("hosts", "127.0.0.2 down tcp unix nobody none\n");
    for (command, status) in [("cds", 0), ("doctor", 1)] {
        let mut failing = sandbox.sng(&[command, "--json", "--hosts", "hosts"]);
        let down = run(failing.env("SNG_SSH", "false")).exits(status).stdout;
        let up = printed(&sandbox, &format!("{command} --json"));
        let words = seen(&up, ".hosts[].way");
        assert_keys(command, &[up, serde_json::from_str(&down).unwrap()], words);
    }
}

#[test]
fn pcheck_keeps_its_keys() {
    let sandbox = paced();
    let name = name_uniquely(&sandbox);
    let mut prun = sng(&sandbox, &format!("prun {name} -n 1 --ft --profile p"));
    let started = start(prun.env("NAP", "10000"));
    await_run(&sandbox, &name, |run| run["objects"][1]["puts"].as_u64() > Some(0));
    run(&mut sandbox.sng(&["pcheck", &name, "--kill-process", "worker"])).succeeds();
    let is_full = |run: &Value| {
        let firsts = ["/latencies/0", "/recoveries/0", "/objects/1/waiting/0"];
        firsts.iter().all(|first| run.pointer(first).is_some())
    };
    let mut document = printed(&sandbox, &format!("pcheck {name} --json"));
    document["runs"][0] = await_run(&sandbox, &name, is_full);
    run(&mut sandbox.sng(&["pcheck", &name, "--kill"])).succeeds();
    started.finish();

    let mut words = words::<Snapshot>(&document["runs"][0]);
    // No word is refused as a run's state, so `words` cannot list these.
    let states = [Starting, Running, Debugging, Suspended, Ending, Stopped, Unknown];
    words.extend(states.map(|state| format!(".state is {state}")));
    assert_keys("pcheck", &[document], words.iter().map(|word| format!(".runs[]{word}")).collect());
}

#[test]
fn report_and_model_keep_their_keys() {
    let sandbox = samples();
    let report = printed(&sandbox, "report profile-1 --json");
    let mut both = printed(&sandbox, "report profile-1 profile-1 --json");
    assert_eq!(both["runs"].take()[1], report, "`runs` was released with a report of each");
    assert_keys("report", &[report], vec![]);
    assert_keys("report-of-two", &[both], vec![]);
    assert_keys("model", &[printed(&sandbox, "model profile-1 --json")], vec![]);
}

#[test]
fn tune_keeps_its_keys() {
    let ranges = "-n 1..2 --factor 1..40 --threshold master=1..2";
    let words = format!("tune sleeper {ranges} --runs 2 --timeout 100 --json");
    assert_keys("tune", &[printed(&sleeper(), &words)], vec![]);
}

#[test]
fn bench_keeps_its_keys_and_columns() {
    let sandbox = samples();
    let sweep = "--local --sizes 64 --depths 1 --clients 1 --objects tcp,tuple";
    let results = printed(&sandbox, &format!("bench {sweep} {BRIEF} --json --csv r.csv"));
    assert_keys("bench", std::slice::from_ref(&results), words::<Results>(&results));

    let table = sandbox.read("r.csv");
    let columns = (1..).zip(table.lines().next().unwrap().split(','));
    assert_released("bench-csv.txt", columns.map(|(at, name): (u32, _)| format!("{at} {name}")));
}

#[test]
fn bench_compare_keeps_its_keys() {
    let sandbox = samples();
    let mut results: Value = serde_json::from_str(&sandbox.read("bench-1.json")).unwrap();
    // The first measurement gets each verdict but that of the others, which have one repeat.
    for (name, figure) in [("before", 10.0), ("after", 20.0)] {
        let repeat =
            |it: f64| json!({ "p50_us": figure + it, "p99_us": 9.0 + it, "mb_per_s": figure + it });
        let first = &mut results["results"][0];
        first["repeats"] = json!([-0.1, 0.0, 0.1].map(repeat));
        (first["p50_us"], first["mb_per_s"]) = (json!(figure), json!(figure));
        sandbox.write(name, results.to_string());
    }
    let comparison = printed(&sandbox, "bench compare before after --json");
    let words = seen(&comparison, ".verdict");
    assert_keys("bench-compare", &[comparison], words);
}

/// Those that a client of the socket frames needs.
#[test]
fn the_ticket_keeps_its_keys() {
    let sandbox = Sandbox::new();
    script(&sandbox, "show", "echo \"$SNG_TICKET\"");
    sandbox.write(
        "app.csl",
        "configuration: app; m: master = show (p1 = x) -> f: tasks (type = ts)
         -> m: worker = show (type = slave);",
    );
    let mut tickets: Vec<serde_json::Value> = Vec::new();
    for flags in ["--transport auto", "--transport tcp"] {
        let shown = run(&mut sng(&sandbox, &format!("prun app -n 1 {flags}"))).succeeds().stdout;
        tickets.extend(shown.lines().filter_map(|line| serde_json::from_str(line).ok()));
    }
    let words = words::<Ticket>(&tickets[0]);
    for ticket in tickets.iter_mut().filter_map(|it| it.as_object_mut()) {
        ticket.retain(|key, _| !["batch", "relay"].contains(&key.as_str()));
        let daemons = ticket["daemons"].as_array_mut().into_iter().flatten();
        daemons.filter_map(|it| it.as_object_mut()).for_each(|it| _ = it.remove("host"));
    }
    assert_keys("ticket", &tickets, words);
}
