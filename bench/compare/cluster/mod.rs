//! A console, and hosts that it reaches by ssh: this machine and the user's hosts, or test hosts.

mod delay;
mod fixture;

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::fs::{self, File};
use std::net::TcpListener;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use procfs::FromRead;
use procfs::net::InterfaceDeviceStatus;
use serde::Deserialize;

pub use self::delay::Delay;
use self::fixture::Fixture;
use crate::child::{Child, Figures, run};
use crate::workshop::Workshop;

/// More test hosts are made only for the rows that need them.
const FEWEST_TEST_HOSTS: usize = 4;

pub struct Cluster {
    hosts: Vec<Host>,
    /// The comparison's own, with the same path on every host.
    directory: String,
    /// Each file that has been sent there, and to which host. `None` is the console.
    sent: RefCell<HashSet<(String, Option<usize>)>>,
    /// Whatever has been run once already.
    rehearsed: RefCell<HashSet<String>>,
    has_agents: Cell<bool>,
    pub fixture: Option<Fixture>,
}

/// A line of `sng chosts --json`.
#[derive(Deserialize)]
struct Host {
    address: String,
    login: Option<String>,
    selected: bool,
}

/// How `prun` starts its processes on the hosts.
#[derive(Clone, Copy)]
pub enum Way {
    Ssh,
    Agents,
}

impl Cluster {
    /// `shared` is a directory that they are all to see.
    pub fn of_test_hosts(
        workshop: &Workshop,
        wanted: usize,
        shared: Option<&Path>,
    ) -> Result<Self> {
        let (fixture, file) = Fixture::start(workshop, wanted.max(FEWEST_TEST_HOSTS), shared)?;
        Self::new(workshop, &file, Some(fixture))
    }

    pub fn of_file(workshop: &Workshop, file: &Path) -> Result<Self> {
        Self::new(workshop, file, None)
    }

    fn new(workshop: &Workshop, file: &Path, fixture: Option<Fixture>) -> Result<Self> {
        let mut list = workshop.command(&workshop.sng);
        let list = Child::start(list.args(["chosts", "--json", "--hosts"]).arg(file))?.output()?;
        let mut list: serde_json::Value = serde_json::from_str(&list)?;
        let mut hosts: Vec<Host> = serde_json::from_value(list["lines"].take())?;
        let mut seen = HashSet::new();
        hosts.retain(|host| host.selected && seen.insert(host.address.clone()));
        // Only this machine's own addresses can be bound.
        hosts.retain(|host| fixture.is_some() || TcpListener::bind((&*host.address, 0)).is_err());
        let directory = format!("/tmp/sng-bench-{:016x}", fastrand::u64(..));
        let (sent, rehearsed, has_agents) = Default::default();
        Ok(Self { hosts, directory, sent, rehearsed, has_agents, fixture })
    }

    pub fn is_virtual(&self) -> bool {
        self.fixture.is_some()
    }

    pub fn size(&self) -> usize {
        self.hosts.len()
    }

    pub fn address(&self, host: usize) -> &str {
        &self.hosts[host].address
    }

    pub fn user(&self, host: usize) -> Option<&str> {
        self.hosts[host].login.as_deref()
    }

    /// The host as ssh takes it.
    fn login(&self, host: usize) -> String {
        let Host { address, login, .. } = &self.hosts[host];
        login.as_ref().map_or(address.clone(), |login| format!("{login}@{address}"))
    }

    pub fn on_console(&self, program: &str) -> Command {
        let mut command = self.fixture.as_ref().map_or(Command::new("env"), Fixture::on_console);
        command.arg(program);
        command
    }

    /// A command whose arguments a host's shell runs.
    pub fn on_host(&self, host: usize) -> Command {
        let mut command = self.on_console("ssh");
        command.args(["-oBatchMode=yes", "-oConnectTimeout=20", "--", &self.login(host)]);
        command
    }

    /// The same for a program that waits for others, and so would not end with ssh.
    pub fn lasting_on_host(&self, host: usize) -> Command {
        let mut command = self.on_host(host);
        command.args(["timeout", "300"]);
        command
    }

    /// The address at which the first host reaches the console.
    pub fn console_address(&self) -> Result<String> {
        let client = Child::start(self.on_host(0).args(["printenv", "SSH_CLIENT"]))?.output()?;
        Ok(client.split(' ').next().unwrap_or_default().into())
    }

    /// Whether the first host can run a program that it was not sent.
    pub fn has_program(&self, path: &Path) -> Result<bool> {
        Ok(self.on_host(0).arg(format!("test -x '{}'", path.display())).output()?.status.success())
    }

    /// Copies a file, once, to the console and the first `hosts`. Returns its path there.
    pub fn install(&self, workshop: &Workshop, name: &str, hosts: usize) -> Result<String> {
        for place in (0..hosts).map(Some).chain([None]) {
            if self.sent.borrow_mut().insert((name.into(), place)) {
                let source = if name == "sng" { workshop.sng.clone() } else { workshop.path(name) };
                self.send(File::open(source)?, name, place)?;
            }
        }
        Ok(self.path(name))
    }

