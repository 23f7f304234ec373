//! One run: it kills modules and cuts hosts off, and replaces them by orders that take their time.

use std::collections::VecDeque;
use std::ops::Range;
use std::rc::Rc;
use std::time::Duration;

use sng_wire::control;
use sng_wire::journal::{Order, Report, Role, Standing};

use super::disk::FULL;
use super::program::Program;
use super::scene::Scene;
use super::settings::MASTER;
use super::thread::{Process, Thread};
use crate::cluster::HOME;
use crate::network::Network;
use crate::tally::Event;

/// Enough for a checkpoint to fall due.
const CHECKPOINT_TIME: Duration = Duration::from_millis(400);

/// More than any farm that is joined needs.
const HANG_STEPS: usize = 2_000_000;

enum State {
    /// With its threads' places among the network's programs.
    Running(Rc<Process>, Range<usize>),
    /// With `--batch`, this host is shipping its last calls. It has been killed, or else has ended.
    Shipping {
        host: usize,
        is_killed: bool,
    },
    /// The home has yet to be told of this joiner.
    Joining,
    Fencing,
    Retiring,
    Ended,
}

impl State {
    fn describe(&self) -> String {
        match self {
            Self::Running(it, _) => format!("attempt {} on host {}", it.attempt, it.host),
            Self::Shipping { .. } => "shipping".into(),
            Self::Joining => "joining".into(),
            Self::Fencing => "fencing".into(),
            Self::Retiring => "retiring".into(),
            Self::Ended => "ended".into(),
        }
    }
}

enum Message {
    Journal(Order),
    ModuleEnded(u32),
    /// For a host, about a module.
    Audit(usize, u32),
}

pub struct Launcher {
    scene: Rc<Scene>,
    program: Rc<Program>,
    /// Each with its attempt.
    modules: Vec<(State, u32)>,
    /// What is on its way to the daemons.
    messages: VecDeque<Message>,
    mishaps: usize,
    /// Those that may yet come.
    joiners: usize,
    has_dismissed_all: bool,
    /// The times that the clock may yet jump. With many more, handshakes would run out of time.
    jumps: usize,
    /// In one step of so many there is a mishap, a message arrives, and the clock jumps.
    odds: [usize; 3],
    lost_host: Option<usize>,
    /// The steps until every process is killed.
    steps_left: Option<usize>,
    steps: usize,
    /// When no host was last cut off.
    last_whole: Duration,
    has_full_disk: bool,
    has_hung_up: bool,
    dealt_takes: usize,
}

impl Launcher {
    pub fn new(
        scene: Rc<Scene>,
        program: Rc<Program>,
        network: &mut Network,
        steps_left: Option<usize>,
    ) -> Self {
        let (shared, count) = (network.shared.clone(), scene.settings.roles().len());
        let mut this = Self {
            modules: (0..count).map(|_| (State::Fencing, 0)).collect(),
            messages: VecDeque::new(),
            mishaps: shared.below(8),
            joiners: scene.settings.joiners,
            has_dismissed_all: false,
            jumps: if scene.is_durable { 10 } else { 0 },
            odds: [30 << shared.below(7), 1 << shared.below(7), 40 << shared.below(4)],
            lost_host: None,
            steps_left,
            steps: 0,
            last_whole: Duration::ZERO,
            has_full_disk: false,
            has_hung_up: false,
            dealt_takes: scene.tally.of(Event::TakeFromBranch),
            scene,
            program,
        };
        this.hear(network);
        for module in (0..).take(this.modules.len()) {
            if matches!(this.modules[module as usize].0, State::Fencing) {
                this.start(module, network);
            }
        }
        this
    }

    fn start(&mut self, module: u32, network: &mut Network) {
        let (shared, scene) = (network.shared.clone(), self.scene.clone());
        let host = shared.below(network.hosts.len());
        let host = if self.lost_host == Some(host) { HOME } else { host };
        let (role, id) = (scene.settings.role_of(module), scene.next_id());
        let (attempt, has_given_up) = (self.modules[module as usize].1, false.into());
        let process =
            Rc::new(Process { scene, shared, module, attempt, host, role, id, has_given_up });
        let first = network.programs.len();
        // A thread that is not the first is known by its first call.
        for origin in (0..self.scene.settings.threads_of(module)).map(|it| 9 * it) {
            let (process, scene) = (process.clone(), self.scene.clone());
            let program = self.program.clone();
            network.spawn(async move {
                let mut thread = Thread::enlist(process, origin).await;
                program.play(&scene.settings, &mut thread).await;
                thread.end().await;
            });
        }
        self.modules[module as usize].0 = State::Running(process, first..network.programs.len());
    }

