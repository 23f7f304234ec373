//! Carries out the supervisor's actions, and brings it events.

use std::collections::HashMap;
use std::io::{self, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use sng_record::Profile;
use sng_wire::Secret;

use crate::debugging::Offer;
use crate::input::{Feed, Source};
use crate::journal::Keeper;
use crate::layout::Layout;
use crate::limits::HANG_UP_TIME;
use crate::link::Link;
use crate::muster::{Muster, Refusal};
use crate::payload::Stock;
use crate::supervisor::{Action, Console, Event, Show, Supervisor, blank_profile, conclude};
use crate::watch::{Listing, RunEnding, RunState, Snapshot, Summary};
use crate::{Job, Journal, Observer, Outcome, Verdict};

/// Follows an event's actions down each queue. Its receiver learns when all copies are dropped.
pub(crate) type Marker = Sender<()>;

/// Where every thread of a run leaves its events.
#[derive(Clone)]
pub(crate) struct Inbox(Sender<(Event, Option<Marker>)>);

impl Inbox {
    pub fn post(&self, event: Event) {
        let _ = self.0.send((event, None));
    }
}

/// Controls a run from any thread. It does nothing once the run has ended.
#[derive(Clone)]
pub struct Handle(Inbox);

impl Handle {
    /// Stops the run as this signal would. A second call cuts the modules' grace period short.
    pub fn interrupt(&self, signal: i32) {
        self.0.post(Event::Interrupt(signal));
    }

    /// Stops the modules. It returns when the order has left this process, or after a second.
    pub fn suspend(&self) {
        let (marker, passed) = mpsc::channel();
        let _ = self.0.0.send((Event::Suspend, Some(marker)));
        let _ = passed.recv_timeout(Duration::from_secs(1));
    }

    /// Lets suspended modules go on.
    pub fn resume(&self) {
        self.0.post(Event::Resume);
    }
}

/// Saves a profile, and says whether it could.
type Save = Box<dyn FnOnce(&Profile) -> bool + Send>;

/// A job that is about to run.
pub struct Run {
    job: Job,
    input: Option<Source>,
    journal: Option<Journal>,
    profile: Option<(PathBuf, Save)>,
    inbox: Inbox,
    events: Receiver<(Event, Option<Marker>)>,
}

impl Run {
    /// Starts nothing yet.
    pub fn new(job: Job) -> Self {
        let (inbox, events) = mpsc::channel();
        Self { job, input: None, journal: None, profile: None, inbox: Inbox(inbox), events }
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
        let listing = Listing::open(self.inbox.clone(), path.as_deref())?;
        let mut outcome = self.supervise(observer, &listing)?;
        let is_saved = save.zip(outcome.profile.as_deref()).is_none_or(|(save, it)| save(it));
        if !is_saved && outcome.verdict < Verdict::Broken {
            outcome.verdict = Verdict::Broken;
            outcome.reason = Some("its profile could not be written".into());
        }
        listing.close(RunEnding::new(outcome.verdict, outcome.reason.as_deref()));
        Ok(outcome)
    }

    /// Leaves the listing frozen.
    fn supervise(self, observer: impl Observer, listing: &Listing) -> io::Result<Outcome> {
        let Self { job, input, journal, inbox, events, .. } = self;
        let started = Instant::now();
        let console =
            Console { has_input: input.is_some(), shows_prompts: observer.is_interactive() };
        let secret = Secret::random()?;
        let shows = serve_observer(observer, inbox.clone())?;
        let input = input.unwrap_or_else(|| Source::new(io::empty()));
        let feed = Feed::start(input, job.recovery.is_some(), inbox.clone())?;
        let keeper = journal.map(|it| Keeper::start(it, feed.shared.clone(), inbox.clone()));
        let keeper = keeper.transpose()?;
        let notify = |text| drop(shows.send((Show::Notice(text), None)));
        let mut muster = Muster::new(&job, &inbox, &events, &notify);
        let profile = job.record.then(|| blank_profile(&job));
        let unstarted = Summary { state: RunState::Ending, ..Summary::starting(&job) };
        let (layout, stock) = match lay_out(job, secret, &mut muster) {
            Ok(laid_out) => laid_out,
            Err(refusal) => {
                listing.freeze(Snapshot::from(unstarted));
                return Ok(refuse(refusal, started, profile, &mut muster, &shows));
            }
        };
        let links = muster.links;
        let mut supervisor = Supervisor::new(layout, console, started);
        let mut crew = Crew { links, stock, shows, feed, keeper, offers: Vec::new() };
        let mut outcome = crew.serve(&mut supervisor, listing, &inbox, &events);
        crew.links.values().for_each(Link::hang_up);
        listing.freeze(supervisor.snapshot());
        let keeper = crew.keeper.filter(|_| outcome.verdict == Verdict::Completed);
        if let Some(Err(error)) = keeper.map(Keeper::finish) {
            let reason = format!("cannot mark the journal as finished: {error}");
            show_and_wait(&crew.shows, Show::Notice(reason.clone()));
            (outcome.verdict, outcome.reason) = (Verdict::Broken, Some(reason));
        }
        Ok(outcome)
    }
}

/// Those that do what the supervisor decides.
struct Crew {
    links: HashMap<usize, Link>,
    stock: Stock,
    shows: Sender<(Show, Option<Marker>)>,
    feed: Feed,
    keeper: Option<Keeper>,
    offers: Vec<Offer>,
}

impl Crew {
    fn serve(
        &mut self,
        supervisor: &mut Supervisor,
        listing: &Listing,
        inbox: &Inbox,
        events: &Receiver<(Event, Option<Marker>)>,
    ) -> Outcome {
        let mut marker: Option<Marker> = None;
        loop {
            // Input that is at hand goes first, or it could reach a replacement out of turn.
            let mut input = None;
            for action in supervisor.take_actions() {
                match action {
                    Action::Send(host, order) => {
                        if let Some(link) = self.links.get(&host) {
                            link.send(order);
                        }
                    }
                    Action::Upload(host, program, path) => {
                        let contents = self.stock.reader(&path);
                        if let Some((link, contents)) = self.links.get(&host).zip(contents) {
                            link.upload(program, contents);
                        }
                    }
                    Action::Offer(job, tickets) => {
                        self.offers.extend(Offer::make(&job, listing.id(), &tickets, inbox));
                    }
                    Action::Show(show) => drop(self.shows.send((show, marker.clone()))),
                    Action::ReadInput => input = self.feed.ask(),
                    Action::RewindInput => {
                        input = None;
                        self.feed.rewind();
                    }
                    Action::Journal(request) => {
                        if let Some(keeper) = &self.keeper {
                            keeper.ask(request);
                        }
                    }
                    Action::HangUp(host) => {
                        self.links.get(&host).into_iter().for_each(Link::hang_up)
                    }
                    Action::Return(outcome) => return outcome,
                }
            }
            if let Some(marker) = marker.take() {
                self.links.values().for_each(|link| link.mark(marker.clone()));
            }
            let event;
            (event, marker) = match input {
                Some(input) => (input, None),
                None => self.next_event(events, supervisor.deadline()),
            };
            supervisor.handle(event, Instant::now());
        }
    }

    fn next_event(
        &mut self,
        events: &Receiver<(Event, Option<Marker>)>,
        deadline: Option<Instant>,
    ) -> (Event, Option<Marker>) {
        let left = |deadline: Instant| deadline.saturating_duration_since(Instant::now());
        match events.recv_timeout(deadline.map_or(Duration::MAX, left)) {
            Ok((Event::Input(read), marker)) => {
                (self.feed.take(read).unwrap_or(Event::Timer), marker)
            }
            next => next.unwrap_or((Event::Timer, None)),
        }
    }
}

/// Finds the job's hosts, and lays it out on them.
fn lay_out(mut job: Job, secret: Secret, muster: &mut Muster) -> Result<(Layout, Stock), Refusal> {
    muster.gather(&mut job)?;
    let (mut layout, mut stock) = (Layout::new(job, secret), Stock::default());
    let adapted = layout.adapt(std::mem::take(&mut muster.survey), &mut stock);
    adapted.map(|()| (layout, stock)).map_err(|reason| (Verdict::NotStarted, reason))
}

/// Ends a run of which nothing has started.
fn refuse(
    (verdict, reason): Refusal,
    started: Instant,
    profile: Option<Profile>,
    muster: &mut Muster,
    shows: &Sender<(Show, Option<Marker>)>,
) -> Outcome {
    let _ = shows.send((Show::Notice(reason.clone()), None));
    muster.dismiss();
    let elapsed = started.elapsed();
    let profile = profile.map(|profile| conclude(profile, verdict, elapsed).into());
    let outcome = Outcome {
        verdict,
        reason: Some(reason),
        elapsed,
        objects: Vec::new(),
        named: Vec::new(),
        recoveries: 0,
        profile,
    };
    show_and_wait(shows, Show::End(outcome.clone()));
    outcome
}

fn show_and_wait(shows: &Sender<(Show, Option<Marker>)>, show: Show) {
    let (marker, passed) = mpsc::channel();
    let _ = shows.send((show, Some(marker)));
    let _ = passed.recv_timeout(HANG_UP_TIME);
}

fn serve_observer(
    mut observer: impl Observer,
    inbox: Inbox,
) -> io::Result<Sender<(Show, Option<Marker>)>> {
    let (shows, queue) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        for (show, _marker) in queue {
            // An observer that panics must not leave the run waiting for it.
            let result = catch_unwind(AssertUnwindSafe(|| call(&mut observer, &show)));
            let result = result.unwrap_or_else(|_| Err(io::Error::other("the observer panicked")));
            match show {
                Show::Output { debt, .. } => inbox.post(Event::Shown(debt, result)),
                Show::End(_) => inbox.post(Event::AllShown),
                Show::Notice(_) | Show::Progress(_) | Show::Suspended => {}
            }
        }
    })?;
    Ok(shows)
}

fn call(observer: &mut impl Observer, show: &Show) -> io::Result<()> {
    match show {
        Show::Output { source, stream, bytes, .. } => observer.output(source, *stream, bytes)?,
        Show::Notice(text) => observer.notice(text),
        Show::Progress(progress) => observer.progress(progress),
        Show::Suspended => observer.suspended(),
        Show::End(outcome) => observer.ended(outcome),
    }
    Ok(())
}
