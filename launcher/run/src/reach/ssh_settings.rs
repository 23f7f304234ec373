//! What ssh would do for a destination, as it says itself. Nothing here connects to anything.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use sng_plan::Host;

use super::commands::Ssh;

/// The settings that decide whether a login gets through.
const OF_THE_LOGIN: &str = "user port identityfile certificatefile identityagent pkcs11provider \
    proxyjump proxycommand gssapiauthentication hostbasedauthentication";

pub struct Settings {
    /// The output of `ssh -G`.
    lines: String,
    /// The configuration files that it read.
    pub sources: Vec<PathBuf>,
}

impl Settings {
    /// `options` follow the user's own.
    pub fn of(ssh: &Ssh, host: &Host, destination: &str, options: &[&str]) -> Option<Self> {
        let mut command = ssh.command();
        command.args(["-G", "-v"]).args(options);
        command.args(host.login.iter().flat_map(|login| ["-l", login])).args(["--", destination]);
        let said = command.stdin(Stdio::null()).output().ok().filter(|it| it.status.success())?;
        let trace = String::from_utf8_lossy(&said.stderr);
        let sources = trace.lines().filter_map(|it| it.split_once("Reading configuration data "));
        let sources = sources.map(|(_, path)| path.trim_end().into()).collect();
        Some(Self { lines: String::from_utf8_lossy(&said.stdout).into(), sources })
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.lines.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(' '))
    }

    pub fn of_the_login(&self) -> BTreeSet<&str> {
        let is_key = |key| OF_THE_LOGIN.split_whitespace().any(|it| it == key);
        self.lines.lines().filter(|line| line.split(' ').next().is_some_and(is_key)).collect()
    }

    /// The files of known hosts that exist.
    pub fn key_files(&self) -> Vec<PathBuf> {
        let lists = ["userknownhostsfile", "globalknownhostsfile"].map(|key| self.get(key));
        let home = std::env::home_dir().unwrap_or_default();
        let expand = |it: &str| it.strip_prefix("~/").map_or(it.into(), |rest| home.join(rest));
        let files = lists.into_iter().flatten().flat_map(str::split_whitespace).map(expand);
        files.filter(|file| file.is_file()).collect()
    }

    /// Whether it would accept the host's key. A certificate is likely to list names, and no address.
    pub fn accepts_host(&self, is_name: bool) -> bool {
        if matches!(self.get("stricthostkeychecking"), Some("false" | "accept-new")) {
            return true;
        }
        let alias = self.get("hostkeyalias");
        let plain = alias.or(self.get("hostname")).unwrap_or_default().to_owned();
        let port = self.get("port").filter(|&port| port != "22" && alias.is_none());
        let has_key = |file: &PathBuf, entry: &String| {
            let mut search = Command::new("ssh-keygen");
            search.args(["-q", "-F", entry, "-f"]).arg(file).stdin(Stdio::null());
            let found = search.output().map(|it| it.stdout).unwrap_or_default();
            let counts = |line: &str| {
                !line.starts_with(['#', '@']) || is_name && line.starts_with("@cert-authority")
            };
            String::from_utf8_lossy(&found).lines().any(counts)
        };
        let entries = [port.map(|port| format!("[{plain}]:{port}")), Some(plain)];
        self.key_files().iter().any(|file| entries.iter().flatten().any(|it| has_key(file, it)))
    }
}
