//! What a CSL file, a hosts file and a plan may hold. Past a limit, each is refused by name.

/// Bytes in a CSL file or a hosts file.
pub const FILE_BYTES: usize = 4 << 20;

/// Modules in a CSL file, and processes in a run once the slaves are copied.
pub const MODULES: usize = 65_536;

/// Objects in a CSL file: enough for two pipes to each module.
pub(crate) const OBJECTS: usize = 2 * MODULES;

/// Pairs of a module and an object that the arrows make, repeats included. One arrow between two
/// long lists makes many, so the size of the file does not bound them.
pub(crate) const CONNECTIONS: usize = 1 << 20;

/// Bytes in a logical name, a word of a synonym statement, a host's name or a login.
pub const NAME_BYTES: usize = 255;

/// Arguments of one module.
pub const ARGUMENTS: usize = 256;

/// Memory for the arguments of all modules, which a comma list hands on from one to the next.
pub(crate) const ARGUMENT_BYTES: usize = 64 << 20;

/// Hosts in an allocation.
pub const HOSTS: usize = 65_536;

/// Slots in a pool.
pub const SLOTS: usize = 1 << 20;

/// Warnings about one file. The rest are only counted.
pub const WARNINGS: usize = 20;
