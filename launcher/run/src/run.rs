//! A run from its job to its outcome.

use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::mpsc::Receiver;
use std::time::Instant;

use nix::sys::signal::Signal;
use sng_join::JoinFile;
use sng_record::Profile;
use sng_watch::{Listing, RunEnding, RunState, Snapshot, Summary};
use sng_wire::Secret;

use crate::connect::{Connector, Refusal};
use crate::display::Display;
use crate::driver::Driver;
use crate::entrance::Entrance;
use crate::inbox::{Inbox, Mail};
use crate::input::{Feed, Source};
use crate::journal::Keeper;
use crate::layout::Layout;
use crate::reach::Sentinel;
use crate::stock::Stock;
use crate::supervisor::{Console, Event, Recording, Show, Supervisor, starting_summary};
use crate::{Handle, Job, Journal, Observer, Outcome, Verdict};

/// Saves a profile, and says whether it could.
type Save = Box<dyn FnOnce(&Profile) -> bool + Send>;

/// A job that is about to run.
pub struct Run {
    job: Job,
    input: Option<Source>,
    journal: Option<Journal>,
    entrance: Option<Entrance>,
    profile: Option<(PathBuf, Save)>,
    inbox: Inbox,
    events: Receiver<Mail>,
}

impl Run {
    /// Starts nothing yet.
    pub fn new(job: Job) -> Self {
        let (inbox, events) = Inbox::new();
        Self { job, input: None, journal: None, entrance: None, profile: None, inbox, events }
    }

    /// Gives standard input to the first module that is no slave. Without this, it has none.
    #[must_use]
    pub fn with_input(self, input: impl Read + Send + 'static) -> Self {
        Self { input: Some(Source::new(input)), ..self }
    }

    /// Keeps the run in the journal that the job names, and which has admitted it.
    #[must_use]
    pub fn with_journal(self, journal: Journal) -> Self {
        Self { journal: Some(journal), ..self }
    }

    /// Lets workers join by this file, if the job [allows that](Job::allow_joining).
    #[must_use]
    pub fn with_join_file(self, file: JoinFile) -> Self {
        Self { entrance: Some(Entrance::new(file)), ..self }
    }

    /// Records the run. `save` writes the profile to `path`, which is absolute, before watchers are
    /// told of the end. If it returns false, the run has lost data.
    #[must_use]
    pub fn with_profile(
        mut self,
        path: PathBuf,
        save: impl FnOnce(&Profile) -> bool + Send + 'static,
    ) -> Self {
        self.job.record = true;
        Self { profile: Some((path, Box::new(save))), ..self }
    }

    /// A way to control the run while it executes.
    pub fn handle(&self) -> Handle {
        Handle(self.inbox.clone())
    }

    /// Runs the job to its end. An error means that this process ran out of some resource before
    /// anything was started.
    pub fn execute(mut self, observer: impl Observer) -> io::Result<Outcome> {
        let (path, save) = self.profile.take().unzip();
        let inbox = self.inbox.clone();
        let post = move |request, reply| inbox.post(Event::Request(request, reply));
        let listing = Listing::open(post, path.as_deref())?;
        let mut outcome = self.supervise(observer, &listing)?;
        let is_saved = save.zip(outcome.profile.as_deref()).is_none_or(|(save, it)| save(it));
        if !is_saved && outcome.verdict < Verdict::Broken {
            outcome.verdict = Verdict::Broken;
            outcome.reason = Some("its profile could not be written".into());
        }
        listing.close(ending(&outcome));
        Ok(outcome)
    }

    /// Leaves the listing frozen.
    fn supervise(self, observer: impl Observer, listing: &Listing) -> io::Result<Outcome> {
        let Self { job, input, journal, entrance, inbox, events, .. } = self;
        let started = Instant::now();
        let console =
            Console { has_input: input.is_some(), shows_prompts: observer.is_interactive() };
        let secret = Secret::random()?;
        let display = Display::start(observer, inbox.clone())?;
        let input = input.unwrap_or_else(|| Source::new(io::empty()));
        let theirs = inbox.clone();
        let feed =
            Feed::start(input, job.recovery.is_some(), move |it| theirs.send(Mail::Input(it)))?;
        let keeper =
            journal.map(|it| Keeper::start(it, feed.shared.clone(), inbox.poster(Event::Journal)));
        let keeper = keeper.transpose()?;
        let notify = |text| display.show(Show::Notice(text), None);
        let mut connector = Connector::new(&job, &inbox, &events, &notify);
        let recording = Recording::new(&job);
        let unstarted = Summary { state: RunState::Ending, ..starting_summary(&job) };
        let (layout, stock) = match lay_out(job, secret, &mut connector) {
            Ok(laid_out) => laid_out,
            Err(refusal) => {
                listing.freeze(Snapshot::from(unstarted));
                return Ok(refuse(refusal, started, &recording, &mut connector, &display));
            }
        };
        let streams = connector.streams;
        let _sentinel = Sentinel::post(&layout.job, inbox.poster(event_of));
        let mut supervisor = Supervisor::new(layout, console, started);
        let mut driver = Driver {
            streams,
            stock,
            display,
            feed,
            keeper,
            offers: Vec::new(),
            entrance,
            inbox,
            events,
        };
        let mut outcome = driver.serve(&mut supervisor, listing.id());
        listing.freeze(supervisor.snapshot());
        let keeper = driver.keeper.filter(|_| outcome.verdict == Verdict::Completed);
        if let Some(Err(error)) = keeper.map(Keeper::finish) {
            let reason = format!("cannot mark the journal as finished: {error}");
            driver.display.show_and_wait(Show::Notice(reason.clone()));
            (outcome.verdict, outcome.reason) = (Verdict::Broken, Some(reason));
        }
        Ok(outcome)
    }
}

fn event_of(signal: Signal) -> Event {
    match signal {
        Signal::SIGTERM => Event::Interrupt(signal as i32),
        _ => Event::Warning(signal),
    }
}

/// Finds the job's hosts, and lays it out on them.
fn lay_out(
    mut job: Job,
    secret: Secret,
    connector: &mut Connector,
) -> Result<(Layout, Stock), Refusal> {
    connector.gather(&mut job)?;
    let mut layout = Layout::new(job, secret);
    let stock = layout.adapt(std::mem::take(&mut connector.survey));
    stock.map(|stock| (layout, stock)).map_err(|reason| (Verdict::NotStarted, reason))
}

/// Ends a run of which nothing has started.
fn refuse(
    (verdict, reason): Refusal,
    started: Instant,
    recording: &Recording,
    connector: &mut Connector,
    display: &Display,
) -> Outcome {
    display.show(Show::Notice(reason.clone()), None);
    connector.dismiss();
    let elapsed = started.elapsed();
    let profile = recording.profile(verdict, elapsed, usize::MAX);
    let outcome = Outcome {
        verdict,
        reason: Some(reason),
        elapsed,
        objects: Vec::new(),
        named: Vec::new(),
        recoveries: 0,
        profile,
    };
    display.show_and_wait(Show::End(outcome.clone()));
    outcome
}

/// What those who watch are told.
fn ending(Outcome { verdict, reason, .. }: &Outcome) -> RunEnding {
    let line = reason.as_ref().and_then(|it| it.lines().next()).map(|it| it.trim_end_matches(':'));
    let text = line.or(verdict.failure()).unwrap_or("completed");
    RunEnding { status: verdict.status(), text: text.into() }
}
