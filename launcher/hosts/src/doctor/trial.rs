//! A small real run between this machine and one host, whose two modules are `sng trial`.

use std::io;
use std::ops::RangeInclusive;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;

use sng_plan::{Application, CONSOLE, Options, Plan, Pool, Slots, csl_string};
use sng_run::{Job, Network, Observer, Planning, Run, Stream, Verdict};

use crate::fleet::Fleet;
use crate::limits::TRIAL_TIME;

/// What a trial showed.
#[derive(Default)]
pub struct Trial {
    /// The kinds of object that worked: `space`, `pipe` and `file`.
    pub passed: Vec<String>,
    /// What was said, if the run failed.
    pub failure: Option<String>,
}

enum Said {
    Passed(String),
    Complaint(String),
}

struct Collector(Sender<Said>);

impl Observer for Collector {
    fn output(&mut self, _: &str, stream: Stream, bytes: &[u8]) -> io::Result<()> {
        let said = if stream == Stream::Out { Said::Passed } else { Said::Complaint };
        for line in String::from_utf8_lossy(bytes).lines() {
            let _ = self.0.send(said(line.trim_start_matches("sng: ").into()));
        }
        Ok(())
    }

    fn notice(&mut self, text: &str) {
        let _ = self.0.send(Said::Complaint(text.into()));
    }
}

pub fn run(
    fleet: &Fleet,
    host: usize,
    ports: &RangeInclusive<u16>,
    network: Option<&Network>,
) -> Trial {
    let failed = |error: io::Error| Trial { passed: vec![], failure: Some(error.to_string()) };
    let job = job(fleet, host).map(|mut job| {
        (job.ports, job.network) = (ports.clone(), network.cloned());
        job
    });
    job.and_then(execute).unwrap_or_else(failed)
}

/// `near` is on this machine. `far`, the space, the file and the pipe `there` are on the host.
fn job(fleet: &Fleet, host: usize) -> io::Result<Job> {
    let mut hosts = vec![fleet.pool.hosts[CONSOLE].clone()];
    hosts.extend((host != CONSOLE).then(|| fleet.pool.hosts[host].clone()));
    let lines = vec![(CONSOLE, Slots::Count(1)), (hosts.len() - 1, Slots::Count(1))];
    let program = csl_string(fleet.sng.file_name().unwrap_or_default());
    let place = csl_string(&fleet.pool.hosts[host].address);
    let file = format!("/tmp/sng-doctor-{:016x}", getrandom::u64().map_err(io::Error::other)?);
    let csl = format!(
        "configuration: doctor;
         m: near = {program} (p1 = trial) -> f: space (type = ts), there (type = pipe)
         -> m: far = {program} (p1 = trial p2 = {file}) -> f: back (type = pipe) -> m: near
         -> f: file = {file} (exec_loc = {place}::/tmp);"
    );
    let application = Application::parse("doctor", csl.as_bytes()).map_err(io::Error::other)?;
    let (pool, options) = (Pool { origin: fleet.pool.origin, hosts, lines }, Options::default());
    let plan = Plan::new(&application, &pool, &options).map_err(io::Error::other)?;
    let mut job = Job::new(plan, &fleet.sng)?;
    job.planning = Some(Planning::new(application, pool, options));
    job.host_timeout = Some(fleet.patience);
    Ok(job)
}

fn execute(job: Job) -> io::Result<Trial> {
    let (run, (collector, said)) = (Run::new(job), mpsc::channel());
    let (handle, (_running, ended)) = (run.handle(), mpsc::channel::<()>());
    thread::Builder::new().spawn(move || {
        if ended.recv_timeout(TRIAL_TIME) == Err(RecvTimeoutError::Timeout) {
            handle.interrupt(nix::libc::SIGALRM);
        }
    })?;
    let verdict = run.execute(Collector(collector))?.verdict;
    let (mut passed, mut complaints) = (Vec::new(), Vec::new());
    for said in said.try_iter() {
        match said {
            Said::Passed(kind) => passed.push(kind),
            Said::Complaint(text) => complaints.push(text),
        }
    }
    Ok(Trial { passed, failure: (verdict != Verdict::Completed).then(|| complaints.join("; ")) })
}
