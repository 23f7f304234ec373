//! The signals that an agent's children ignore from their start.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use nix::sys::resource::{Resource, getrlimit};
use nix::sys::signal::{SigSet, Signal};

use crate::job_signals::{WARNINGS, reported};
use crate::limits::SCRIPT_BYTES;
use crate::ulimits::Limit;

/// A daemon ends on its agent's order, or with its agent.
pub fn for_daemon() -> SigSet {
    reported()
}

/// The warnings, so that a module with no handler outlives one that is sent to every process.
pub fn for_module(program: &Path, limits: &[Limit]) -> SigSet {
    let trapped = trapped_warnings(Some(program), "");
    let is_left =
        |signal| trapped.contains(signal) || signal == Signal::SIGXCPU && bounds_cpu(limits);
    WARNINGS.into_iter().filter(|&signal| !is_left(signal)).collect()
}

/// Those that `program` traps if it is a script, and those that `text` does.
pub fn trapped_warnings(program: Option<&Path>, text: &str) -> SigSet {
    let script = program.and_then(script).unwrap_or_default();
    WARNINGS.into_iter().filter(|&it| traps(&script, it) || traps(text, it)).collect()
}

/// A soft limit on processor time acts by SIGXCPU alone.
fn bounds_cpu(limits: &[Limit]) -> bool {
    let given = limits.iter().find(|it| it.0 == Resource::RLIMIT_CPU).map(|it| (it.1, it.2));
    given.or_else(|| getrlimit(Resource::RLIMIT_CPU).ok()).is_some_and(|(soft, hard)| soft < hard)
}

fn script(program: &Path) -> Option<String> {
    let (mut file, mut start, mut text) = (File::open(program).ok()?, [0; 2], Vec::new());
    file.read_exact(&mut start).ok().filter(|()| start == *b"#!")?;
    file.take(SCRIPT_BYTES).read_to_end(&mut text).ok()?;
    Some(String::from_utf8_lossy(&text).into())
}

/// A shell refuses, in silence, to trap a signal that was ignored at its start.
fn traps(script: &str, signal: Signal) -> bool {
    let code = script.lines().filter(|line| !line.trim_start().starts_with('#'));
    let number = (signal as i32).to_string();
    let words = code.clone().flat_map(|line| line.split(|it: char| !it.is_ascii_alphanumeric()));
    let names = [signal.as_str(), signal.as_str().trim_start_matches("SIG")];
    // The action may take several lines.
    let mut after_trap = words.skip_while(|&word| word != "trap");
    after_trap.any(|word| names.iter().any(|name| name.eq_ignore_ascii_case(word)))
        || code.flat_map(last_words_of_trap).any(|word| word == number)
}

/// What follows the action of a `trap` on this line. Anywhere else, a number is hardly a signal.
fn last_words_of_trap(line: &str) -> impl Iterator<Item = &str> {
    let is_command = |(before, rest): &(&str, &str)| {
        before.trim_end().chars().next_back().is_none_or(|it| ";{(&".contains(it))
            && !rest.starts_with('=')
    };
    let rest = line.split_once("trap ").filter(is_command).map_or("", |it| it.1);
    let after_action = rest.rsplit(['\'', '"']).next().unwrap_or(rest);
    after_action.split([';', '#', '&']).next().unwrap_or_default().split_whitespace()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_keeps_only_the_signals_that_it_traps() {
        for script in [
            "trap save USR1",
            "set -e; trap 'a\nb' TERM SIGUSR1;",
            "trap : usr1",
            "trap 'a; b' 10 15; sleep 12",
        ] {
            assert!(traps(script, Signal::SIGUSR1) && !traps(script, Signal::SIGUSR2), "{script}");
        }
        for script in [
            "# trap save USR1",
            "kill -USR1 $$; trap : EXIT",
            "bootstrap USR1",
            "./bootstrap 10",
            "trap = 10",
            "trap 'sleep 10' 0\nsleep 10",
        ] {
            assert!(!traps(script, Signal::SIGUSR1), "{script}");
        }
    }

    #[test]
    fn a_soft_limit_on_processor_time_keeps_its_force() {
        let ignores = |soft, hard| {
            for_module(Path::new("/bin/sh"), &[(Resource::RLIMIT_CPU, soft, hard)])
                .contains(Signal::SIGXCPU)
        };
        assert!(ignores(u64::MAX, u64::MAX) && ignores(10, 10) && !ignores(10, u64::MAX));
    }
}
