//! Random programs under `--ft`, on two homes, whose workers are killed and cut off at any step.

mod launcher;
mod program;
mod thread;

use std::rc::Rc;

use launcher::Launcher;
use program::Program;

use crate::network::Network;
use crate::{AMPLE_MEMORY, for_seeds};

/// A mistake that is made on purpose, to show that the simulation would notice it.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    /// A replacement starts while its predecessor may still be heard.
    NoFence,
    /// A home is not told of the tasks that another has seen end.
    NoCuts,
    /// A replacement starts afresh.
    NoReplay,
    /// A thread claims while its puts to another home are on their way.
    ClaimBeforePuts,
    /// A thread goes to another home while the last has yet to hear of its claims.
    PutBeforeClaims,
    /// A task that put nothing ends all the same.
    EndSilentTasks,
}

#[derive(Debug, Default)]
struct Tally {
    deaths: usize,
    lost_hosts: usize,
    calls_to_replay: u64,
    claims: usize,
}

/// Such a fault shows only in a batched run on two homes that loses a host, so those are favoured.
fn is_about_claims(fault: Option<Fault>) -> bool {
    matches!(fault, Some(Fault::ClaimBeforePuts | Fault::PutBeforeClaims))
}

/// Says what went wrong, if anything did.
fn play(seed: u64, fault: Option<Fault>, tally: &mut Tally) -> Result<(), String> {
    let program = Rc::new(Program::new(seed, is_about_claims(fault)));
    let mut network = Network::new(seed, program.workers * program.threads, AMPLE_MEMORY);
    let mut launcher = Launcher::new(program.clone(), fault, &mut network);
    let verdict = launcher.run(&mut network, tally);
    verdict.map_err(|problem| format!("{problem}\n{program:?}"))
}

#[test]
fn the_answer_is_that_of_an_undisturbed_run() {
    let mut tally = Tally::default();
    for_seeds(200, |seed| play(seed, None, &mut tally).unwrap_or_else(|it| panic!("{it}")));
    println!("{tally:?}");
    let Tally { deaths, lost_hosts, calls_to_replay, claims } = tally;
    assert!(deaths > 0 && lost_hosts > 0 && calls_to_replay > 0 && claims > 0, "{tally:?}");
}

#[test]
fn faults_that_are_planted_are_found() {
    use Fault::*;
    for fault in [NoFence, NoCuts, NoReplay, ClaimBeforePuts, PutBeforeClaims, EndSilentTasks] {
        let find = |seed| Some((seed, play(seed, Some(fault), &mut Tally::default()).err()?));
        let (seed, problem) = (0..5000).find_map(find).unwrap_or_else(|| panic!("{fault:?}"));
        println!("{fault:?}, seed {seed}: {}", problem.lines().next().unwrap());
    }
}
