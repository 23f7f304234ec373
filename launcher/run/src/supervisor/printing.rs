//! Passing on the output of modules and daemons, as fast as the observer takes it.

use std::io::{self, ErrorKind};

use sng_agent::limits::OUTPUT_WINDOW;
use sng_agent::protocol::{Order, Source, Stream, output_cost};

use super::{Action, Show, Supervisor};
use crate::Verdict;
use crate::journal::Request;
use crate::layout::number;
use crate::output::{Entry, Outlet};

/// The host that is owed credit for a piece of output, and the length that it sent.
pub type Debt = Option<(usize, usize)>;

impl Supervisor {
    pub(super) fn on_output(
        &mut self,
        host: usize,
        source: Source,
        stream: Stream,
        bytes: Vec<u8>,
    ) {
        let debt = Some((host, bytes.len()));
        match (source, &mut self.transcript) {
            (Source::Daemon(identity), _) => {
                let Some(daemon) = self.layout.daemons.get(identity as usize) else { return };
                self.show_output(daemon.kind.name().into(), stream, bytes, debt);
            }
            (Source::Module(module), _)
                if module as usize >= self.layout.job.plan.processes.len() => {}
            (Source::Module(module), None) => self.print((module, stream), bytes, debt),
            (Source::Module(module), Some(transcript)) => {
                let entries = transcript.hear((module, stream), &bytes);
                let lines = transcript.lines((module, stream), &entries);
                self.keep((module, stream), entries);
                self.print((module, stream), lines, debt);
            }
        }
    }

    /// Shows a module's unfinished line.
    pub(super) fn on_pause(&mut self, outlet: Outlet) {
        let bytes = self.transcript.as_mut().map(|it| it.take_unfinished(outlet));
        self.print(outlet, bytes.unwrap_or_default(), None);
    }

    /// Shows what was held back of a process that has no more to say.
    pub(super) fn finish_output(&mut self, process: usize) {
        for outlet in [Stream::Out, Stream::Err].map(|stream| (number(process), stream)) {
            let Some(transcript) = &mut self.transcript else { return };
            let entries = Vec::from_iter(transcript.finish(outlet));
            let bytes = [transcript.lines(outlet, &entries), transcript.take_unfinished(outlet)];
            self.keep(outlet, entries);
            self.print(outlet, bytes.concat(), None);
        }
    }

    /// Shows what an earlier run has kept.
    pub(super) fn reprint(&mut self, outlet: Outlet, entry: Entry) {
        let Some(transcript) = &mut self.transcript else { return };
        transcript.recall(outlet, &entry);
        let lines = transcript.lines(outlet, &[entry]);
        self.print(outlet, lines, None);
    }

    fn keep(&mut self, outlet: Outlet, entries: Vec<Entry>) {
        if self.layout.job.journal().is_some() {
            let requests = entries.into_iter().map(|entry| Request::Keep(outlet, entry));
            self.actions.extend(requests.map(Action::Journal));
        }
    }

    fn print(&mut self, (module, stream): Outlet, bytes: Vec<u8>, debt: Debt) {
        let process = self.layout.job.plan.processes.get(module as usize);
        let Some(process) = process.filter(|_| !bytes.is_empty()) else { return self.repay(debt) };
        if process.stdin {
            self.prompting = !bytes.ends_with(b"\n");
        }
        self.show_output(process.name.clone(), stream, bytes, debt);
    }

    fn show_output(&mut self, source: String, stream: Stream, bytes: Vec<u8>, debt: Debt) {
        self.unshown += 1;
        self.show(Show::Output { debt, source, stream, bytes });
    }

    pub(super) fn on_shown(&mut self, debt: Debt, result: io::Result<()>) {
        self.unshown = self.unshown.saturating_sub(1);
        self.repay(debt);
        if let Err(error) = result
            && !std::mem::replace(&mut self.output_lost, true)
        {
            match error.kind() {
                ErrorKind::BrokenPipe => self.stop(Verdict::OutputClosed),
                _ => self.fail(Verdict::Broken, format!("cannot write the output: {error}")),
            }
        }
    }

    fn repay(&mut self, debt: Debt) {
        let Some((host, length)) = debt else { return };
        let Some(agent) = self.agents.get_mut(&host) else { return };
        agent.owed += output_cost(length);
        if agent.owed >= OUTPUT_WINDOW / 4 {
            let credit = Order::Credit(std::mem::take(&mut agent.owed));
            self.send(host, credit);
        }
    }
}