    /// A command that runs its arguments on the console, and gives the figure `time`.
    pub fn timed(&self, workshop: &Workshop) -> Result<Command> {
        let stopwatch = self.stopwatch(workshop, 0)?;
        let mut command = self.on_console("env");
        command.args(["--chdir", &self.directory, "--unset", "SNG_SSH", &stopwatch]);
        Ok(command)
    }

    /// The same on the first host, whose shell reads the arguments.
    pub fn timed_on_first_host(&self, workshop: &Workshop) -> Result<Command> {
        let mut command = self.lasting_on_host(0);
        command.args(["env", "--chdir", &self.directory, &self.stopwatch(workshop, 1)?]);
        Ok(command)
    }

    fn stopwatch(&self, workshop: &Workshop, hosts: usize) -> Result<String> {
        self.install(workshop, &workshop.build(workshop.command("cc"), &["stopwatch"], &[])?, hosts)
    }

    /// The timed command that runs an application's workers on the first `hosts`, `each` on each.
    pub fn prun(
        &self,
        workshop: &Workshop,
        application: &(String, String),
        places: (usize, usize),
        way: Way,
    ) -> Result<Command> {
        self.prun_with(workshop, application, places, way, &[])
    }

    /// The same with variables in its environment, each as `NAME=VALUE`.
    pub fn prun_with(
        &self,
        workshop: &Workshop,
        (program, chains): &(String, String),
        (hosts, each): (usize, usize),
        way: Way,
        variables: &[&str],
    ) -> Result<Command> {
        self.install(workshop, "sng", 0)?;
        self.install(workshop, program, 0)?;
        let csl = workshop.csl(chains)?;
        self.send(File::open(workshop.path(csl))?, csl, None)?;
        let file = match way {
            Way::Ssh => "hosts",
            Way::Agents => "agents/hosts",
        };
        let lines = (0..hosts).map(|host| format!("{} slots={each}\n", self.login(host)));
        fs::write(workshop.path("hosts"), lines.collect::<String>())?;
        self.send(File::open(workshop.path("hosts"))?, file, None)?;

        let mut command = self.timed(workshop)?;
        command.arg("env").args(variables);
        if let Way::Agents = way {
            if !self.has_agents.replace(true) {
                run(self.manage_agents("sds"))?;
            }
            // A host whose agent does not answer must not be reached by ssh instead.
            command.arg("SNG_SSH=false");
        }
        command.args(self.sng(way, "prun")).arg(csl);
        Ok(command)
    }

    /// Whether this is the first time that `what` is asked about.
    pub fn is_first(&self, what: &str) -> bool {
        self.rehearsed.borrow_mut().insert(what.into())
    }

    /// The bytes that each of a host's interfaces has received, loopback aside.
    pub fn received(&self, host: usize) -> Result<Figures> {
        let table = Child::start(self.on_host(host).args(["cat", "/proc/net/dev"]))?.output()?;
        let InterfaceDeviceStatus(mut interfaces) = FromRead::from_read(table.as_bytes())?;
        interfaces.remove("lo");
        Ok(interfaces.into_iter().map(|(name, it)| (name, it.recv_bytes as f64)).collect())
    }

    /// Arguments for `env`. Each way has a home of its own, where `sng` looks for the key of
    /// standing agents. So the user's agents are neither used nor stopped.
    fn sng(&self, way: Way, verb: &str) -> [String; 5] {
        let home = match way {
            Way::Ssh => self.directory.clone(),
            Way::Agents => self.path("agents"),
        };
        [format!("HOME={home}"), self.path("sng"), verb.into(), "--hosts".into(), home + "/hosts"]
    }

    fn manage_agents(&self, verb: &str) -> Command {
        let mut command = self.on_console("env");
        command.args(self.sng(Way::Agents, verb));
        command
    }

    /// That of a file in the comparison's directory.
    pub fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.directory)
    }

    fn shell(&self, place: Option<usize>, line: &str) -> Command {
        let mut command = place.map_or_else(|| self.on_console("sh"), |host| self.on_host(host));
        command.args(place.is_none().then_some("-c")).arg(line);
        command
    }

    /// Hosts may share `/tmp`, so the file takes its place in one step.
    fn send(&self, source: File, name: &str, place: Option<usize>) -> Result<()> {
        let (path, agents) = (self.path(name), self.path("agents"));
        let copy = format!("cat >{path}.new && chmod 700 {path}.new && mv {path}.new {path}");
        let line = format!("umask 077 && mkdir -p {agents} && {copy}");
        let status = self.shell(place, &line).stdin(source).status()?;
        let place = place.map_or("the console".into(), |host| self.login(host));
        ensure!(status.success(), "cannot copy {name} to {place}");
        Ok(())
    }
}

impl Drop for Cluster {
    /// Test hosts take everything with them. The user's must be tidied.
    fn drop(&mut self) {
        if self.is_virtual() {
            return;
        }
        if self.has_agents.get() {
            _ = self.manage_agents("kds").output();
        }
        let places: HashSet<_> = self.sent.take().into_iter().map(|(_, place)| place).collect();
        for place in places {
            _ = self.shell(place, &format!("rm -rf {}", self.directory)).output();
        }
    }
}
