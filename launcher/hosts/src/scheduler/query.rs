//! Asking a scheduler about a job, and reading the times in the answer.

use std::io::Read;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use sng_run::reach::scheduler_command;

use crate::limits::{ANSWER_BYTES, QUERY_TIME};

/// What a scheduler's command prints. `None` if it cannot be run, or waits too long for its server.
pub fn ask(program: &str, args: &[&str]) -> Option<String> {
    let mut command = scheduler_command(program);
    command.args(args);
    answer(command)
}

/// The same for a command that is set up already.
pub fn answer(mut command: Command) -> Option<String> {
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().ok()?;
    let (output, (tell, told)) = (child.stdout.take(), mpsc::channel());
    let _ = thread::Builder::new().spawn(move || {
        let mut answer = Vec::new();
        output?.take(ANSWER_BYTES).read_to_end(&mut answer).ok()?;
        tell.send(String::from_utf8_lossy(&answer).into_owned()).ok()
    });
    let answer = told.recv_timeout(QUERY_TIME).ok();
    let _ = child.kill();
    let _ = child.wait();
    answer
}

/// The rest of the line that starts with `key`, after any `=` or `:`.
pub fn value<'a>(answer: &'a str, key: &str) -> Option<&'a str> {
    let separators = [' ', '\t', '=', ':'];
    let rests = answer.lines().filter_map(|line| line.trim().strip_prefix(key));
    rests
        .filter(|rest| rest.starts_with(separators))
        .map(|it| it.trim_start_matches(separators))
        .next()
}

/// Reads `[[HOURS:]MINUTES:]SECONDS`. Grid Engine lets a part be empty, as in `2::`.
pub fn duration(text: &str) -> Option<Duration> {
    let parts = Vec::from_iter(text.trim().split(':'));
    let add = |sum: u32, part: &&str| {
        let part = if part.is_empty() && parts.len() > 1 { 0 } else { part.parse().ok()? };
        sum.checked_mul(60)?.checked_add(part)
    };
    let seconds = parts.iter().try_fold(0, add).filter(|_| parts.len() <= 3)?;
    Some(Duration::from_secs(seconds.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_is_found_in_each_form_that_a_scheduler_prints() {
        let answer =
            "s_rt_x 1\n  s_rt   INFINITY\nh_rt=600\n a.walltime = 100:01:02\nq: 2::\nr 1:2:3:4\nt=";
        let seconds = |key| Some(duration(value(answer, key)?)?.as_secs());
        assert_eq!(["h_rt", "a.walltime", "q"].map(seconds), [600, 360_062, 7200].map(Some));
        assert_eq!(["s_rt", "r", "t", "u"].map(seconds), [None; 4]);
    }
}
