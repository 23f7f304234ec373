//! The runs that the console knows of: all that are under way, and those that it saw end.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result};
use sng_watch::{self as watch, Snapshot, Summary};

use crate::directory::Directory;
use crate::forgetting::{Ended, to_forget};
use crate::launch::Launch;
use crate::limits::LOOKING_PERIOD;
use crate::lock::lock;
use crate::request::Fields;

pub struct Runs {
    directory: Arc<Directory>,
    /// In the order in which they were first seen.
    known: Mutex<Vec<Run>>,
}

#[derive(Clone, Default)]
pub struct Run {
    /// What requests call it: its id or, since that comes later, its launch's process.
    pub key: String,
    /// The latest.
    pub summary: Summary,
    /// The latest, once there has been one.
    pub snapshot: Option<Arc<Snapshot>>,
    /// If it was started here.
    pub launch: Option<Arc<Launch>>,
    /// Its profile in the console's directory, and when it wrote that.
    profile: Option<(String, SystemTime)>,
    is_followed: bool,
    /// When following it came to an end.
    followed_until: Option<Instant>,
}

impl Run {
    pub fn is_over(&self) -> bool {
        self.ended_at().is_some()
    }

    fn ended_at(&self) -> Option<Instant> {
        match &self.launch {
            _ if self.is_followed => None,
            Some(launch) => launch.exit.get().map(|exit| exit.at),
            None => self.followed_until,
        }
    }

    /// Its application's, or its id if it has never answered.
    pub fn name(&self) -> &str {
        Some(&self.summary.application).filter(|it| !it.is_empty()).unwrap_or(&self.summary.id)
    }

    /// What it is doing or how it ended, in one word.
    pub fn state(&self) -> String {
        // 128 + N stands for signal N, as in a shell.
        let exit = self.launch.as_ref().and_then(|launch| launch.exit.get());
        let exit = exit.map(|exit| exit.status.code().unwrap_or(128));
        match self.summary.ending.as_ref().map(|ending| ending.status.into()).or(exit) {
            _ if !self.is_over() => self.summary.state.to_string(),
            Some(0) => "completed".into(),
            Some(..128) => "failed".into(),
            Some(_) => "killed".into(),
            None => "ended".into(),
        }
    }

    /// Where it was to be recorded.
    pub fn profile_path(&self) -> Option<&Path> {
        let launched = self.launch.as_ref().and_then(|launch| launch.profile.as_deref());
        launched.or(self.summary.profile.as_deref().map(Path::new))
    }

    fn awaits_id(&self) -> bool {
        self.summary.id.is_empty() && !self.is_over()
    }

    /// An answer that was overtaken by the run's end, or that says nothing, changes no more than
    /// the state.
    fn update(&mut self, summary: &Summary) -> bool {
        let is_news = self.is_followed && !summary.application.is_empty();
        if is_news {
            self.summary = summary.clone();
        } else if self.is_followed {
            self.summary.state = summary.state;
        }
        is_news
    }
}

impl Runs {
    pub fn new(directory: Arc<Directory>) -> Arc<Self> {
        Arc::new(Self { directory, known: Mutex::default() })
    }

    /// So that a run is in the list even if no page was open while it ran.
    pub fn keep_looking(self: &Arc<Self>) -> io::Result<()> {
        let runs = Arc::clone(self);
        let look = move || loop {
            let _ = runs.look();
            thread::sleep(LOOKING_PERIOD);
        };
        thread::Builder::new().spawn(look).map(drop)
    }

    pub fn all(self: &Arc<Self>) -> Result<Vec<Run>> {
        watch::list().and_then(|all| self.take_in(all)).context("cannot list the runs")?;
        Ok(lock(&self.known).clone())
    }

    /// As it was last seen.
    pub fn get(&self, key: &str) -> Result<Run> {
        self.with(key, |run| run.clone()).context("The console does not know this run.")
    }

    /// As it is now.
    pub fn inspect(&self, key: &str) -> Result<Run> {
        let run = self.get(key)?;
        if run.is_followed
            && let Ok(snapshot) = watch::inspect(&run.summary.id)
        {
            self.with(key, |run| keep(run, snapshot));
        }
        self.get(key)
    }

    /// The options of the latest run of this CSL file that was started here.
    pub fn last_choices(&self, file: &str) -> Fields {
        let known = lock(&self.known);
        let mut launches = known.iter().filter_map(|run| run.launch.as_ref());
        launches.rfind(|it| it.file == file).map(|it| it.choices.clone()).unwrap_or_default()
    }

