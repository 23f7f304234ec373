//! `--journal`: going on from the home's checkpoint, and sealing the next ones.

use std::collections::BTreeSet;

use sng_agent::protocol::{DaemonKind, Order};
use sng_wire::control;
use sng_wire::journal::{self, Past, Resumption, Role};

use super::context::{Context, Phase};
use super::messages::Action;
use super::recovery::tell_of_replay;
use crate::journal::{News, Request};
use crate::output::{Entry, Outlet};
use crate::{JournalError, Verdict};

/// What the run takes over from the one that it resumes.
pub enum Inherited {
    /// First, how many processes it had, with those that had joined it.
    Processes(usize),
    /// Some of its output, to be shown again.
    Output(Vec<(Outlet, Entry)>),
    /// Last, how far each process had come.
    Pasts(Vec<Past>),
}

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

impl Checkpoints {
    pub fn on_opened(&mut self, resumption: Option<Resumption>) {
        if self.step == Step::Unopened {
            (self.step, self.resumption) = (Step::Opened, resumption);
        }
    }

    /// Takes the next step once the hosts are ready, and says whether modules may start.
    pub fn open(&mut self, cx: &mut Context, is_all_shown: bool) -> bool {
        let request = match self.step {
            _ if cx.layout.job.journal().is_none() => return true,
            Step::Opened => {
                self.step = Step::Checking;
                Request::Begin(cx.layout.job.clone().into(), self.resumption.clone())
            }
            Step::RollingBack(0) | Step::Reprinting if is_all_shown => {
                self.step = Step::Fetching;
                Request::Reprint
            }
            _ => return self.step.has_begun(),
        };
        cx.actions.push(Action::Journal(request));
        false
    }

    pub fn on_news(&mut self, cx: &mut Context, news: News) -> Option<Inherited> {
        let path = cx.layout.job.journal()?;
        match news {
            News::Differs(how) => {
                cx.fail(Verdict::Refused, JournalError::differs(path, how).to_string());
            }
            News::Damaged(file) => {
                cx.fail(Verdict::Refused, JournalError::damaged(path, file).to_string());
            }
            News::Failed(error) => {
                let text = format!("cannot keep the journal {}: {error}", path.display());
                cx.fail(Verdict::Broken, text);
            }
            _ if cx.is_stopping() => {}
            News::Begun => {
                self.on_begun(&path.display().to_string(), cx);
                return self.resumption.as_ref().map(|it| Inherited::Processes(it.modules.len()));
            }
            News::Reprint(batch) if batch.is_empty() => {
                self.step = Step::Idle;
                return self.resumption.take().map(|it| Inherited::Pasts(it.modules));
            }
            News::Reprint(batch) => {
                self.step = Step::Reprinting;
                return Some(Inherited::Output(batch));
            }
            // What modules have left behind can still fail the run once they have all ended.
            News::Synced(_) if cx.phase != Phase::Running => {}
            News::Synced(note) => {
                self.step = Step::Idle;
                cx.order_home(journal::Order::Seal(note));
            }
        }
        None
    }

    fn on_begun(&mut self, path: &str, cx: &mut Context) {
        let Some(Resumption { modules, files, .. }) = &self.resumption else {
            if !cx.layout.roles.contains(&Role::Stateless) {
                cx.notice(format!(
                    "started the journal {path}. Without --stateless, a resumed run computes \
                     everything again, unless the program calls sng_commit"
                ));
            }
            self.step = Step::Idle;
            return;
        };
        cx.notice(format!("resuming from the journal {path}"));
        let unended = (0..cx.layout.roles.len()).zip(modules).filter(|it| !it.1.has_ended);
        if let Some((process, past)) = unended.max_by_key(|it| it.1.replay_seconds) {
            tell_of_replay(cx, process, past);
        }
        let is_fah = |&it: &usize| cx.layout.daemons[it].kind == DaemonKind::Fah;
        let fahs = Vec::from_iter((0..cx.layout.daemons.len()).filter(is_fah));
        self.step = Step::RollingBack(fahs.len());
        for fah in fahs {
            cx.order_daemon(fah, control::Order::RollBack(files.clone()));
        }
    }

    pub fn on_rolled_back(&mut self) {
        if let Step::RollingBack(due) = &mut self.step {
            *due = due.saturating_sub(1);
        }
    }

    pub fn on_cut(&mut self) {
        self.is_cut = true;
    }

    /// A host has sent all that was asked for, or all that it ever will.
    pub fn on_flushed(&mut self, host: usize) {
        if let Step::Flushing(hosts) = &mut self.step {
            hosts.remove(&host);
        }
    }

    /// Takes a checkpoint that has been cut a step nearer to its seal.
    pub fn advance(&mut self, cx: &mut Context) {
        if !cx.is_running() {
            return;
        }
        if self.step == Step::Idle && std::mem::take(&mut self.is_cut) {
            self.step = Step::Flushing(cx.hosts.open().into_iter().collect());
            cx.broadcast(|| Order::Flush);
        }
        if matches!(&self.step, Step::Flushing(hosts) if hosts.is_empty()) {
            self.step = Step::Syncing;
            cx.actions.push(Action::Journal(Request::Sync));
        }
    }

    pub fn closing_notice(&self, cx: &Context) -> Option<String> {
        let has_failed = !matches!(cx.failures.verdict(), Verdict::Completed | Verdict::Refused);
        let path = cx.layout.job.journal().filter(|_| has_failed && self.step.has_begun())?;
        Some(format!("the same command continues this run, from {}", path.display()))
    }
}
