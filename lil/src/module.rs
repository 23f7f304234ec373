//! Joining a run, and finding its objects by name.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::sync::OnceLock;

use sng_shm::page::{self, Page};
use sng_wire::frame::Op;
use sng_wire::journal::Death;
use sng_wire::ticket::{self, Access, Binding, Ticket};

use crate::checkpoint::Checkpoints;
use crate::daemon::{Daemon, Location};
use crate::error::{Error, Result};
use crate::file::{File, is_for_writing};
use crate::fork;
use crate::journal::Journal;
use crate::messages::say;
use crate::names::{Match, Names, first_binding};
use crate::pipe::{PipeReader, PipeWriter};
use crate::record::{self, Label};
use crate::space::Space;

/// This process, as a module of a run.
///
/// It opens objects by their names in the CSL file. Failing an exact name, a single one serves that
/// begins with the name asked for, or with which that begins. Such a match prints a line. It never
/// opens a file for writing, or gives the module one object under two names.
pub struct Module {
    ticket: Ticket,
    /// One for each of the ticket's bindings.
    objects: Vec<Object>,
    /// With no CSL file, those bindings under the names that this process has opened them by.
    opened: Vec<OnceLock<Binding>>,
    names: Names,
    journal: Option<&'static Journal>,
    checkpoints: fork::PerProcess<Checkpoints>,
    #[cfg(feature = "c-abi")]
    page: Option<&'static Page>,
}

/// An object that the module may open.
pub(crate) enum Object {
    Space(Space),
    PipeReader(PipeReader),
    PipeWriter(PipeWriter),
    File(Location),
}

