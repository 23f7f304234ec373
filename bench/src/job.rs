//! One run of the probes: its modules and objects.

use std::path::PathBuf;

use crate::probe::{CONTROL, DATA, FILE, pipe_names};
use crate::results::Driver;

/// A run of module 0 on the home, and then one module on each of the clients' hosts in order.
///
/// Every module is `sng`, running [`probe`](crate::probe()). Every object lives on the home.
#[derive(Clone, Debug)]
pub struct Job {
    /// How many of the clients' hosts take part, from the first on.
    pub hosts: usize,
    /// The objects by name.
    pub objects: Vec<(String, Shared)>,
    /// The driver that the daemons must use.
    pub driver: Option<Driver>,
    /// Whether modules use a link even to reach their own host.
    pub over_loopback: bool,
    /// Whether links are encrypted, as a run's are by default.
    pub encrypts: bool,
    /// The standard input of the home's module.
    pub input: Vec<u8>,
}

/// An object of a [`Job`].
#[derive(Clone, Debug)]
pub enum Shared {
    /// A space that every module may open.
    Space,
    /// A pipe between two modules.
    Pipe {
        /// The one that writes.
        writer: usize,
        /// The one that reads.
        reader: usize,
    },
    /// A file that every module may open.
    File(PathBuf),
}

/// The objects for so many clients that use pipes.
pub(crate) fn objects(hosts: usize, piped: usize, file: Option<PathBuf>) -> Vec<(String, Shared)> {
    let mut objects = vec![(CONTROL.into(), Shared::Space), (DATA.into(), Shared::Space)];
    objects.extend(file.map(|path| (FILE.into(), Shared::File(path))));
    for client in 0..piped {
        let (module, [up, down]) = (1 + client % hosts, pipe_names(client));
        objects.push((up, Shared::Pipe { writer: module, reader: 0 }));
        objects.push((down, Shared::Pipe { writer: 0, reader: module }));
    }
    objects
}
