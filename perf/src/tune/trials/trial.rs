//! One quiet run of the application, within a time limit.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nix::libc::{SIGINT, SIGTERM};
use sng_record::Profile;
use sng_run::{Job, Observer, Run, SignalRelay, Stream, Verdict};

use super::check;
use super::input::Replay;
use crate::tune::tried::Outcome;

/// A check may take as long as a run, or else this long.
const CHECK_TIME: Duration = Duration::from_secs(60);

pub enum Ended {
    With(Outcome, Option<Arc<Profile>>),
    /// Something could not be started, for this reason.
    NotStarted(String),
    /// Its time was up before any module had started, which no setting is to blame for.
    Unreached,
    /// These hosts were down, and no earlier run had them. Its time includes the wait for them.
    Without(Vec<usize>),
    /// A host that earlier runs had was down, so its time cannot be compared with theirs.
    Deserted,
    /// The user stopped or suspended it, so its time says nothing.
    Disturbed,
}

pub struct Trials {
    signals: SignalRelay,
    input: Option<Replay>,
    check: Option<String>,
    deadline: Instant,
    /// The names of the hosts that have taken part so far.
    hosts: BTreeSet<String>,
    /// What the launcher has said of runs that completed, and of hosts that are down.
    pub warnings: BTreeSet<String>,
}

impl Trials {
    pub fn new(check: Option<String>, budget: f64) -> io::Result<Self> {
        let deadline = Instant::now() + Duration::from_secs_f64(budget);
        let (signals, input) = (SignalRelay::new()?, Replay::new()?);
        Ok(Self {
            signals,
            input,
            check,
            deadline,
            hosts: BTreeSet::new(),
            warnings: BTreeSet::new(),
        })
    }

    /// The signal that has asked the search to stop.
    pub fn interruption(&self) -> Option<i32> {
        self.signals.stopped_by()
    }

    pub fn run(&mut self, mut job: Job, limit: f64) -> Result<Ended> {
        let limit = Duration::from_secs_f64(limit);
        let directory = job.working_directory.clone();
        let output = self.check.as_ref().map(|_| tempfile::tempfile()).transpose();
        let output = output.context("cannot keep the output for --check")?;
        let listener = Listener(Arc::new(Mutex::new(Heard { output, ..Heard::default() })));

        job.record = true;
        let (hosts, (sender, left_out)) = (job.plan.hosts.clone(), mpsc::channel());
        if let Some(planning) = &mut job.planning {
            planning.left_out = Some(sender);
        }
        let mut run = Run::new(job);
        if let Some(input) = self.input.clone() {
            run = run.with_input(input);
        }
        self.signals.forward_to(run.handle());
        let (handle, (running, ended)) = (run.handle(), mpsc::channel::<()>());
        let timer = thread::Builder::new().spawn(move || {
            let is_overdue = ended.recv_timeout(limit) == Err(RecvTimeoutError::Timeout);
            if is_overdue {
                // The second cuts the modules' grace period short.
                [SIGTERM, SIGINT].into_iter().for_each(|it| handle.interrupt(it));
            }
            is_overdue
        })?;
        let ran = run.execute(listener.clone())?;
        drop(running);

        let heard = std::mem::take(&mut *listener.heard());
        if heard.was_suspended || self.interruption().is_some() {
            return Ok(Ended::Disturbed);
        }
        let down = Vec::from_iter(left_out.try_iter());
        if !down.is_empty() {
            self.warnings.extend(heard.notices.into_iter().filter(|it| it.starts_with("warning")));
            let took_part = down.iter().any(|&host| self.hosts.contains(&hosts[host].name));
            return Ok(if took_part { Ended::Deserted } else { Ended::Without(down) });
        }
        let outcome = match ran.verdict {
            Verdict::Completed => {
                self.warnings.extend(heard.notices);
                match self.check(&directory, heard.output, limit)? {
                    None => Outcome::Done(ran.elapsed.as_secs_f64()),
                    Some(_) if self.is_over() => return Ok(Ended::Disturbed),
                    Some(failure) => Outcome::Failed(failure),
                }
            }
            Verdict::Interrupted(_) if timer.join().unwrap_or(false) => {
                if ran.profile.as_ref().is_none_or(|profile| profile.run.launch_ns == 0) {
                    return Ok(Ended::Unreached);
                }
                Outcome::Overdue
            }
            Verdict::NotStarted => return Ok(Ended::NotStarted(heard.reason())),
            _ => Outcome::Failed(heard.reason()),
        };
        self.hosts.extend(ran.profile.iter().flat_map(|it| &it.hosts).map(|it| it.name.clone()));
        Ok(Ended::With(outcome, ran.profile))
    }

    fn is_over(&self) -> bool {
        self.interruption().is_some() || Instant::now() > self.deadline
    }

    /// Why a run's output fails the user's check, if it does.
    fn check(
        &self,
        directory: &Path,
        output: Option<File>,
        limit: Duration,
    ) -> Result<Option<String>> {
        let Some((command, output)) = self.check.as_ref().zip(output) else { return Ok(None) };
        let deadline = Instant::now() + limit.max(CHECK_TIME);
        check::failure(command, directory, output, || Instant::now() > deadline || self.is_over())
    }
}

#[derive(Default)]
struct Heard {
    output: Option<File>,
    notices: Vec<String>,
    /// The last line on a module's standard error.
    complaint: String,
    was_suspended: bool,
}

impl Heard {
    fn reason(self) -> String {
        let is_aside = |text: &str| {
            let counts_recoveries =
                text.starts_with(|c: char| c.is_ascii_digit()) && text.ends_with(" in this run");
            text.starts_with("warning") || text.starts_with("further") || counts_recoveries
        };
        let notice = self.notices.iter().rfind(|text| !is_aside(text));
        let notice = notice.and_then(|text| text.lines().next()).unwrap_or("the run failed");
        if self.complaint.is_empty() {
            notice.into()
        } else {
            format!("{notice} ({})", self.complaint)
        }
    }
}

#[derive(Clone)]
struct Listener(Arc<Mutex<Heard>>);

impl Listener {
    fn heard(&self) -> MutexGuard<'_, Heard> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Observer for Listener {
    fn output(&mut self, _source: &str, stream: Stream, bytes: &[u8]) -> io::Result<()> {
        let mut heard = self.heard();
        match (stream, &mut heard.output) {
            (Stream::Err, _) => heard.complaint = check::last_line(bytes),
            (_, Some(file)) => file.write_all(bytes)?,
            (_, None) => {}
        }
        Ok(())
    }

    fn notice(&mut self, text: &str) {
        self.heard().notices.push(text.into());
    }

    fn suspended(&mut self) {
        self.heard().was_suspended = true;
    }
}
