//! Reading a process's files in `/proc`, whose names and paths may hold any bytes.

use std::io::Read;

use nix::unistd::Pid;
use procfs::process::{Process, Stat};
use procfs::{FromRead, ProcResult};

/// A file that `procfs` would refuse whole, for one byte that is not UTF-8.
pub struct Lossy<T>(pub T);

impl<T: FromRead> FromRead for Lossy<T> {
    fn from_read<R: Read>(mut file: R) -> ProcResult<Self> {
        let mut bytes = Vec::with_capacity(4096);
        file.read_to_end(&mut bytes)?;
        T::from_read(String::from_utf8_lossy(&bytes).as_bytes()).map(Self)
    }
}

/// A file for which `procfs` has no type, or none that takes any bytes.
pub struct Text(pub String);

impl FromRead for Text {
    fn from_read<R: Read>(mut file: R) -> ProcResult<Self> {
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        Ok(Self(String::from_utf8_lossy(&bytes).into()))
    }
}

pub fn process(pid: Pid) -> Option<Process> {
    Process::new(pid.as_raw()).ok()
}

pub fn stat(pid: Pid) -> Option<Stat> {
    process(pid)?.stat().ok()
}

#[cfg(test)]
mod tests {
    use nix::sys::prctl;
    use nix::unistd::{getpid, getppid, gettid};
    use procfs::process::Status;

    use super::*;

    #[test]
    fn a_name_can_neither_hide_a_thread_nor_disguise_its_parent() {
        prctl::set_name(c"a\xff:) S 1 ").unwrap();
        let thread = process(getpid()).unwrap().task_from_tid(gettid().as_raw()).unwrap();
        let Lossy::<Status>(status) = thread.read("status").unwrap();
        assert_eq!([status.ppid, thread.stat().unwrap().ppid], [getppid().as_raw(); 2]);
    }
}
