//! Running the probes as the modules of an ordinary job.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::io::{self, Cursor, PipeWriter, Write};
use std::sync::{Arc, Mutex, mpsc};

use sng_plan::{Access, Binding, Module, Placed, PlacedKind, Plan, Process};
use sng_run::{Job, Observer, Run, SignalRelay, Stream, Transport, Verdict};
use sng_wire::control::Io;

use crate::job::{self, Shared};
use crate::results::Driver;
use crate::site::Site;

/// Shows whole lines to the user.
pub type Say = Arc<dyn Fn(&str) + Send + Sync>;

/// Why a job did not complete.
pub enum Stopped {
    /// The user has been told, last of all in these words.
    Run(Verdict, Option<String>),
    Here(io::Error),
}

impl From<io::Error> for Stopped {
    fn from(error: io::Error) -> Self {
        Self::Here(error)
    }
}

pub struct Launcher {
    site: Site,
    signals: SignalRelay,
    messages: Messages,
}

impl Launcher {
    pub fn new(site: Site, say: Say) -> io::Result<Self> {
        Ok(Self {
            site,
            signals: SignalRelay::new()?,
            messages: Messages { say, shown: Arc::default() },
        })
    }

    pub fn run(&self, probes: &job::Job, output: PipeWriter) -> Result<(), Stopped> {
        let sng = std::env::current_exe()?;
        let program = sng.file_name().unwrap_or_default();
        let mut job = Job::new(self.plan(probes, program), &sng)?;
        job.origin = self.site.pool.origin;
        job.ports = self.site.reach.ports.clone();
        job.network = self.site.reach.network.clone();
        job.host_timeout = Some(self.site.reach.patience);
        job.transport = if probes.over_loopback { Transport::Tcp } else { Transport::Auto };
        job.encrypts = probes.encrypts;
        job.io = match probes.driver {
            Some(Driver::Uring) => Some(Io::Uring),
            Some(Driver::Epoll) => Some(Io::Epoll),
            None => job.io,
        };
        let run = Run::new(job).with_input(Cursor::new(probes.input.clone()));
        self.signals.forward_to(run.handle());
        let (said, notices) = mpsc::channel();
        match run.execute(Listener { output, messages: self.messages.clone(), said })?.verdict {
            Verdict::Completed => Ok(()),
            verdict @ Verdict::Interrupted(_) => {
                Err(Stopped::Run(verdict, Some("it was interrupted".into())))
            }
            verdict => Err(Stopped::Run(verdict, notices.try_iter().last())),
        }
    }

    fn plan(&self, probes: &job::Job, program: &OsStr) -> Plan {
        let Site { pool, home, clients, .. } = &self.site;
        let clients = clients.iter().chain(clients.is_empty().then_some(home));
        let hosts = [home].into_iter().chain(clients.take(probes.hosts));
        let process = |(number, &host): (usize, &usize)| {
            let name = if number == 0 { "home".into() } else { format!("probe{number}") };
            let objects = probes.objects.iter().enumerate();
            let bindings = objects.filter_map(|(object, (name, shared))| {
                Some(Binding { name: name.clone(), object, access: access(shared, number)? })
            });
            let module = Arc::new(Module {
                name: name.clone(),
                program: program.into(),
                args: vec!["bench".into(), "probe".into()],
                bindings: bindings.collect(),
                ..Module::default()
            });
            Process { name, rank: 0, module, host, stdin: number == 0, displaced: false }
        };
        let place = |(name, shared): &(String, Shared)| Placed {
            name: name.clone(),
            host: *home,
            kind: kind(shared),
        };
        Plan {
            name: "bench".into(),
            hosts: pool.hosts.clone(),
            processors: probes.hosts,
            processes: hosts.enumerate().map(process).collect(),
            objects: probes.objects.iter().map(place).collect(),
            home: None,
            warnings: Vec::new(),
        }
    }
}

fn access(shared: &Shared, module: usize) -> Option<Access> {
    match *shared {
        Shared::Space => Some(Access::Space),
        Shared::File(_) => Some(Access::File),
        Shared::Pipe { writer, .. } if writer == module => Some(Access::PipeWriter),
        Shared::Pipe { reader, .. } => (reader == module).then_some(Access::PipeReader),
    }
}

fn kind(shared: &Shared) -> PlacedKind {
    match shared {
        Shared::Space => PlacedKind::Space,
        &Shared::Pipe { writer, reader } => PlacedKind::Pipe { writer, reader },
        Shared::File(path) => {
            let physical = path.into();
            PlacedKind::File { physical, directory: None, writers: Vec::new() }
        }
    }
}

#[derive(Clone)]
struct Messages {
    say: Say,
    /// Every job would repeat its warnings.
    shown: Arc<Mutex<HashSet<String>>>,
}

impl Messages {
    fn show(&self, text: String) {
        if self.shown.lock().is_ok_and(|mut shown| shown.insert(text.clone())) {
            (self.say)(&text);
        }
    }
}

struct Listener {
    output: PipeWriter,
    messages: Messages,
    said: mpsc::Sender<String>,
}

impl Observer for Listener {
    fn output(&mut self, _source: &str, stream: Stream, bytes: &[u8]) -> io::Result<()> {
        match stream {
            Stream::Out => self.output.write_all(bytes)?,
            Stream::Err => self.messages.show(String::from_utf8_lossy(bytes).into()),
        }
        Ok(())
    }

    fn notice(&mut self, text: &str) {
        self.messages.show(format!("sng: {text}\n"));
        let _ = self.said.send(text.into());
    }
}
