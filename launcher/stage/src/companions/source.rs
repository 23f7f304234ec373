//! What one file's text says that it loads.

use std::path::PathBuf;

/// Something to look for, from some folder.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    /// A path that counts if it leads to a program, a library or a script.
    Code(PathBuf),
    /// A file that a shell reads commands from, whatever it is called.
    Sourced(PathBuf),
    /// A Python module, with a `/` for each dot.
    Module(PathBuf),
    /// A folder that Python may search for modules.
    Root(PathBuf),
}

#[derive(Debug, Default, PartialEq)]
pub struct Needs {
    /// From the file's own folder.
    pub beside: Vec<Need>,
    /// From the working directory.
    pub in_directory: Vec<Need>,
    /// Python modules that may be in any root, with a `/` for each dot.
    pub imports: Vec<PathBuf>,
    /// Whether it imports modules by names that it computes.
    pub computes_imports: bool,
    /// A command of its that would take an overlay's links for the files.
    pub file_command: Option<&'static str>,
}
