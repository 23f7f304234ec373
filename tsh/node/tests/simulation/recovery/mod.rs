//! Random programs under `--ft` and `--journal`, whose modules, hosts and disk fail at any step.

mod calls;
mod commits;
#[path = "../../support/disk.rs"]
mod disk;
mod farm;
mod fault;
mod hosts;
mod launcher;
mod program;
mod revisions;
mod rounds;
mod scene;
mod settings;
mod stream;
mod thread;
mod verdict;

use std::cell::RefCell;
use std::rc::Rc;

use disk::{Image, Platter};
use fastrand::Rng;
use fault::Fault;
use launcher::Launcher;
use program::Program;
use scene::Scene;
use settings::Settings;
use verdict::Verdict;

use crate::cluster::HOME;
use crate::network::Network;
use crate::support::for_seeds;
use crate::tally::{Event, Tally};

/// What befalls a run as a whole.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    Nothing,
    PowerCut,
    FullDisk,
    /// Nothing, but each of its checkpoints is kept.
    Watched,
}

/// The runs of one program.
struct Series {
    scene: Rc<Scene>,
    program: Rc<Program>,
}

impl Series {
    /// Runs the program from these files, and returns those that are to be resumed from.
    /// It fails if the files are refused.
    fn run(&self, image: Image, fate: Fate) -> Result<Vec<Image>, String> {
        let seed = self.scene.random.borrow_mut().u64(..);
        let mut platter = Platter::new(image, seed);
        platter.room = (fate == Fate::FullDisk)
            .then(|| self.scene.below(400 * self.scene.settings.words + 3000));
        platter.skips_syncs = self.scene.fault == Some(Fault::NoSync);
        platter.history = (fate == Fate::Watched).then(Vec::new);
        let platter = Rc::new(RefCell::new(platter));
        let mut network = hosts::start(&self.scene, &platter, seed)?;
        self.scene.tally.add(Event::SpilledResumption, platter.borrow().calls().min(1));
        let steps = (fate == Fate::PowerCut).then(|| self.scene.below(500 << self.scene.below(5)));
        if !Launcher::new(self.scene.clone(), self.program.clone(), &mut network, steps)
            .run(&mut network)
        {
            return Ok(Vec::from_iter(
                self.scene.is_durable.then(|| platter.borrow_mut().cut_power()),
            ));
        }
        self.check_nothing_is_left(&mut network);
        Ok(platter.borrow_mut().history.take().unwrap_or_default())
    }

    fn check_nothing_is_left(&self, network: &mut Network) {
        let home = &mut network.hosts[HOME];
        let objects = home.glance();
        let bytes = home.node.measure_store() + home.node.own_memory() as u64;
        if objects.iter().any(|it| it.items > 0) || bytes > 0 {
            let names = Vec::from_iter(objects.iter().map(|it| &it.names));
            self.scene.fail(format!("{bytes} bytes are left, and {names:?}"));
        }
    }

    /// The same until the program has ended, from all that each run leaves.
    fn finish(&self, image: Image, fates: &[Fate]) {
        let (&fate, later) = fates.split_first().unwrap_or((&Fate::Nothing, &[]));
        match self.run(image, fate) {
            Ok(_) if self.scene.has_failed() => {}
            Ok(images) => images.into_iter().for_each(|it| self.finish(it, later)),
            Err(why) => self.scene.fail(format!("a sound journal is refused: {why}")),
        }
    }

    fn finish_damaged(&self) {
        let images = self.run(Image::new(), Fate::Watched).unwrap();
        for _ in 0..3 {
            let Some(mut image) = self.scene.random.borrow_mut().choice(&images).cloned() else {
                return;
            };
            disk::damage(&mut image, &mut self.scene.random.borrow_mut());
            if let Err(why) = self.run(image, Fate::Nothing) {
                assert!(why.contains("` is damaged"), "{why}");
                self.scene.tally.note(Event::RefusedJournal);
            }
        }
    }
}

fn play(seed: u64, fault: Option<Fault>, tally: &Tally) -> Verdict {
    play_program(seed, fault, tally, |random, is_batch| Program::new(random, is_batch, fault))
}

fn play_program(
    seed: u64,
    fault: Option<Fault>,
    tally: &Tally,
    make: impl Fn(&mut Rng, bool) -> (Program, Settings),
) -> Verdict {
    use Fate::*;
    let mut random = Rng::with_seed(seed);
    let (kind, is_batch) = (random.u8(..32), random.u8(..6) == 0);
    let (program, settings) = make(&mut random, is_batch);
    let (random, is_durable) = (random.into(), kind >= 16);
    let (own, processes, problem) = Default::default();
    let scene = Rc::new(Scene {
        settings,
        is_durable,
        is_batch,
        fault,
        tally: own,
        random,
        processes,
        problem,
    });
    let series = Series { scene: scene.clone(), program: program.into() };
    match kind {
        15 | 30.. => series.finish(Image::new(), &[FullDisk]),
        16..22 => series.finish(Image::new(), &[PowerCut]),
        22..26 => series.finish(Image::new(), &[PowerCut; 3]),
        26..28 => series.finish(Image::new(), &[Watched]),
        28..30 => series.finish_damaged(),
        _ => series.finish(Image::new(), &[]),
    }
    tally.merge(&scene.tally);
    let describe = |it| {
        format!("{it}\nkind {kind}, batch {is_batch}, {:?}", (&series.program, &scene.settings))
    };
    scene.problem.get().map_or(Ok(()), |it| Err(describe(it)))
}

/// In these, a second replacement would otherwise read an older bound than the first had acted on.
#[test]
fn answers_that_a_replay_has_skipped_are_given_to_no_later_one() {
    for seed in [24_866, 97_986] {
        assert_eq!(play(seed, None, &Tally::default()), Ok(()));
    }
}

#[test]
fn the_answer_is_that_of_an_undisturbed_run() {
    use Event::*;
    let tally = Tally::default();
    for_seeds(300, |seed| play(seed, None, &tally).unwrap_or_else(|it| panic!("{it}")));
    tally.assert_has(&[
        Death,
        DeathInTheStore,
        LostHost,
        ReplacedMaster,
        ReplayedCall,
        SkippedTasks,
        RestoredCommit,
        TapedCall,
        DeclinedCall,
        TakeFromBranch,
        Resumption,
        SpilledResumption,
        RefusedJournal,
        FullDisk,
    ]);
}

#[test]
fn the_answer_is_the_same_whoever_joins_and_leaves() {
    use Event::*;
    let tally = Tally::default();
    for_seeds(200, |seed| {
        play_program(seed, None, &tally, Program::joinable).unwrap_or_else(|it| panic!("{it}"));
    });
    tally.assert_has(&[
        JoinersTask,
        Dismissal,
        Complaint,
        ReplacedJoiner,
        ResumedJoiner,
        TakeFromBranch,
    ]);
}

#[test]
fn faults_that_are_planted_are_found() {
    use Fault::*;
    for fault in [NoReplay, NoTape, FalselyStateless, LostCommit, RandomMaster, NoSync] {
        let find = |seed| Some((seed, play(seed, Some(fault), &Tally::default()).err()?));
        let (seed, problem) = (0..5000).find_map(find).unwrap_or_else(|| panic!("{fault:?}"));
        println!("{fault:?}, seed {seed}: {}", problem.lines().next().unwrap());
    }
}
