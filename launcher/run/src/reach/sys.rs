//! The process calls that have no safe form.
#![allow(unsafe_code, reason = "setting up a child before its exec")]

use std::collections::BTreeMap;
use std::ffi::{CString, OsStr, c_char};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicI32, Ordering};
use std::{env, io, mem, ptr};

use nix::errno::Errno;
use nix::libc;
use nix::sched::{CloneFlags, clone};
use nix::sys::prctl;
use nix::sys::signal::{SigSet, SigmaskHow, Signal};
use nix::unistd::{Pid, chdir, getpid, getppid, setsid};
use sng_agent::job_signals::WARNINGS;

/// What a child needs until its exec, which looks for the program in a buffer on the stack.
const STACK_BYTES: usize = 64 << 10;

/// Leaves a command no terminal to ask for a password on, and ends it with the spawning thread.
pub fn isolate(command: &mut Command) {
    let parent = getpid();
    // SAFETY: the closure only makes system calls; it neither allocates nor locks.
    unsafe { command.pre_exec(move || Ok(leave_terminal(parent, Signal::SIGTERM)?)) };
}

fn leave_terminal(parent: Pid, farewell: Signal) -> nix::Result<()> {
    setsid()?;
    prctl::set_pdeathsig(farewell)?;
    if getppid() == parent { Ok(()) } else { Err(Errno::ESRCH) }
}

/// Starts a command as [`isolate`] would have it, with these as its standard streams. It heeds the
/// command's program, arguments, directory, and the variables that it sets or removes. Its parent-death
/// signal is `end`. It ignores warnings, and SIGTERM and SIGINT too unless that is SIGTERM.
///
/// The child borrows our memory until its exec, as in `posix_spawn`, which cannot ask for a
/// parent-death signal. A fork would copy the page tables of every host's threads for each host.
pub(super) fn spawn_isolated(
    command: &Command,
    streams: [BorrowedFd; 3],
    end: Signal,
) -> io::Result<Pid> {
    let text = |text: &OsStr| CString::new(text.as_bytes());
    let words = [command.get_program()].into_iter().chain(command.get_args()).map(text);
    let words = words.collect::<Result<Vec<_>, _>>()?;
    let variables = variables(command)?;
    let directory = command.get_current_dir().map(|it| text(it.as_os_str())).transpose()?;
    let (argv, envp) = (pointers(&words), pointers(&variables));
    let mut stack = vec![0; STACK_BYTES + size_of_val(&argv[..])];
    let (parent, failure) = (getpid(), AtomicI32::new(0));

    // None of our handlers may run in the child, on our memory.
    let mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_SETMASK)?;
    let exec = || -> nix::Result<libc::c_int> {
        reset_handlers();
        outlast_scheduler(end);
        leave_terminal(parent, end)?;
        for (stream, number) in streams.iter().zip(0..) {
            // SAFETY: the child's descriptors are its own copies, and nothing in it uses these three.
            Errno::result(unsafe { libc::dup2(stream.as_raw_fd(), number) })?;
        }
        directory.as_deref().map_or(Ok(()), chdir)?;
        mask.thread_set_mask()?;
        // SAFETY: both lists end with a null pointer, and their strings outlive the call.
        Errno::result(unsafe { libc::execvpe(argv[0], argv.as_ptr(), envp.as_ptr()) })
    };
    let child = Box::new(|| {
        failure.store(exec().err().map_or(0, |errno| errno as i32), Ordering::Relaxed);
        127
    });
    let flags = CloneFlags::CLONE_VM | CloneFlags::CLONE_VFORK;
    // SAFETY: this thread sleeps until the child has exec'd or ended, so all that the child borrows
    // lives. The child only makes system calls, on a stack of its own: it neither allocates nor locks.
    let pid = unsafe { clone(child, &mut stack, flags, Some(libc::SIGCHLD)) };
    mask.thread_set_mask()?;
    match (pid?, failure.into_inner()) {
        (pid, 0) => Ok(pid),
        (pid, errno) => wait(pid).and(Err(io::Error::from_raw_os_error(errno))),
    }
}

/// The command's environment, each as `NAME=VALUE`.
fn variables(command: &Command) -> io::Result<Vec<CString>> {
    let mut all = BTreeMap::from_iter(env::vars_os());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => all.insert(name.into(), value.into()),
            None => all.remove(name),
        };
    }
    let joined = all.iter().map(|(name, value)| [name.as_bytes(), value.as_bytes()].join(&b'='));
    joined.map(|bytes| Ok(CString::new(bytes)?)).collect()
}

