//! What a CSL file says, before any host is chosen.

use std::ffi::{OsStr, OsString};

use crate::Diagnostic;

/// The modules and objects of one CSL file, each in order of first mention.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Application {
    /// The file's name, less its directory and `.csl`.
    pub name: String,
    /// At least one.
    pub modules: Vec<Module>,
    /// The spaces, pipes and files.
    pub objects: Vec<Object>,
    /// Lines for the user, each of which starts with its place in the file.
    pub warnings: Vec<Diagnostic>,
}

/// A program and its connections.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Module {
    /// The logical name.
    pub name: String,
    /// The physical name: the program's file.
    pub program: OsString,
    /// Its `exec_loc`.
    pub location: Option<Location>,
    /// Whether it runs as P copies.
    pub slave: bool,
    /// Whether it is declared to keep nothing from one task to the next.
    pub stateless: bool,
    /// What `cnf_getf` returns.
    pub factor: i32,
    /// Whether it has no factor of its own, and so takes the file's first.
    pub inherits_factor: bool,
    /// What `cnf_gett` returns.
    pub threshold: i32,
    /// The trace level, from 0 to 3.
    pub debug: u8,
    /// The arguments, in written order.
    pub args: Vec<OsString>,
    /// What it may open. No two have the same name.
    pub bindings: Vec<Binding>,
    /// The objects whose arrows point at it.
    pub reads: Vec<usize>,
    /// The objects that its arrows point at.
    pub writes: Vec<usize>,
}

impl Module {
    /// The program's directory, unless it is in the usual place. A relative one starts at home.
    pub fn directory(&self) -> Option<&OsStr> {
        let directory = self.location.as_ref()?.directory.as_os_str();
        (directory != "/" && !directory.is_empty()).then_some(directory)
    }
}

/// An `exec_loc`, as written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// An address, a name or a short name.
    pub host: String,
    /// A directory on that host.
    pub directory: OsString,
}

/// An object under the name that one module knows it by.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Binding {
    /// What the module passes to `cnf_open`.
    pub name: String,
    /// An index into the objects of the application, and of its plan.
    pub object: usize,
    /// What the module gets.
    pub access: Access,
}

/// The kind of an object, as one module sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// A tuple space.
    Space,
    /// The reading end of a pipe.
    PipeReader,
    /// The writing end of a pipe.
    PipeWriter,
    /// A file.
    File,
}

/// A space, a pipe or a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Object {
    /// The logical name.
    pub name: String,
    /// Its `type`.
    pub kind: Kind,
    /// The physical name, which only a file uses.
    pub physical: OsString,
    /// Its `exec_loc`.
    pub location: Option<Location>,
    /// The modules whose arrows point at it. A pipe has exactly one.
    pub writers: Vec<usize>,
    /// The modules that its arrows point at. A pipe has exactly one.
    pub readers: Vec<usize>,
}

/// The type of an object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    /// `type = ts`.
    Space,
    /// `type = pipe`.
    Pipe,
    /// `type = seq`, or none.
    #[default]
    File,
}
