//! A farm whose program, arguments, directory, staged file and variable are no UTF-8.

use crate::support::{Finished, Sandbox};

pub fn build(sandbox: &Sandbox) {
    sandbox.compile("running/bytes");
}

/// A line of bash that runs it with one worker. `sng` is the command's first words.
pub fn line(sng: &str) -> String {
    format!(
        r"mkdir $'dir\xfe'; cd $'dir\xfe'; cp ../bytes $'run\xff'; echo >$'in\xfb'
          export ODD=$'\xfd\n'
          {sng} prun -n 1 --master $'run\xff' --worker $'./run\xff' --stage $'in\xfb' \
              -- $'in\xfb' $'\r\xef\xbf\xbd'"
    )
}

#[track_caller]
pub fn check(finished: Finished) {
    let seen = r"run\xff dir\xfe in\xfb \x0d\xef\xbf\xbd in\xfb \xfd\x0a readable";
    let stdout = finished.succeeds().stdout;
    assert_eq!(stdout.lines().filter(|line| *line == seen).count(), 2, "{stdout}");
}
