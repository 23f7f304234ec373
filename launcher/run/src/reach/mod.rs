//! Running `sng` on any host of a pool, through ssh, a scheduler or a standing agent.

mod bootstrap;
mod carrier;
mod commands;
mod connection;
mod failure;
mod naming;
mod patient;
mod payload;
mod proxy;
mod sentinel;
mod srun;
mod ssh_settings;
mod standing;
mod sys;
mod task;

use std::io::Write;
use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;
use std::thread;
use std::time::{Duration, Instant};

use sng_agent::standing::{Absence, Key};
use sng_plan::{Host, Origin};

pub use self::carrier::{Carrier, Cord};
use self::carrier::{Pipes, Way};
use self::commands::Ssh;
pub use self::connection::{Connection, Output};
pub use self::failure::Failure;
use self::naming::{Naming, name_leads_to_address};
use self::patient::Patient;
use self::payload::Payload;
pub use self::proxy::proxy_shell;
pub(crate) use self::sentinel::Sentinel;
pub use self::srun::slurm_command;
pub use self::sys::isolate;
pub use self::task::scheduler_command;
use crate::limits::{FINDING_TIME, LOGIN_PAUSE, LOGIN_RETRIES, STANDING_TIME};

/// The way to a pool's hosts. Its calls block, so give each host a thread and share this.
pub struct Reach {
    sng: PathBuf,
    payload: OnceLock<Result<Payload, Failure>>,
    key: OnceLock<Result<Option<Key>, String>>,
    naming: Naming,
    origin: Origin,
    patience: Duration,
}

impl Reach {
    /// `sng` is the file that hosts are sent. One that is silent for `patience` counts as down.
    pub fn new(sng: PathBuf, origin: Origin, patience: Duration) -> Self {
        Self {
            sng,
            payload: OnceLock::new(),
            key: OnceLock::new(),
            naming: Naming::default(),
            origin,
            patience,
        }
    }

    /// Starts `sng ARGS` on this machine.
    pub fn start_here(&self, args: &[&str], cord: &Cord) -> Result<Connection, Failure> {
        let mut command = Command::new(&self.sng);
        command.args(args);
        Ok(Connection::plain(Pipes::spawn(command, Way::Here, cord)?))
    }

    /// Starts `sng ARGS` on another host, over one connection, and sends `sng` first if need be.
    /// What login scripts print is left out of its output. Others can see `args`.
    ///
    /// The connection ends with the calling thread, or when another thread cuts `cord`.
    pub fn start(&self, host: &Host, args: &[&str], cord: &Cord) -> Result<Connection, Failure> {
        if self.origin == Origin::Slurm {
            let args = [&["sealed"], args].concat();
            let pipes = self.start_by(srun::command(host), &args, cord)?;
            return Connection::sealed(pipes, self.patience);
        }
        match self.origin.remote_command() {
            Some(program) => self.start_as_task_or_by_ssh(program, host, args, cord),
            None => self.start_by_agent_or_ssh(host, args, cord).map(Connection::plain),
        }
    }

    fn start_as_task_or_by_ssh(
        &self,
        program: &str,
        host: &Host,
        args: &[&str],
        cord: &Cord,
    ) -> Result<Connection, Failure> {
        match task::shell(program, host, cord, self.patience) {
            Ok(shell) => {
                let pipes = self.start_in(shell, &[&["sealed"], args].concat())?;
                Connection::sealed(pipes, self.patience)
            }
            Err(refusal) if cord.is_cut() => Err(Failure::Down(refusal)),
            Err(refusal) => {
                let pipes = self.start_by_ssh(host, args, cord);
                pipes.map(Connection::plain).map_err(|it| it.after(program, refusal))
            }
        }
    }

