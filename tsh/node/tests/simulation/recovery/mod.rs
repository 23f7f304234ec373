//! Random programs under `--ft`, on two homes, whose workers are killed and cut off at any step.

mod fault;
mod launcher;
mod program;
mod thread;

use std::rc::Rc;

use fault::Fault;
use launcher::{Launcher, Tally};
use program::Program;

use crate::cluster::Cluster;
use crate::network::Network;
use crate::support::for_seeds;

/// Says what went wrong, if anything did.
fn play(seed: u64, fault: Option<Fault>, tally: &mut Tally) -> Result<(), String> {
    let program = Rc::new(Program::new(seed));
    let mut network = Network::new(seed, Cluster::default());
    let mut launcher = Launcher::new(program.clone(), fault, &mut network);
    let verdict = launcher.run(&mut network, tally);
    verdict.map_err(|problem| format!("{problem}\n{program:?}"))
}

#[test]
fn the_answer_is_that_of_an_undisturbed_run() {
    let mut tally = Tally::default();
    for_seeds(200, |seed| play(seed, None, &mut tally).unwrap_or_else(|it| panic!("{it}")));
    println!("{tally:?}");
    let Tally { deaths, lost_hosts, calls_to_replay } = tally;
    assert!(deaths > 0 && lost_hosts > 0 && calls_to_replay > 0, "{tally:?}");
}

#[test]
fn faults_that_are_planted_are_found() {
    use Fault::*;
    for fault in [NoFence, NoCuts, NoReplay, EndSilentTasks] {
        let find = |seed| Some((seed, play(seed, Some(fault), &mut Tally::default()).err()?));
        let (seed, problem) = (0..5000).find_map(find).unwrap_or_else(|| panic!("{fault:?}"));
        println!("{fault:?}, seed {seed}: {}", problem.lines().next().unwrap());
    }
}
