//! A step that only listens, for a Slurm job that has no other.
//!
//! `sbatch --signal` and `scancel --signal` go to a job's steps, and leave out its script.

use std::io::{self, BufRead, BufReader, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::{env, iter};

use nix::sys::signal::Signal;
use sng_agent::job_signals::WARNINGS;
use sng_plan::{CONSOLE, Host, Origin};

use super::carrier::{Cord, Pipes, Way};
use super::srun;
use crate::Job;
use crate::limits::SENTINEL_TIME;

/// Dropping it ends the step.
pub struct Sentinel {
    dismiss: Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl Sentinel {
    /// `None` if the run needs none. One that Slurm refuses hears nothing, and the run goes on.
    pub fn post(job: &Job, hear: impl Fn(Signal) + Send + 'static) -> Option<Self> {
        let (plan, origin) = (&job.plan, job.pool_origin());
        let is_in_step = env::var_os("SLURM_STEP_NODELIST").is_some();
        let has_no_step = origin == Origin::Slurm && !is_in_step && plan.used_hosts() == [CONSOLE];
        let address = env::var("SLURMD_NODENAME").ok().filter(|_| has_no_step)?;
        let node = Host { address, ..plan.hosts[CONSOLE].clone() };
        let (dismiss, dismissal) = mpsc::channel();
        let thread = thread::Builder::new().spawn(move || {
            if dismissal.recv_timeout(SENTINEL_TIME) == Err(RecvTimeoutError::Timeout) {
                let _ = listen(&node, &dismissal, hear);
            }
        });
        Some(Self { dismiss, thread: thread.ok() })
    }
}

impl Drop for Sentinel {
    fn drop(&mut self) {
        let _ = self.dismiss.send(());
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

fn listen(
    node: &Host,
    dismissal: &Receiver<()>,
    hear: impl Fn(Signal) + Send + 'static,
) -> io::Result<()> {
    let Pipes { mut input, output, carrier } =
        Pipes::spawn(srun::command(node), Way::WithinJob, &Cord::default())?;
    input.write_all(script().as_bytes())?;
    let names = BufReader::new(output).lines().map_while(Result::ok);
    thread::Builder::new().spawn(move || names.flat_map(|it| it.parse()).for_each(hear))?;
    let _ = dismissal.recv();
    drop(input);
    carrier.finish().map_err(io::Error::other)
}

/// Prints the name of each signal, until its input ends. A shell runs traps only while it waits.
fn script() -> String {
    let names = iter::once(Signal::SIGTERM).chain(WARNINGS).map(|it| &it.as_str()["SIG".len()..]);
    let names = Vec::from_iter(names).join(" ");
    format!(
        "{{ trap '' {names}; exec 3<&0; cat <&3 >/dev/null &
         for it in {names}; do trap \"echo SIG$it\" $it; done
         until wait $!; do kill -0 $! || exit; done; exit; }}\n"
    )
}
