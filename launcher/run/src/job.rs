//! What to run, and how.

use std::ffi::OsString;
use std::io;
use std::path::{self, Path, PathBuf};

use sng_plan::Plan;
use sng_wire::control::Io;

/// A plan and its settings. All paths are absolute.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Job {
    /// The processes and objects.
    pub plan: Plan,
    /// Where programs are looked for first: beside the CSL file.
    pub program_directory: PathBuf,
    /// Where file objects are, unless the CSL file says otherwise.
    pub file_directory: PathBuf,
    /// Where modules start.
    pub working_directory: PathBuf,
    /// Variables that modules get on top of this process's.
    pub environment: Vec<(OsString, OsString)>,
    /// How modules reach the daemons.
    pub transport: Transport,
    /// The most bytes that a daemon may hold. `None` is half of what its host or cgroup allows.
    pub memory_limit: Option<u64>,
    /// The I/O driver that daemons must use. `None` prefers io_uring and falls back.
    pub io: Option<Io>,
    /// The `sng` that serves as agent and daemons.
    pub sng: PathBuf,
}

/// How modules reach a daemon on their own host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Transport {
    /// The fastest way.
    #[default]
    Auto,
    /// As if it were on another host.
    Tcp,
}

impl Job {
    /// A job with the defaults of `sng prun`, for a plan made from the file `csl`.
    pub fn new(plan: Plan, csl: &Path) -> io::Result<Self> {
        let here = std::env::current_dir()?;
        Ok(Self {
            plan,
            program_directory: path::absolute(csl)?.parent().unwrap_or(&here).into(),
            file_directory: here.clone(),
            working_directory: here,
            environment: Vec::new(),
            transport: Transport::Auto,
            memory_limit: None,
            io: Io::from_environment().map_err(io::Error::other)?,
            sng: std::env::current_exe()?,
        })
    }
}

/// Reads an amount of memory such as `512M` or `1.5GiB`. Units are powers of 1,024.
pub fn parse_size(text: &str) -> Result<u64, String> {
    let size = parse_size::Config::new().with_binary().parse_size(text.trim());
    size.ok().filter(|&size| size > 0).ok_or_else(|| "expected a size such as 512M or 8G".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_as_people_type_them() {
        for text in ["1572864", "1536k", "1.5M", "1.5 MB", "1.5mib"] {
            assert_eq!(parse_size(text), Ok(3 << 19), "{text}");
        }
        for text in ["", "0", "-1G", "lots", "99999999999T"] {
            assert!(parse_size(text).is_err(), "{text}");
        }
    }
}