fn pointers(strings: &[CString]) -> Vec<*const c_char> {
    strings.iter().map(|it| it.as_ptr()).chain([ptr::null()]).collect()
}

/// What is ignored stays so, but for SIGPIPE, which only Rust ignores.
fn reset_handlers() {
    for signal in 1..=libc::SIGRTMAX() {
        // SAFETY: zeros are a valid action, which is only filled in. The default runs no code of ours.
        unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            libc::sigaction(signal, ptr::null(), &raw mut action);
            let is_caught = ![libc::SIG_DFL, libc::SIG_IGN].contains(&action.sa_sigaction);
            if is_caught || signal == libc::SIGPIPE {
                libc::signal(signal, libc::SIG_DFL);
            }
        }
    }
}

/// Has a child ignore what a scheduler sends to every process of a job. ssh keeps to that.
fn outlast_scheduler(end: Signal) {
    let stops = [Signal::SIGTERM, Signal::SIGINT].into_iter().filter(|_| end != Signal::SIGTERM);
    let ignored = WARNINGS.into_iter().chain(stops);
    for (signal, action) in ignored.map(|it| (it, libc::SIG_IGN)).chain([(end, libc::SIG_DFL)]) {
        // SAFETY: neither action runs any code of ours.
        unsafe { libc::signal(signal as i32, action) };
    }
}

/// Waits for a child to end, and collects it.
pub(super) fn wait(child: Pid) -> io::Result<ExitStatus> {
    let mut status = 0;
    loop {
        // SAFETY: it writes only to `status`. That of `nix` fails on a real-time signal.
        match Errno::result(unsafe { libc::waitpid(child.as_raw(), &raw mut status, 0) }) {
            Err(Errno::EINTR) => {}
            result => return Ok(result.map(|_| ExitStatus::from_raw(status))?),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::io::Read;
    use std::os::fd::AsFd;
    use std::thread;

    use super::*;

    fn start(command: &Command) -> io::Result<(Pid, io::PipeReader)> {
        let (null, (output, stdout)) = (File::open("/dev/null")?, io::pipe()?);
        Ok((
            spawn_isolated(
                command,
                [null.as_fd(), stdout.as_fd(), stdout.as_fd()],
                Signal::SIGHUP,
            )?,
            output,
        ))
    }

    #[test]
    fn a_child_starts_as_a_forked_one_would() {
        let script = r#"printf '%s|' "$1" "$ADDED" "${PATH+set}" "${HOME-gone}" "$PWD"; echo >&2 errors
            grep '^SigBlk' /proc/self/status
            [ "$(cut -d ' ' -f 6 /proc/$$/stat)" = $$ ] && exit 7"#;
        let mut command = Command::new("sh");
        command.args(["-c", script, "sh"]).arg(OsStr::from_bytes(b"a \xff"));
        command.env("ADDED", "x=y").env_remove("HOME").current_dir("/usr");
        let (pid, mut output) = start(&command).unwrap();
        let mut printed = Vec::new();
        output.read_to_end(&mut printed).unwrap();
        assert_eq!(wait(pid).unwrap().code(), Some(7));
        assert!(printed.starts_with(b"a \xff|x=y|set|gone|/usr|errors\n"));
        isolate(&mut command);
        assert!(
            printed.ends_with(
                command.output().unwrap().stdout.rsplit(|&it| it == b'|').next().unwrap()
            )
        );
    }

    #[test]
    fn a_program_that_cannot_run_is_an_error() {
        let kind = |program| start(&Command::new(program)).unwrap_err().kind();
        assert_eq!(kind("no such program"), io::ErrorKind::NotFound);
        assert_eq!(kind("/dev/null"), io::ErrorKind::PermissionDenied);
    }

    #[test]
    fn a_child_ends_with_the_thread_that_started_it() {
        let sleeper = thread::spawn(|| start(Command::new("sleep").arg("600")).unwrap());
        assert_eq!(wait(sleeper.join().unwrap().0).unwrap().signal(), Some(libc::SIGHUP));
    }

    #[test]
    fn a_child_outlasts_what_a_whole_job_is_sent() {
        let script = "for it in TERM INT USR1 USR2 XCPU; do kill -s $it $$; done; kill -s PIPE $$";
        let (pid, _) = start(Command::new("sh").args(["-c", script])).unwrap();
        assert_eq!(wait(pid).unwrap().signal(), Some(libc::SIGPIPE));
    }
}
