//! Passing on the output of modules and daemons, as fast as the observer takes it.

use std::collections::HashMap;
use std::io::{self, ErrorKind};

use sng_agent::limits::OUTPUT_WINDOW;
use sng_agent::protocol::{Order, Source, Stream, output_cost};
use sng_wire::journal::Past;

use super::context::Context;
use super::messages::{Action, Debt, Show};
use crate::Verdict;
use crate::journal::Request;
use crate::layout::{Layout, number};
use crate::output::{Entry, Outlet, Transcript};

#[derive(Default)]
pub struct Printer {
    /// Only in a run that recovers.
    transcript: Option<Transcript>,
    /// For each host, the cost of output that has been shown, and not yet credited.
    owed: HashMap<usize, usize>,
    /// Pieces of output that the observer has yet to deal with. Any of them can fail the run.
    unshown: usize,
    has_failed: bool,
    /// The module that takes input has left a line unfinished, so it probably awaits the user.
    pub is_prompting: bool,
}

impl Printer {
    pub fn new(layout: &Layout) -> Self {
        Self { transcript: layout.tag().map(Transcript::new), ..Self::default() }
    }

    pub fn is_all_shown(&self) -> bool {
        self.unshown == 0
    }

    pub fn on_output(
        &mut self,
        cx: &mut Context,
        host: usize,
        (source, stream): (Source, Stream),
        bytes: Vec<u8>,
    ) {
        let debt = Some((host, bytes.len()));
        match (source, &mut self.transcript) {
            (Source::Daemon(identity), _) => {
                let Some(daemon) = cx.layout.daemons.get(identity as usize) else { return };
                self.show(cx, daemon.kind.name().into(), stream, bytes, debt);
            }
            (Source::Module(module), _) if module as usize >= cx.plan().processes.len() => {}
            (Source::Module(module), None) => self.print(cx, (module, stream), bytes, debt),
            (Source::Module(module), Some(transcript)) => {
                let entries = transcript.hear((module, stream), &bytes);
                let lines = transcript.lines((module, stream), &entries);
                keep(cx, (module, stream), entries);
                self.print(cx, (module, stream), lines, debt);
            }
        }
    }

    /// Shows a module's unfinished line.
    pub fn on_pause(&mut self, cx: &mut Context, outlet: Outlet) {
        let bytes = self.transcript.as_mut().map(|it| it.take_unfinished(outlet));
        self.print(cx, outlet, bytes.unwrap_or_default(), None);
    }

    /// Shows what was held back of a process that has no more to say.
    pub fn finish(&mut self, cx: &mut Context, process: usize) {
        for outlet in [Stream::Out, Stream::Err].map(|stream| (number(process), stream)) {
            let Some(transcript) = &mut self.transcript else { return };
            let entries = Vec::from_iter(transcript.finish(outlet));
            let bytes = [transcript.lines(outlet, &entries), transcript.take_unfinished(outlet)];
            keep(cx, outlet, entries);
            self.print(cx, outlet, bytes.concat(), None);
        }
    }

    /// What follows from this process is from a replacement.
    pub fn restart(&mut self, process: usize, past: &Past) {
        self.transcript.iter_mut().for_each(|it| it.restart(number(process), past));
    }

    /// Shows what an earlier run has kept.
    pub fn reprint(&mut self, cx: &mut Context, batch: Vec<(Outlet, Entry)>) {
        for (outlet, entry) in batch {
            let Some(transcript) = &mut self.transcript else { return };
            transcript.recall(outlet, &entry);
            let lines = transcript.lines(outlet, &[entry]);
            self.print(cx, outlet, lines, None);
        }
    }

    pub fn on_shown(&mut self, cx: &mut Context, debt: Debt, result: io::Result<()>) {
        self.unshown = self.unshown.saturating_sub(1);
        self.repay(cx, debt);
        if let Err(error) = result
            && !std::mem::replace(&mut self.has_failed, true)
        {
            match error.kind() {
                ErrorKind::BrokenPipe => cx.failures.raise(Verdict::OutputClosed),
                _ => cx.fail(Verdict::Broken, format!("cannot write the output: {error}")),
            }
        }
    }

    fn print(&mut self, cx: &mut Context, (module, stream): Outlet, bytes: Vec<u8>, debt: Debt) {
        let process = cx.plan().processes.get(module as usize).filter(|_| !bytes.is_empty());
        let Some(process) = process else { return self.repay(cx, debt) };
        if process.stdin {
            self.is_prompting = !bytes.ends_with(b"\n");
        }
        self.show(cx, process.name.clone(), stream, bytes, debt);
    }

    fn show(
        &mut self,
        cx: &mut Context,
        source: String,
        stream: Stream,
        bytes: Vec<u8>,
        debt: Debt,
    ) {
        self.unshown += 1;
        cx.show(Show::Output { debt, source, stream, bytes });
    }

    fn repay(&mut self, cx: &mut Context, debt: Debt) {
        let Some((host, length)) = debt else { return };
        let owed = self.owed.entry(host).or_default();
        *owed += output_cost(length);
        if *owed >= OUTPUT_WINDOW / 4 {
            cx.send(host, Order::Credit(std::mem::take(owed)));
        }
    }
}

fn keep(cx: &mut Context, outlet: Outlet, entries: Vec<Entry>) {
    if cx.layout.job.journal().is_some() {
        let requests = entries.into_iter().map(|entry| Request::Keep(outlet, entry));
        cx.actions.extend(requests.map(Action::Journal));
    }
}
