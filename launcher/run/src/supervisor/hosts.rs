//! How far each host has come, from its call to the end of its stream.

/// A host only ever moves down this list, and may skip steps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// Its stream is open, and it has not been told its part.
    Called,
    /// It finds its programs and starts its daemons.
    Preparing,
    /// It waits until the daemons that it calls listen.
    Prepared,
    /// It looks for the way to each.
    Routing,
    /// Modules may run on it.
    Serving,
    /// What its modules have left behind has the rest of its grace period.
    Vacating,
    /// Only daemons are left on it.
    Vacant,
    /// Its daemons and its agent are closing down.
    Finishing,
    /// The end of its stream will be no news.
    Done,
    /// A guest that has failed, and been hung up on. It is heard no more.
    Dropped,
    /// Its stream has ended, or it never had one.
    #[default]
    Gone,
}

#[derive(Clone, Default)]
pub struct Host {
    stage: Stage,
    /// The run can do without it, whatever goes wrong there.
    pub is_guest: bool,
    /// It has found its programs, so that its loss is no failure to start.
    pub has_started: bool,
    /// Output waits on it for the reader.
    pub has_backlog: bool,
}

/// Under the plan's indexes.
#[derive(Default)]
pub struct Hosts {
    all: Vec<Host>,
    /// How many are at each stage before [`Stage::Gone`].
    counts: [usize; Stage::Gone as usize],
}

impl Hosts {
    pub fn add(&mut self, host: usize, is_guest: bool) {
        self.all.resize(self.all.len().max(host + 1), Host::default());
        self.all[host] = Host { stage: Stage::Called, is_guest, ..Host::default() };
        self.counts[Stage::Called as usize] += 1;
    }

    pub fn stage(&self, host: usize) -> Stage {
        self.all.get(host).map_or(Stage::Gone, |it| it.stage)
    }

    /// False if the host was that far already.
    pub fn advance(&mut self, host: usize, stage: Stage) -> bool {
        let Some(host) = self.all.get_mut(host).filter(|it| it.stage < stage) else { return false };
        self.counts[host.stage as usize] -= 1;
        self.counts.get_mut(stage as usize).into_iter().for_each(|count| *count += 1);
        host.stage = stage;
        true
    }

    /// Whether every host is at this stage or a later one.
    pub fn have_reached(&self, stage: Stage) -> bool {
        self.counts[..stage as usize].iter().all(|&count| count == 0)
    }

    /// Whether it takes orders, and its reports count.
    pub fn is_open(&self, host: usize) -> bool {
        self.stage(host) < Stage::Dropped
    }

    pub fn is_serving(&self, host: usize) -> bool {
        self.stage(host) == Stage::Serving
    }

    pub fn open(&self) -> Vec<usize> {
        (0..self.all.len()).filter(|&host| self.is_open(host)).collect()
    }
}

impl std::ops::Index<usize> for Hosts {
    type Output = Host;

    fn index(&self, host: usize) -> &Host {
        &self.all[host]
    }
}

impl std::ops::IndexMut<usize> for Hosts {
    fn index_mut(&mut self, host: usize) -> &mut Host {
        &mut self.all[host]
    }
}
