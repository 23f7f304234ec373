//! What the kernel knows of this host and of the run's daemons.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io, thread};

use nix::sys::utsname::uname;
use nix::time::ClockId;
use nix::unistd::{Pid, getppid};
use procfs::ProcResult;
use procfs::process::{FDTarget, Process, all_processes};
use signal_hook::consts::SIGTERM;
use signal_hook::iterator::Signals;
use sng_wire::net::Address;

use crate::results::{Driver, Host, Interface};

/// The flag of an interface that is up.
const IFF_UP: u64 = 1;

/// This host, without its name.
pub fn describe() -> io::Result<Host> {
    let folders = fs::read_dir("/sys/class/net").into_iter().flatten().flatten();
    let mut interfaces: Vec<_> = folders.filter_map(|it| interface(&it.path())).collect();
    interfaces.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(Host {
        kernel: uname()?.release().to_string_lossy().into(),
        cores: thread::available_parallelism()?.get(),
        interfaces,
        ..Host::default()
    })
}

fn interface(folder: &Path) -> Option<Interface> {
    let read = |name| fs::read_to_string(folder.join(name)).ok();
    // A speed that is unknown reads as -1, or not at all.
    let number = |name| read(name)?.trim().parse().ok();
    let flags = u64::from_str_radix(read("flags")?.trim().trim_start_matches("0x"), 16).ok()?;
    let name = folder.file_name()?.to_string_lossy().into();
    (flags & IFF_UP != 0).then(|| Interface {
        name,
        mbit_per_s: number("speed"),
        mtu: number("mtu"),
    })
}

/// A process that answers the clients.
pub struct Server(Pid);

impl Server {
    pub fn this() -> Self {
        Self(Pid::this())
    }

    /// The daemon that listens there. The agent that started this module started it too, and may
    /// have started a second `tsh`, which only relays.
    pub fn listening_at(address: &Address) -> io::Result<Self> {
        let name = Some(PathBuf::from(address.to_string()));
        let sockets = procfs::net::unix().map_err(io::Error::other)?.into_iter();
        let inodes: Vec<_> = sockets.filter(|it| it.path == name).map(|it| it.inode).collect();
        let is_socket = |target| matches!(target, FDTarget::Socket(it) if inodes.contains(&it));
        let is_daemon = |process: &Process| {
            process.stat().is_ok_and(|stat| stat.ppid == getppid().as_raw())
                && holds(process, is_socket).unwrap_or(false)
        };
        let found = all_processes().map_err(io::Error::other)?.flatten().find(is_daemon);
        let found = found.ok_or_else(|| io::Error::other("cannot find a daemon in /proc"))?;
        Ok(Self(Pid::from_raw(found.pid)))
    }

    /// That of all its threads, in the kernel and outside it.
    pub fn cpu_time(&self) -> io::Result<Duration> {
        Ok(ClockId::pid_cpu_clock_id(self.0)?.now()?.into())
    }

    /// The driver that it really uses, which may be a fallback.
    pub fn driver(&self) -> io::Result<Driver> {
        let is_ring = |target| matches!(target, FDTarget::AnonInode(kind) if kind == "[io_uring]");
        let has_ring = Process::new(self.0.as_raw()).and_then(|it| holds(&it, is_ring));
        Ok(if has_ring.map_err(io::Error::other)? { Driver::Uring } else { Driver::Epoll })
    }
}

/// Whether a process has such a descriptor open.
fn holds(process: &Process, is_sought: impl Fn(FDTarget) -> bool) -> ProcResult<bool> {
    Ok(process.fd()?.flatten().any(|it| is_sought(it.target)))
}

/// A file's name, which is removed when this is dropped or the run is stopped.
pub struct Doomed(PathBuf);

impl Doomed {
    pub fn new(path: &Path) -> io::Result<Self> {
        let (doomed, twin) = (Self(path.into()), Self(path.into()));
        let mut signals = Signals::new([SIGTERM])?;
        thread::Builder::new().spawn(move || {
            signals.forever().next();
            drop(twin);
            signal_hook::low_level::emulate_default_handler(SIGTERM)
        })?;
        Ok(doomed)
    }
}

impl Drop for Doomed {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}