    /// False if the run was killed, or has failed for want of room on its disk.
    pub fn run(&mut self, network: &mut Network) -> bool {
        loop {
            network.run(|network| self.meddle(network));
            if network.is_halted {
                return false;
            }
            let is_cut = network.shared.cut_off.get().is_some() && self.lost_host.is_none();
            if is_cut && network.shared.below(2) == 0 {
                self.lose_host(network);
            } else if !(self.attend(network) || self.end_cut(network)) {
                // What was dealt to a host whose link has broken comes back only after a while.
                if !std::mem::take(&mut self.has_hung_up) {
                    break;
                }
                network.pass(CHECKPOINT_TIME);
            }
        }
        let has_ended = self.modules.iter().all(|it| matches!(it.0, State::Ended));
        if !has_ended {
            self.fail_for_hang(network);
        }
        has_ended
    }

    fn fail_for_hang(&self, network: &mut Network) {
        let objects = network.hosts[HOME].glance();
        let objects = Vec::from_iter(objects.iter().map(|it| (&it.names, &it.waiting)));
        let states = Vec::from_iter(self.modules.iter().map(|it| it.0.describe()));
        let lost = self.lost_host;
        self.scene.fail(format!("a hang: {states:?}, lost host {lost:?}, {objects:?}"));
    }

    fn meddle(&mut self, network: &mut Network) {
        let [is_mishap, is_attentive, jumps] = self.odds.map(|it| network.shared.below(it) == 0);
        // Deaths in the middle of a call on the store are the rarest, so they are favoured.
        let is_mid_call =
            network.shared.threads.has_awake() && network.shared.below(self.odds[0] / 4) == 0;
        if network.shared.below(3000) == 0 {
            self.end_cut(network);
        }
        // So is the loss of a host that has just taken a dealt tuple.
        let takes = self.scene.tally.of(Event::TakeFromBranch);
        if std::mem::replace(&mut self.dealt_takes, takes) < takes && network.shared.below(8) == 0 {
            self.cut_off(network);
            self.lose_host(network);
        }
        if (is_mishap || is_mid_call) && self.mishaps > 0 {
            self.mishaps -= 1;
            self.strike(network);
        }
        if self.scene.settings.joiners > 0 {
            self.meddle_with_joiners(network);
        }
        if is_attentive {
            self.attend(network);
        }
        if jumps && self.jumps > 0 {
            self.jumps -= 1;
            network.pass(CHECKPOINT_TIME);
        }
        self.steps_left = self.steps_left.map(|it| it.saturating_sub(1));
        network.is_halted |= self.steps_left == Some(0) || self.scene.has_failed();
    }

    /// A home never comes to rest while joiners wait, so this must also end cuts and find hangs.
    fn meddle_with_joiners(&mut self, network: &mut Network) {
        if self.joiners > 0 && !self.has_dismissed_all && network.shared.below(100) == 0 {
            self.joiners -= 1;
            self.modules.push((State::Joining, 0));
            self.messages.push_back(Message::Journal(Order::Admit(self.count())));
        }
        if network.shared.below(4 * self.odds[0]) == 0 {
            self.dismiss(network.shared.below(self.modules.len()).try_into().unwrap());
        }
        let now = network.shared.time.get();
        if network.shared.cut_off.get().is_none() {
            self.last_whole = now;
        } else if now - self.last_whole > CHECKPOINT_TIME {
            self.end_cut(network);
        }
        self.steps += 1;
        if self.steps == HANG_STEPS {
            self.fail_for_hang(network);
        }
    }

    fn count(&self) -> u32 {
        self.modules.len().try_into().unwrap()
    }

    fn is_joiner(&self, module: u32) -> bool {
        self.scene.settings.role_of(module) == Role::Joiner
    }