    /// Adds a run that was started here, and returns its key once it answers or has ended.
    pub fn add(self: &Arc<Self>, launch: Arc<Launch>, mut summary: Summary) -> String {
        summary.pid = launch.pid;
        let key = format!("{}-{}", summary.started, launch.pid);
        let mut known = lock(&self.known);
        // It may have been seen already, and taken for a shell's.
        match known
            .iter_mut()
            .find(|run| run.summary.pid == launch.pid && run.summary.started + 1 >= summary.started)
        {
            Some(run) => (run.key, run.launch) = (key.clone(), Some(launch)),
            None => {
                let launch = Some(launch);
                known.push(Run { key: key.clone(), summary, launch, ..Run::default() });
            }
        }
        drop(known);
        // A short run would be over before the next look.
        for pause in (0..10).map(|round| Duration::from_millis(1 << round)) {
            if self.look().is_err() || self.with(&key, |run| run.awaits_id()) != Some(true) {
                break;
            }
            thread::sleep(pause);
        }
        key
    }

    /// The name of the profile that a run wrote, if that is here and no later run has replaced it.
    pub fn report_of(&self, run: &Run) -> Option<String> {
        let written = self.profile_of(run).filter(|_| run.is_over())?;
        run.profile.as_ref().is_none_or(|then| *then == written).then_some(written.0)
    }

    fn profile_of(&self, run: &Run) -> Option<(String, SystemTime)> {
        let name = self.directory.name_of(run.profile_path()?)?;
        let file = self.directory.file(&name).ok()?.metadata().ok().filter(|it| it.len() > 0)?;
        Some((name, file.modified().ok()?))
    }

    fn with<T>(&self, key: &str, act: impl FnOnce(&mut Run) -> T) -> Option<T> {
        let is_it = |run: &&mut Run| !key.is_empty() && (run.key == key || run.summary.id == key);
        lock(&self.known).iter_mut().find(is_it).map(act)
    }

    /// Asks only the runs that are new.
    fn look(self: &Arc<Self>) -> io::Result<()> {
        let mut ids = watch::ids()?;
        ids.retain(|id| self.with(id, |_| ()).is_none());
        self.take_in(watch::summaries(ids))
    }

    fn take_in(self: &Arc<Self>, summaries: Vec<Summary>) -> io::Result<()> {
        let mut known = lock(&self.known);
        for summary in summaries {
            if let Some(run) = known.iter_mut().find(|run| run.summary.id == summary.id) {
                run.update(&summary);
                continue;
            }
            let (runs, id) = (Arc::clone(self), summary.id.clone());
            thread::Builder::new().spawn(move || runs.follow(&id))?;
            let is_ours = |run: &Run| run.summary.id.is_empty() && run.summary.pid == summary.pid;
            match known.iter_mut().rfind(|run| is_ours(run)) {
                Some(run) => {
                    (run.summary.id, run.is_followed) = (summary.id.clone(), true);
                    run.update(&summary);
                }
                None => {
                    let key = summary.id.clone();
                    known.push(Run { key, summary, is_followed: true, ..Run::default() });
                }
            }
        }
        keep_to_limits(&mut known);
        Ok(())
    }

    fn follow(&self, id: &str) {
        let last = loop {
            match watch::await_end(id) {
                Ok(snapshot) => break Some(snapshot),
                Err(error) if error.kind() == ErrorKind::NotFound => break None,
                Err(_) => thread::sleep(LOOKING_PERIOD),
            }
        };
        self.with(id, |run| {
            last.into_iter().for_each(|snapshot| keep(run, snapshot));
            (run.profile, run.is_followed) = (self.profile_of(run), false);
            run.followed_until = Some(Instant::now());
        });
    }
}

fn keep(run: &mut Run, snapshot: Snapshot) {
    if run.update(&snapshot.summary) {
        run.snapshot = Some(Arc::new(snapshot));
    }
}

fn keep_to_limits(known: &mut Vec<Run>) {
    let ended = known.iter().enumerate().filter_map(|(index, run)| {
        let at = run.ended_at()?;
        let bytes = run.launch.as_ref().map_or(0, |launch| lock(&launch.output).size());
        Some(Ended { index, at, bytes })
    });
    let mut gone = to_forget(ended.collect());
    gone.sort_unstable();
    gone.into_iter().rev().for_each(|index| drop(known.remove(index)));
}
