//! A user at the console of a cluster, with an application in their home directory.

use std::fs::{self, File};
use std::ops::Deref;
use std::path::PathBuf;
use std::process::Command;

use super::fixture::Cluster;
use crate::running::fixture::cast;
use crate::support::{Finished, SNG, Sandbox, Started, run, start, wait_until};

/// Long enough for a busy machine's hosts, and short enough to wait for.
pub const IMPATIENT: &str = "--host-timeout 6";

pub struct Lab {
    cluster: Cluster,
    nodes: usize,
    /// Where programs are built, before they are copied to the console.
    pub bench: Sandbox,
}

impl Deref for Lab {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.cluster
    }
}

impl Lab {
    /// The nodes have nothing of ours.
    pub fn bare(nodes: usize, options: &[&str], bench: Sandbox) -> Option<Self> {
        let lab = Self { cluster: Cluster::up(nodes, options)?, nodes, bench };
        lab.deliver();
        Some(lab)
    }

    /// The nodes have `sng` in their caches already, which saves sending it.
    pub fn up(nodes: usize, options: &[&str], bench: Sandbox) -> Option<Self> {
        let lab = Self::bare(nodes, options, bench)?;
        let digest = sng_stage::digest(File::open(SNG).unwrap()).unwrap();
        for node in lab.nodes() {
            let entry = lab.home(&node).join(".cache/sng").join(&digest);
            fs::create_dir_all(&entry).unwrap();
            lab.hand_over(&node);
            fs::hard_link(lab.commands("console").join("sng"), entry.join("sng")).unwrap();
        }
        Some(lab)
    }

    pub fn nodes(&self) -> impl Iterator<Item = String> + use<> {
        (1..=self.nodes).map(|number| format!("node{number}"))
    }

    /// Where the test finds a directory that is on the `PATH` of `host`.
    pub fn commands(&self, host: &str) -> PathBuf {
        self.home(host).join("../../bin")
    }

    /// Copies all that is on the bench to the console.
    pub fn deliver(&self) {
        self.copy(".", "console", ".");
    }

    pub fn copy(&self, name: &str, host: &str, to: &str) {
        let to = self.home(host).join(to);
        run(self.bench.command("cp").args(["-r", "--remove-destination", name]).arg(to)).succeeds();
        self.hand_over(host);
    }

    fn hand_over(&self, host: &str) {
        run(Command::new("chown").args(["-R", "4242:4242"]).arg(self.home(host))).succeeds();
    }

    pub fn cast(&self, master: &str, workers: &str) {
        cast(&self.bench, master, workers);
        self.deliver();
    }

    pub fn csl(&self, statements: &str) {
        self.write("console", "app.csl", format!("configuration: app; {statements}"));
    }

    /// Has every ssh login to `host` run as the last words of `command`.
    pub fn wrap_logins(&self, host: &str, command: &str) {
        let key = fs::read_to_string(self.home("console").join(".ssh/authorized_keys")).unwrap();
        let forced = format!(r#"command="{command} sh -c \"$SSH_ORIGINAL_COMMAND\"" {key}"#);
        self.write(host, ".ssh/authorized_keys", forced);
    }

    /// Starts a line of bash on the console.
    pub fn start(&self, line: &str) -> Started {
        // The shell stays, so that stopping its command does not stop the way into the cluster.
        let line = format!("{line}\nexit $?");
        start(&mut self.command("console", &["bash", "-o", "pipefail", "-c", &line]))
    }

    pub fn run(&self, line: &str) -> Finished {
        self.start(line).finish()
    }

    #[track_caller]
    pub fn user(&self, host: &str, line: &str) -> String {
        run(&mut self.command(host, &["sh", "-ec", line])).succeeds().stdout
    }

    #[track_caller]
    pub fn root(&self, host: &str, line: &str) -> String {
        run(&mut self.as_root(host, &["sh", "-ec", line])).succeeds().stdout
    }

    /// Makes `host` drop the packets that come in and match `rule`, in place of any earlier rule.
    pub fn drop_packets(&self, host: &str, rule: &str) {
        let chain = format!("chain in {{ type filter hook input priority 0; {rule} drop; }}");
        self.root(
            host,
            &format!("nft flush ruleset; echo 'table inet t {{ {chain}; }}' | nft -f -"),
        );
    }

    /// The ids of the user's processes on `host` whose program and first argument end in `words`.
    pub fn find(&self, host: &str, words: &str) -> Vec<i32> {
        let starts = |line: &str| line.split(' ').take(2).collect::<Vec<_>>().join(" ");
        let found = self.processes(host).into_iter().filter(|it| starts(&it.1).ends_with(words));
        found.map(|(pid, _)| pid).collect()
    }

    pub fn signal(&self, host: &str, words: &str, signal: &str) {
        self.root(host, &format!("kill -{signal} {}", self.find(host, words)[0]));
    }

    /// What is left of runs on `host`. The system's sshd may hold a dead connection for minutes.
    pub fn leftovers(&self, host: &str) -> Vec<String> {
        let commands = self.processes(host).into_iter().map(|(_, command)| command);
        commands.filter(|it| !it.starts_with("sshd") && !it.ends_with("<defunct>")).collect()
    }

    pub fn await_nothing_left(&self) {
        for host in self.nodes().chain(["console".into()]) {
            wait_until(&format!("nothing is left on {host}"), || self.leftovers(&host).is_empty());
        }
    }
}
