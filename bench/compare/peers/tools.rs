//! Whether a peer is installed, and what it needs to start.

use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::missing::Missing;

/// Asking for it also shows whether the program is there.
pub fn version(program: impl AsRef<Path>) -> Result<String, Missing> {
    let program = program.as_ref();
    let output = Command::new(program).arg("--version").output();
    let output = output.map_err(|_| Missing(format!("no `{}`", program.display())))?;
    let text = String::from_utf8_lossy(&output.stdout);
    let number = text.split([' ', '=', '\n']).find(|word| word.starts_with(char::is_numeric));
    Ok(number.unwrap_or_default().into())
}

/// Whether a compiler finds a peer's header.
pub fn require_header(compiler: &str, header: &str) -> Result<(), Missing> {
    let output =
        Command::new(compiler).args(["-E", "-include", header, "-xc", "/dev/null"]).output();
    let found = output.is_ok_and(|output| output.status.success());
    found.then_some(()).ok_or_else(|| Missing(format!("no `{header}`")))
}

pub fn free_port() -> Result<String> {
    Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port().to_string())
}
