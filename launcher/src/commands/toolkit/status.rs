//! Passing on how a child ended.

use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus};

/// A child's status as our own, a signal counted as the shell does.
pub fn exit_code(status: ExitStatus) -> ExitCode {
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    code.and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from)
}