    fn start_by_agent_or_ssh(
        &self,
        host: &Host,
        args: &[&str],
        cord: &Cord,
    ) -> Result<Pipes, Failure> {
        let start = |command| self.start_by(command, args, cord);
        let through_ssh = || self.start_by_ssh(host, args, cord);
        let key = match self.key.get_or_init(|| Key::load().map_err(|it| it.to_string())) {
            Ok(Some(key)) => key,
            Ok(None) => return through_ssh(),
            Err(problem) => return through_ssh().map_err(|it| it.without_agent(problem)),
        };
        let (failure, absence) = match standing::find(key, host, STANDING_TIME) {
            Ok(agent) => return start(standing::dial(&self.sng, agent)),
            Err(absence) => match through_ssh() {
                Err(failure @ Failure::Down(_)) => (failure, absence),
                result => return result,
            },
        };
        // One lost packet must not cost a run the host whose only way in is its agent.
        let second_try = matches!(absence, Absence::Silent(_)) && !cord.is_cut();
        match second_try.then(|| standing::find(key, host, FINDING_TIME.min(self.patience))) {
            Some(Ok(agent)) => start(standing::dial(&self.sng, agent)),
            _ if matches!(absence, Absence::Unreachable(_)) => Err(failure),
            _ => Err(failure.without_agent(absence)),
        }
    }

    /// Of the address and the name, the second is tried only if the likelier one is refused.
    fn start_by_ssh(&self, host: &Host, args: &[&str], cord: &Cord) -> Result<Pipes, Failure> {
        let named = Host { address: host.name.clone(), ..host.clone() };
        let (first, second) =
            if self.naming.prefers_name(host) { (&named, host) } else { (host, &named) };
        let refusal = match self.log_in(first, args, cord) {
            Err(Failure::Down(why)) if commands::may_depend_on_name(&why) && !cord.is_cut() => why,
            result => return result,
        };
        match name_leads_to_address(host).then(|| self.log_in(second, args, cord)) {
            None | Some(Err(Failure::Down(_))) => Err(Failure::Down(refusal)),
            Some(result) => result,
        }
    }

    /// Tries again, after random and growing pauses, while a busy server turns the connection away.
    fn log_in(&self, host: &Host, args: &[&str], cord: &Cord) -> Result<Pipes, Failure> {
        let log_in = || {
            let ssh = Ssh::chosen()?;
            let mut command = ssh.login(host)?;
            if ssh.is_openssh() {
                proxy::intercept(&mut command, &self.sng);
            }
            let mut shell = Pipes::spawn(command, self.way(), cord)?;
            // If this fails, so does what follows, and tells why.
            let _ = shell.input.write_all(task::adoption(self.origin, host).as_bytes());
            self.start_in(shell, args)
        };
        let deadline = Instant::now() + self.patience;
        for attempt in 0..LOGIN_RETRIES {
            let result = log_in();
            let pause = LOGIN_PAUSE * (1 << attempt);
            let pause = pause + pause / 256 * (getrandom::u32().unwrap_or(0) % 256);
            let is_busy =
                matches!(&result, Err(Failure::Down(why)) if commands::was_turned_away(why));
            if !is_busy || cord.is_cut() || Instant::now() + pause > deadline {
                return result;
            }
            thread::sleep(pause);
        }
        log_in()
    }

    fn way(&self) -> Way {
        if self.origin.scheduler().is_some() { Way::WithinJob } else { Way::ToHost }
    }

    /// `command` leads to a shell.
    fn start_by(&self, command: Command, args: &[&str], cord: &Cord) -> Result<Pipes, Failure> {
        self.start_in(Pipes::spawn(command, self.way(), cord)?, args)
    }

    fn start_in(&self, shell: Pipes, args: &[&str]) -> Result<Pipes, Failure> {
        // Hashed while the login is under way.
        let open = || Payload::open(&self.sng).map_err(Failure::from);
        let sng = self.payload.get_or_init(open).as_ref().map_err(Failure::clone)?;
        bootstrap::start(shell, sng, args, self.patience)
    }
}
