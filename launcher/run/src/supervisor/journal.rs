//! `--journal`: going on from the home's checkpoint, and sealing the next ones.

use std::collections::BTreeSet;

use sng_agent::protocol::{DaemonKind, Order};
use sng_plan::Access;
use sng_wire::control;
use sng_wire::journal::{self, Resumption, Role};

use super::{Action, Phase, Show, Supervisor};
use crate::journal::{News, Request};
use crate::layout::number;
use crate::{JournalError, Verdict};

#[derive(Default)]
pub struct Checkpoints {
    step: Step,
    /// What the run goes on from, until its modules start.
    resumption: Option<Resumption>,
    /// The home awaits a seal that is not yet under way.
    is_cut: bool,
}

#[derive(Default, PartialEq)]
enum Step {
    /// The home has yet to say what it has found.
    #[default]
    Unopened,
    Opened,
    /// The launcher's own files are being checked.
    Checking,
    /// So many file daemons have yet to cut their files back.
    RollingBack(usize),
    /// The observer is being shown old output.
    Reprinting,
    /// More of that is being read.
    Fetching,
    /// Modules may run.
    Idle,
    /// These hosts have yet to send the output that precedes a cut.
    Flushing(BTreeSet<usize>),
    Syncing,
}

impl Step {
    fn has_begun(&self) -> bool {
        matches!(self, Self::Idle | Self::Flushing(_) | Self::Syncing)
    }
}

impl Supervisor {
    pub(super) fn on_opened(&mut self, resumption: Option<Resumption>) {
        if self.checkpoints.step == Step::Unopened {
            (self.checkpoints.step, self.checkpoints.resumption) = (Step::Opened, resumption);
        }
    }

    /// Takes the next step once the hosts are ready, and says whether modules may start.
    pub(super) fn open_journal(&mut self) -> bool {
        let Checkpoints { step, resumption, .. } = &mut self.checkpoints;
        let request = match step {
            _ if self.layout.job.journal().is_none() => return true,
            _ if self.stop.is_some() => return false,
            Step::Opened => {
                *step = Step::Checking;
                Request::Begin(self.layout.job.clone().into(), resumption.clone())
            }
            Step::RollingBack(0) | Step::Reprinting if self.unshown == 0 => {
                *step = Step::Fetching;
                Request::Reprint
            }
            _ => return step.has_begun(),
        };
        self.actions.push(Action::Journal(request));
        false
    }

    pub(super) fn on_journal_news(&mut self, news: News) {
        let Some(path) = self.layout.job.journal() else { return };
        match news {
            News::Differs(how) => {
                self.fail(Verdict::Refused, JournalError::differs(path, how).to_string());
            }
            News::Damaged(file) => {
                self.fail(Verdict::Refused, JournalError::damaged(path, file).to_string());
            }
            News::Failed(error) => {
                let text = format!("cannot keep the journal {}: {error}", path.display());
                self.fail(Verdict::Broken, text);
            }
            _ if self.stop.is_some() => {}
            News::Begun => self.on_begun(&path.display().to_string()),
            News::Reprint(batch) if batch.is_empty() => self.take_up_modules(),
            News::Reprint(batch) => {
                self.checkpoints.step = Step::Reprinting;
                batch.into_iter().for_each(|(outlet, entry)| self.reprint(outlet, entry));
            }
            // What modules have left behind can still fail the run once they have all ended.
            News::Synced(_) if self.phase != Phase::Running => {}
            News::Synced(note) => {
                self.checkpoints.step = Step::Idle;
                self.order_home(journal::Order::Seal(note));
            }
        }
    }

    fn on_begun(&mut self, path: &str) {
        let Some(Resumption { modules, files, .. }) = self.checkpoints.resumption.clone() else {
            if !self.layout.roles.contains(&Role::Stateless) {
                self.show(Show::Notice(format!(
                    "started the journal {path}. Without --stateless, a resumed run computes \
                     everything again, unless the program calls sng_commit"
                )));
            }
            return self.take_up_modules();
        };
        self.show(Show::Notice(format!("resuming from the journal {path}")));
        let unended = (0..self.layout.roles.len()).zip(&modules).filter(|it| !it.1.has_ended);
        if let Some((process, past)) = unended.max_by_key(|it| it.1.replay_seconds) {
            self.tell_of_replay(process, past);
        }
        let is_fah = |&it: &usize| self.layout.daemons[it].kind == DaemonKind::Fah;
        let fahs = Vec::from_iter((0..self.layout.daemons.len()).filter(is_fah));
        self.checkpoints.step = Step::RollingBack(fahs.len());
        for fah in fahs {
            self.order_daemon(fah, control::Order::RollBack(files.clone()));
        }
    }

    pub(super) fn on_rolled_back(&mut self) {
        if let Step::RollingBack(due) = &mut self.checkpoints.step {
            *due = due.saturating_sub(1);
        }
    }

    /// Leaves out the modules that had ended, and takes the others for replacements.
    fn take_up_modules(&mut self) {
        self.checkpoints.step = Step::Idle;
        let pasts = self.checkpoints.resumption.take().map(|it| it.modules).unwrap_or_default();
        for (process, past) in (0..self.layout.roles.len()).zip(pasts) {
            if !past.has_ended {
                self.transcript.iter_mut().for_each(|it| it.restart(number(process), &past));
                continue;
            }
            self.finish_output(process);
            self.schedule.started(process);
            self.schedule.ended(process);
            self.ledger.ended(number(process), None, self.now);
            for fah in self.layout.daemons_of(process, |access| access == Access::File) {
                self.order_daemon(fah, control::Order::ModuleEnded(number(process)));
            }
        }
    }

    pub(super) fn on_cut(&mut self) {
        self.checkpoints.is_cut = true;
    }

    pub(super) fn on_flushed(&mut self, host: usize) {
        if let Step::Flushing(hosts) = &mut self.checkpoints.step {
            hosts.remove(&host);
        }
    }

    /// Takes a checkpoint that has been cut a step nearer to its seal.
    pub(super) fn advance_checkpoint(&mut self) {
        if self.phase != Phase::Running || self.stop.is_some() {
            return;
        }
        if self.checkpoints.step == Step::Idle && std::mem::take(&mut self.checkpoints.is_cut) {
            self.checkpoints.step = Step::Flushing(self.agents.keys().copied().collect());
            self.broadcast(|| Order::Flush);
        }
        if let Step::Flushing(hosts) = &self.checkpoints.step
            && !hosts.iter().any(|host| self.agents.contains_key(host))
        {
            self.checkpoints.step = Step::Syncing;
            self.actions.push(Action::Journal(Request::Sync));
        }
    }

    /// For the end of a run.
    pub(super) fn offer_to_resume(&mut self) {
        let has_failed = !matches!(self.verdict, Verdict::Completed | Verdict::Refused);
        if let Some(path) = self.layout.job.journal()
            && has_failed
            && self.checkpoints.step.has_begun()
        {
            let text = format!("the same command continues this run, from {}", path.display());
            self.show(Show::Notice(text));
        }
    }
}