    fn dismiss(&mut self, module: u32) {
        if self.is_joiner(module) && !matches!(self.modules[module as usize].0, State::Ended) {
            self.messages.push_back(Message::Journal(Order::Dismiss(module)));
        }
    }

    fn strike(&mut self, network: &mut Network) {
        let shared = &network.shared;
        match (shared.below(3), shared.cut_off.get()) {
            (0, None) if network.hosts.len() > 1 => self.cut_off(network),
            (0 | 1, Some(_)) if self.lost_host.is_none() => self.lose_host(network),
            (0 | 1, Some(_)) => _ = self.end_cut(network),
            _ => self.kill(shared.below(self.modules.len()), network),
        }
    }

    fn cut_off(&self, network: &Network) {
        network.shared.cut_off.set(Some((network.hosts.len() - 1, 1 << HOME)));
    }

    /// A host that is lost may be heard again, or its link may break. False if none was cut off.
    fn end_cut(&mut self, network: &mut Network) -> bool {
        let was_cut = network.shared.heal();
        if let Some(host) = self.lost_host.filter(|_| was_cut && network.shared.below(2) == 0) {
            network.hosts[HOME].hang_up(host);
            self.has_hung_up = true;
        }
        was_cut
    }

    fn kill(&mut self, module: usize, network: &mut Network) {
        if let State::Running(_, threads) = &self.modules[module].0 {
            self.scene.tally.note(Event::Death);
            self.scene.tally.add(Event::DeathInTheStore, network.shared.threads.has_awake().into());
            network.programs[threads.clone()].fill_with(|| None);
            self.await_shipping(module, true);
        }
    }

    fn await_shipping(&mut self, module: usize, is_killed: bool) {
        let State::Running(process, _) = &self.modules[module].0 else { return };
        let (host, number) = (process.host, process.module);
        self.modules[module].0 = State::Shipping { host, is_killed };
        match self.scene.is_batch && host != HOME && !self.is_joiner(number) {
            true => self.messages.push_back(Message::Audit(host, number)),
            false => self.on_shipped(number),
        }
    }

    fn on_shipped(&mut self, module: u32) {
        let state = &mut self.modules[module as usize].0;
        if matches!(state, State::Shipping { is_killed: true, .. }) {
            return self.fence(module as usize);
        }
        *state = State::Retiring;
        self.messages.push_back(Message::Journal(Order::Review(module)));
    }

    /// Its processes live on, and are heard again once the network heals.
    fn lose_host(&mut self, network: &Network) {
        self.lost_host = Some(network.hosts.len() - 1);
        self.scene.tally.note(Event::LostHost);
        for module in 0..self.modules.len() {
            let host = match &self.modules[module].0 {
                State::Running(process, _) => process.host,
                State::Shipping { host, .. } => *host,
                _ => continue,
            };
            if Some(host) == self.lost_host {
                self.dismiss(module.try_into().unwrap());
                self.fence(module);
            }
        }
    }

    fn fence(&mut self, module: usize) {
        let attempt = self.modules[module].1 + 1;
        self.modules[module] = (State::Fencing, attempt);
        let module = module.try_into().unwrap();
        self.scene.tally.add(Event::ReplacedMaster, (module == MASTER).into());
        self.messages.push_back(Message::Journal(Order::Replace { module, attempt }));
    }

    /// Sees to the processes that have ended, the daemons' reports, and one message. False if idle.
    fn attend(&mut self, network: &mut Network) -> bool {
        for module in 0..self.modules.len() {
            let State::Running(process, threads) = &self.modules[module].0 else { continue };
            if process.has_given_up.get() {
                if !self.has_full_disk && process.role != Role::Joiner {
                    self.scene.fail(format!("module {module} has been refused a request"));
                }
                self.kill(module, network);
            } else if network.programs[threads.clone()].iter().all(Option::is_none) {
                self.await_shipping(module, false);
            }
        }
        let workers = &self.modules[1..=self.scene.settings.workers as usize];
        if workers.iter().all(|it| matches!(it.0, State::Ended))
            && !std::mem::replace(&mut self.has_dismissed_all, true)
        {
            (0..self.count()).for_each(|module| self.dismiss(module));
        }
        let has_heard = self.hear(network);
        match self.messages.pop_front() {
            Some(Message::Journal(Order::Admit(count))) => {
                network.hosts[HOME].journal(Order::Admit(count));
                self.start(count - 1, network);
            }
            Some(Message::Journal(order)) => network.hosts[HOME].journal(order),
            Some(Message::ModuleEnded(module)) => network.hosts[HOME].end_module(module),
            Some(Message::Audit(host, module)) => network.hosts[host].act(|it, _| it.audit(module)),
            None => return has_heard,
        }
        true
    }