impl Module {
    /// Joins the run that started this process. Later calls return the same module.
    ///
    /// A program started by hand joins a debug run when `CNF_MODULE` names one of its modules.
    pub fn join() -> Result<&'static Self> {
        static JOINED: OnceLock<Module> = OnceLock::new();
        if let Some(module) = JOINED.get() {
            return Ok(module);
        }
        let ticket = decode(&find_ticket()?)?;
        record::join(&ticket);
        crate::reprieve::grant();
        let page = std::env::var(page::VARIABLE).ok().and_then(|address| Page::open(&address));
        let page = page.map(|page| &*Box::leak(page.into()));
        let module = Self::new(Journal::new(&ticket), ticket, page)?;
        Ok(fork::get_or_init(&JOINED, || module))
    }

    /// Internal, for Synergy's own tests, which start their daemons themselves.
    #[doc(hidden)]
    pub fn with_ticket(ticket: Ticket) -> Result<Self> {
        Self::new(Journal::new(&ticket), ticket, None)
    }

    /// Internal: the module of this ticket, for calls that no journal is to have. They must be safe
    /// to repeat, or the module must be one that is never replaced.
    #[doc(hidden)]
    pub fn exempt(ticket: &[u8]) -> Result<Self> {
        let mut ticket = decode(ticket)?;
        if ticket.recovery.is_some_and(|it| it.is_durable) {
            return Err(Error::Invalid("a run that is kept on disk journals every call".into()));
        }
        ticket.objects.iter_mut().for_each(|it| it.branch = None);
        Self::new(None, ticket, None)
    }

    /// Internal: how the last attempt ended, while this thread's next call is one that it made.
    #[doc(hidden)]
    pub fn replayed_death(&self) -> Option<&Death> {
        self.ticket.predecessor.as_ref().filter(|_| self.journal.is_some_and(|it| !it.is_live()))
    }

    fn new(
        journal: Option<&'static Journal>,
        ticket: Ticket,
        page: Option<&'static Page>,
    ) -> Result<Self> {
        let daemons = Daemon::all(&ticket, journal);
        let object = |(index, binding): (usize, &Binding)| {
            let daemon = daemons.get(binding.daemon)?.clone();
            // A process that uses the store would not see what another has sent behind or read ahead.
            let has_windows = binding.access.is_pipe() && !daemon.may_share() && journal.is_none();
            let shared = page.filter(|_| has_windows).and_then(|page| {
                // Synonyms for one end share its words.
                let first = first_binding(&ticket.objects, index);
                page.pipe_end(
                    ticket.objects[..first].iter().filter(|it| it.access.is_pipe()).count(),
                )
            });
            let location = Location {
                daemon,
                object: binding.object,
                binding: index.try_into().ok()?,
                label: Label::new(index),
                branch: binding.branch,
            };
            Some(match binding.access {
                Access::Space => Object::Space(Space(location)),
                Access::PipeReader => Object::PipeReader(PipeReader::new(location, shared)),
                Access::PipeWriter => Object::PipeWriter(PipeWriter::new(location, shared)),
                Access::File => Object::File(location),
            })
        };
        let objects = ticket.objects.iter().enumerate().map(object).collect::<Option<_>>();
        let objects = objects.ok_or_else(|| Error::Join("the ticket lacks a daemon".into()))?;
        let spares = ticket.objects.iter().filter(|_| ticket.spare_spaces);
        let opened = spares.map(|_| OnceLock::new()).collect();
        let names = Names::new(&ticket.objects);
        Ok(Self {
            ticket,
            objects,
            opened,
            names,
            journal,
            checkpoints: fork::PerProcess::default(),
            #[cfg(feature = "c-abi")]
            page,
        })
    }

    /// The module's name, such as `worker3`.
    pub fn name(&self) -> &str {
        &self.ticket.name
    }

    /// Which copy of its slave this is, from 0 to P - 1, or more in one that has joined the run. It is
    /// 0 in any other module.
    pub fn rank(&self) -> usize {
        self.ticket.rank.unsigned_abs() as usize
    }

    /// The processor count P, which is the number of workers when the run has a slave.
    pub fn processors(&self) -> usize {
        self.ticket.processors.unsigned_abs() as usize
    }

    /// The module's `factor`.
    pub fn factor(&self) -> u32 {
        self.ticket.factor.unsigned_abs()
    }

    /// The module's `threshold`.
    pub fn threshold(&self) -> u64 {
        self.ticket.threshold.unsigned_abs().into()
    }

    /// The module's arguments from the CSL file, in written order. What is not UTF-8 in them
    /// is replaced by U+FFFD.
    pub fn args(&self) -> &[String] {
        &self.ticket.args
    }

    /// The same, byte for byte.
    pub fn arg_bytes(&self) -> Vec<&[u8]> {
        self.ticket.exact_args()
    }

    /// Opens a tuple space.
    pub fn space(&self, name: &str) -> Result<Space> {
        match self.find(name, || false)? {
            (_, Object::Space(space)) => space.connect().map(|()| space.clone()),
            (binding, _) => Err(wrong_kind(binding, Access::Space)),
        }
    }

    /// Opens the reading end of a pipe.
    pub fn pipe_reader(&self, name: &str) -> Result<PipeReader> {
        match self.find(name, || false)? {
            (_, Object::PipeReader(reader)) => reader.connect().map(|()| reader.clone()),
            (binding, _) => Err(wrong_kind(binding, Access::PipeReader)),
        }
    }

    /// Opens the writing end of a pipe.
    pub fn pipe_writer(&self, name: &str) -> Result<PipeWriter> {
        match self.find(name, || false)? {
            (_, Object::PipeWriter(writer)) => writer.connect().map(|()| writer.clone()),
            (binding, _) => Err(wrong_kind(binding, Access::PipeWriter)),
        }
    }

    /// Opens a file object. `mode` is as for C's `fopen`, such as `"r"`, `"w"` or `"a+"`.
    pub fn file(&self, name: &str, mode: &str) -> Result<File> {
        match self.find(name, || is_for_writing(mode.as_bytes()))? {
            (_, Object::File(location)) => self.open_file(location, mode.as_bytes()),
            (binding, _) => Err(wrong_kind(binding, Access::File)),
        }
    }

    /// Present in a run that recovers.
    pub(crate) fn journal(&self) -> Option<&'static Journal> {
        self.journal
    }

    /// Returns the state of the module's last [`commit`](Self::commit), or `None` in a first life.
    ///
    /// Call it once. A replacement repeats the calls before this one, and goes on with those that
    /// followed the last commit. If a [`File`] is open, use [`Module::restore_with`].
    pub fn restore(&self) -> Result<Option<Vec<u8>>> {
        self.restore_with(&mut [])
    }

    /// Like [`Module::restore`], and moves the files to where they were at the commit.
    ///
    /// It fails unless it is given every file that is open, in any order.
    pub fn restore_with(&self, files: &mut [&mut File]) -> Result<Option<Vec<u8>>> {
        Ok(self.checkpoints().restore(self.journal(), files)?.map(|saved| saved.state))
    }

    /// Saves the state that [`Module::restore`] will give a replacement, unless the run does not recover.
    ///
    /// It fails without an earlier restore, if the state is empty, or while several threads make
    /// calls. If a [`File`] is open, use [`Module::commit_with`].
    pub fn commit(&self, state: &[u8]) -> Result<()> {
        self.commit_with(state, &mut [])
    }

    /// Like [`Module::commit`], and flushes the files and saves their positions.
    ///
    /// It fails unless it is given every file that is open. Each must have been open at the restore,
    /// and none that was open for writing then may have been closed.
    pub fn commit_with(&self, state: &[u8], files: &mut [&mut File]) -> Result<()> {
        self.checkpoints().commit(self.journal(), state, &[], files)
    }

    pub(crate) fn checkpoints(&self) -> &Checkpoints {
        self.checkpoints.get()
    }

    pub(crate) fn open_file(&self, location: &Location, mode: &[u8]) -> Result<File> {
        File::open(location, self.name(), mode, &self.checkpoints().census)
    }

    #[cfg(feature = "c-abi")]
    pub(crate) fn trace_level(&self) -> u8 {
        self.ticket.debug
    }

    #[cfg(feature = "c-abi")]
    pub(crate) fn page(&self) -> Option<&'static Page> {
        self.page
    }

    /// `writes` is asked only about a file.
    pub(crate) fn find(
        &self,
        name: &str,
        writes: impl FnOnce() -> bool,
    ) -> Result<(&Binding, &Object)> {
        if self.ticket.spare_spaces
            && let Some(Object::Space(any)) = self.objects.first()
        {
            return self.find_spare(any, name);
        }
        let Match { index, is_news } = self.names.resolve(&self.ticket.objects, name, writes)?;
        let binding = &self.ticket.objects[index];
        if is_news {
            let object = &binding.name;
            say(
                Some(self.name()),
                format_args!("no object is named {name:?}, so it opens {object:?}"),
            );
        }
        Ok((binding, &self.objects[index]))
    }

    /// Their home says which spare space has the name, so that all modules agree.
    fn find_spare(&self, any: &Space, name: &str) -> Result<(&Binding, &Object)> {
        let bindings = &self.ticket.objects;
        let known = self.opened.iter().position(|it| it.get().is_some_and(|it| it.name == name));
        let at = match known {
            Some(at) => at,
            None => {
                let number = any.ask_daemon(Op::Name, name.as_bytes())?;
                let at = bindings.iter().position(|it| u64::from(it.object) == number);
                at.ok_or_else(Error::bad_reply)?
            }
        };
        let named = || Binding { name: name.into(), ..bindings[at].clone() };
        Ok((fork::get_or_init(&self.opened[at], named), &self.objects[at]))
    }
}

fn decode(ticket: &[u8]) -> Result<Ticket> {
    Ticket::decode(ticket).map_err(|error| Error::Join(error.to_string()))
}

fn find_ticket() -> Result<Vec<u8>> {
    if let Some(text) = std::env::var_os(ticket::VARIABLE) {
        return Ok(text.into_vec());
    }
    let mut file: OsString = std::env::var_os("CNF_MODULE").ok_or(Error::NoRun)?;
    file.push(".ini");
    std::fs::read(&file).map_err(|error| {
        let file = Path::new(&file).display();
        Error::Join(format!("{file}: {error}; `sng prun APP debug` writes that file"))
    })
}

pub(crate) fn wrong_kind(binding: &Binding, wanted: Access) -> Error {
    let describe = |access| match access {
        Access::Space => "a tuple space",
        Access::PipeReader => "the reading end of a pipe",
        Access::PipeWriter => "the writing end of a pipe",
        Access::File => "a file",
    };
    Error::WrongKind {
        name: binding.name.clone(),
        found: describe(binding.access),
        wanted: describe(wanted),
    }
}
