//! The thread that works on a journal's files, so that the supervisor waits for no disk.

use std::fs::File;
use std::io;
use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, JoinHandle};

use nix::sys::signal::{SigSet, Signal};
use sng_wire::journal::Resumption;

use super::directory::{INPUT, OUTPUT, Stage};
use super::note::Note;
use super::opened::Journal;
use super::printed::{Printed, Reprint};
use crate::limits::JOURNAL_QUEUE;
use crate::output::{Entry, Outlet};
use crate::tally::{Extent, Tally};
use crate::{Job, input};

#[derive(Debug)]
pub enum Request {
    /// Checks the files against the home's checkpoint, if it has one. Asks for [`News::Begun`].
    Begin(Box<Job>, Option<Resumption>),
    /// Asks for [`News::Reprint`].
    Reprint,
    Keep(Outlet, Entry),
    /// Asks for [`News::Synced`].
    Sync,
}

#[derive(Debug)]
pub enum News {
    Begun,
    /// The next of the output that no module will print again. Nothing means its end.
    Reprint(Vec<(Outlet, Entry)>),
    /// All that was kept is on disk, as this note for the checkpoint says.
    Synced(String),
    /// This is not the journal's run, as the text says.
    Differs(String),
    /// The file of this name is not what the checkpoint says.
    Damaged(&'static str),
    /// Nothing more is kept.
    Failed(io::Error),
}

pub struct Keeper {
    requests: SyncSender<Request>,
    thread: JoinHandle<Writer>,
}

impl Keeper {
    pub fn start(
        journal: Journal,
        input: input::Shared,
        tell: impl Fn(News) + Send + 'static,
    ) -> io::Result<Self> {
        let (requests, queue) = mpsc::sync_channel(JOURNAL_QUEUE);
        let thread = thread::Builder::new().spawn(move || {
            // A write past `ulimit -f` then fails like any other.
            let _ = SigSet::from(Signal::SIGXFSZ).thread_block();
            let mut writer = Writer { journal, input, files: None };
            for request in queue {
                let news = writer.serve(request).unwrap_or_else(|error| {
                    writer.files = None;
                    Some(News::Failed(error))
                });
                news.into_iter().for_each(&tell);
            }
            writer
        })?;
        Ok(Self { requests, thread })
    }

    pub fn ask(&self, request: Request) {
        let _ = self.requests.send(request);
    }

    /// Notes that the run has done its work and shown its output.
    pub fn finish(self) -> io::Result<()> {
        drop(self.requests);
        let Writer { journal: Journal { mut directory, identity, .. }, input, files } =
            self.thread.join().map_err(|_| io::Error::other("its thread panicked"))?;
        let note = files.ok_or(io::Error::other("its output is not whole"))?.sync(&input)?;
        directory.advance(Stage::Finished(identity, note))?;
        directory.remove_bulk();
        Ok(())
    }
}

struct Files {
    printed: Printed,
    reprint: Reprint,
    input: File,
    input_synced: Extent,
}

impl Files {
    fn sync(&mut self, input: &input::Shared) -> io::Result<Note> {
        let (input, input_has_ended) = input.kept();
        if std::mem::replace(&mut self.input_synced, input.clone()) != input {
            self.input.sync_data()?;
        }
        Ok(Note { output: self.printed.sync()?, input, input_has_ended })
    }
}

struct Writer {
    journal: Journal,
    input: input::Shared,
    files: Option<Files>,
}

impl Writer {
    fn serve(&mut self, request: Request) -> io::Result<Option<News>> {
        Ok(Some(match (request, &mut self.files) {
            (Request::Begin(job, resumption), _) => self.begin(&job, resumption)?,
            (_, None) => return Ok(None),
            (Request::Reprint, Some(files)) => News::Reprint(files.reprint.next_batch()?),
            (Request::Keep(outlet, entry), Some(files)) => {
                return files.printed.keep(outlet, &entry).map(|()| None);
            }
            (Request::Sync, Some(files)) => {
                News::Synced(serde_json::to_string(&files.sync(&self.input)?)?)
            }
        }))
    }

    fn begin(&mut self, job: &Job, resumption: Option<Resumption>) -> io::Result<News> {
        self.journal.identity.refresh(job);
        if let Some(how) = self.journal.difference() {
            return Ok(News::Differs(how));
        }
        let Journal { directory, identity, is_input_typed } = &mut self.journal;
        let is_new = matches!(directory.stage, Stage::New);
        let nothing = || Tally::default().extent();
        let note = match resumption.as_ref().map(|it| serde_json::from_str(&it.note)) {
            None => Note { output: nothing(), input: nothing(), input_has_ended: false },
            Some(Ok(note)) if !is_new => note,
            Some(_) => return Ok(News::Damaged(if is_new { "run" } else { "state" })),
        };
        let (output, input) = (directory.file(OUTPUT)?, directory.file(INPUT)?);
        let Some(shown) = Tally::verify(&output, &note.output)? else {
            return Ok(News::Damaged(OUTPUT));
        };
        let Some(read) = Tally::verify(&input, &note.input)? else {
            return Ok(News::Damaged(INPUT));
        };
        if !*is_input_typed && !self.input.begins_with(&note.input)? {
            return Ok(News::Differs(input::DIFFERS.into()));
        }
        input.set_len(read.length())?;
        self.input.keep_in(input.try_clone()?, read, note.input_has_ended, !*is_input_typed);
        let mut printed = Printed::new(output, shown)?;
        let pasts = resumption.map(|it| it.modules).unwrap_or_default();
        let reprint = printed.resume(directory.file(OUTPUT)?, &pasts)?;
        if is_new {
            directory.advance(Stage::Begun(identity.clone()))?;
        }
        self.files = Some(Files { printed, reprint, input, input_synced: note.input });
        Ok(News::Begun)
    }
}