    /// False if no daemon has had anything to report.
    fn hear(&mut self, network: &mut Network) -> bool {
        let heard = self.lost_host.unwrap_or(network.hosts.len());
        let hosts = &mut network.hosts[..heard];
        let reports = Vec::from_iter(hosts.iter_mut().flat_map(|it| it.node.take_reports()));
        let has_any = !reports.is_empty();
        for report in reports {
            match report {
                control::Report::Journal(report) => self.on_report(report, network),
                control::Report::Fault(why) => self.stop(&why, network),
                control::Report::Audited(module) => self.on_shipped(module),
                control::Report::Unlinked(..) if self.lost_host.is_some() => {}
                other => self.scene.fail(format!("a daemon says {other:?}")),
            }
        }
        has_any
    }

    fn on_report(&mut self, report: Report, network: &mut Network) {
        match report {
            Report::Standing(module, standing) => self.on_standing(module, standing, network),
            Report::Cut => self.messages.push_back(Message::Journal(Order::Seal("note".into()))),
            Report::Opened(None) => {}
            Report::Opened(Some(resumption)) => {
                assert_eq!(resumption.note, "note");
                self.scene.tally.note(Event::Resumption);
                let state = |has_ended| if has_ended { State::Ended } else { State::Fencing };
                self.modules =
                    resumption.modules.iter().map(|it| (state(it.has_ended), 0)).collect();
                let joiners = resumption.modules.iter().skip(self.scene.settings.roles().len());
                self.scene
                    .tally
                    .add(Event::ResumedJoiner, joiners.filter(|it| !it.has_ended).count());
            }
            Report::Dismissed(module, dismissal) => {
                self.scene.tally.note(Event::Dismissal);
                self.scene.tally.add(Event::Complaint, dismissal.complaint.iter().len());
                let state = std::mem::replace(&mut self.modules[module as usize].0, State::Ended);
                if let State::Running(_, threads) = state {
                    network.programs[threads].fill_with(|| None);
                }
            }
            // Without `--journal`, the run goes on for as long as that module lives.
            Report::Spoiled(module, why)
                if why.contains(FULL) && !self.scene.is_durable && !self.is_joiner(module) =>
            {
                self.has_full_disk = true;
            }
            Report::Spoiled(_, why) | Report::Departed(_, why) => self.stop(&why, network),
            Report::Farewell(module) => {
                self.scene.fail(format!("joiner {module} has ended by itself"))
            }
            Report::Inspected(_) => unreachable!("it was not asked for"),
        }
    }

    fn on_standing(&mut self, module: u32, standing: Standing, network: &mut Network) {
        match (&self.modules[module as usize].0, standing.spoiled) {
            (State::Ended, _) => {}
            (State::Fencing, Some(why)) => self.stop(&why, network),
            (State::Fencing, None) => {
                self.scene.tally.add(Event::ReplacedJoiner, self.is_joiner(module).into());
                self.start(module, network);
            }
            _ if standing.threads.values().any(|it| it.unreplayed > 0) => {
                self.scene.fail(format!("module {module} has ended in its replay"));
            }
            _ => {
                self.modules[module as usize].0 = State::Ended;
                self.messages.push_back(Message::ModuleEnded(module));
            }
        }
    }

    /// The run fails, as only a full disk may make it.
    fn stop(&mut self, why: &str, network: &mut Network) {
        match why.contains(FULL) {
            true => self.scene.tally.note(Event::FullDisk),
            false => self.scene.fail(why.into()),
        }
        (network.is_halted, self.has_full_disk) = (true, true);
    }
}
