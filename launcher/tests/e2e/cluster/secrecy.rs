//! What one who watches the network learns of a run.

use serde_json::Value;

use super::capture::Capture;
use super::lab::Lab;
use super::slurm::without_ssh;
use super::standing::through_agents;
use crate::running::fixture::script;
use crate::support::Sandbox;

const MARKERS: [&str; 6] = [
    "marker_in_variable",
    "marker_in_argument",
    "marker_in_program",
    "marker_in_input",
    "marker_in_output",
    "marker_in_errors",
];

/// A module on node1 that prints its ticket, and then what it was given.
fn teller() -> Sandbox {
    let bench = Sandbox::new();
    let body = r#"# marker_in_program
        printf '%s\n' "$SNG_TICKET"; read -r line; echo "$(hostname) $PRIVATE $1 $line"
        printf 'marker_in_%s\n' output; printf 'marker_in_%s\n' errors >&2"#;
    script(&bench, "teller", body);
    let module = "m: teller (p1 = marker_in_argument);";
    bench.write("app.csl", format!("configuration: app; {module}"));
    bench
}

/// Runs `command` on the console, and returns the run's secret and the markers, if they showed.
fn overheard(lab: &Lab, command: &str) -> Option<Vec<String>> {
    let capture = Capture::start(lab)?;
    let finished = lab
        .run(&format!(
            "echo marker_in_input | PRIVATE=marker_in_variable {command} --remote-master"
        ))
        .succeeds()
        .prints("node1 marker_in_variable marker_in_argument marker_in_input\nmarker_in_output\n")
        .says("marker_in_errors");
    let ticket: Value = serde_json::from_str(finished.stdout.lines().next().unwrap()).unwrap();
    let private = [&MARKERS[..], &[ticket["secret"].as_str().unwrap()]].concat();
    Some(capture.finish().showing(&private).into_iter().map(Into::into).collect())
}

#[track_caller]
fn assert_nothing_shows(lab: Option<Lab>, command: &str) {
    if let Some(shown) = lab.and_then(|lab| overheard(&lab, command)) {
        assert_eq!(shown, [""; 0]);
    }
}

#[test]
fn nothing_shows_over_ssh() {
    assert_nothing_shows(Lab::up(1, &[], teller()), "sng prun app");
}

#[test]
fn nothing_shows_through_standing_agents() {
    assert_nothing_shows(through_agents(Lab::up(1, &[], teller())), "sng prun app");
}

#[test]
fn nothing_shows_under_slurm() {
    let lab = without_ssh(Lab::up(1, &["--slurm"], teller()));
    assert_nothing_shows(lab, "salloc -Q -N1 sng prun app");
}

const DATA: [&str; 4] = ["marker_as_name", "marker_in_tuple", "marker_in_pipe", "marker_in_file"];

/// The last run is the control.
#[test]
fn no_tuple_message_or_file_shows_unless_encryption_is_off() {
    let bench = Sandbox::new();
    bench.compile("cluster/confider");
    let Some(lab) = Lab::up(1, &[], bench) else { return };
    lab.csl(
        "m: writer = confider (p1 = tell exec_loc = node1::/)
         -> f: news (type = ts exec_loc = console::/) -> m: reader = confider (p1 = hear exec_loc = console::/);
         m: writer -> f: pipe (type = pipe) -> m: reader;
         m: writer -> f: file (exec_loc = console::.); m: reader -> f: file;",
    );
    for (flags, shown) in [("", &[][..]), ("--batch", &[]), ("--no-encrypt", &DATA)] {
        let Some(capture) = Capture::start(&lab) else { return };
        lab.run(&format!("sng prun app {flags}")).succeeds().prints("hear passed");
        assert_eq!(capture.finish().showing(&DATA), shown);
    }
}

/// The control: a bare `srun` in the place of ssh hides nothing.
#[test]
fn everything_shows_over_a_way_that_is_not_sealed() {
    let Some(lab) = Lab::up(1, &["--slurm"], teller()) else { return };
    lab.write("console", "bare", "exec srun --quiet --unbuffered /bin/sh");
    let Some(shown) = overheard(&lab, "SNG_SSH='sh bare' sng prun app") else { return };
    assert_eq!(shown.len(), MARKERS.len() + 1, "{shown:?}");
}
