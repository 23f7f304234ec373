//! A cluster of test hosts, made by `tests/cluster.sh`.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::{MetadataExt, chown};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::support::{SNG, repository, run, skip, wait_until};

/// The hosts `console` and `node1` to `nodeN`. The console has `sng` on its `PATH` and the nodes in
/// its `~/.sng_hosts`. All of it goes when this is dropped, or when the test process dies.
pub struct Cluster {
    /// Holds the cluster up until its standard input closes.
    script: Child,
    state: PathBuf,
    _parent: TempDir,
}

fn script(state: &Path) -> Command {
    let mut command = Command::new(repository().join("launcher/tests/cluster.sh"));
    command.arg("-d").arg(state).stdin(Stdio::null());
    command
}

/// Why this machine cannot make a cluster, if it cannot.
fn obstacle(slurm: bool) -> Option<String> {
    let unshare = Command::new("unshare").args(["--net", "--pid", "--fork", "true"]).output();
    if !nix::unistd::geteuid().is_root() || !unshare.is_ok_and(|output| output.status.success()) {
        return Some("test hosts need root, with the right to make namespaces".into());
    }
    let path = std::env::var("PATH").unwrap_or_default() + ":/usr/sbin:/sbin";
    let installed = |tool: &&str| std::env::split_paths(&path).any(|dir| dir.join(tool).exists());
    let for_slurm: &[&str] = if slurm { &["munged", "slurmctld", "slurmd", "srun"] } else { &[] };
    let mut tools = ["ip", "sshd", "ssh"].iter().chain(for_slurm).copied();
    tools.find(|tool| !installed(tool)).map(|tool| format!("{tool} is not installed"))
}

impl Cluster {
    /// `options` are those of `cluster.sh up`, such as `--slurm` and `--decoy`.
    /// `None` means that the test cannot run here, and has been reported as skipped.
    pub fn up(nodes: usize, options: &[&str]) -> Option<Self> {
        if let Some(obstacle) = obstacle(options.contains(&"--slurm")) {
            skip(&obstacle);
            return None;
        }
        let parent = TempDir::new().unwrap();
        let state = parent.path().join("cluster");
        let mut up = script(&state);
        up.args(["up", &nodes.to_string(), "--attached", "--sng", SNG]).args(options);
        let script = up.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut cluster = Self { script, state, _parent: parent };
        let mut line = String::new();
        BufReader::new(cluster.script.stdout.take().unwrap()).read_line(&mut line).unwrap();
        assert!(line.starts_with("up:"), "the cluster did not start");
        Some(cluster)
    }

    /// A command that runs on `host` as the user `tester`, at home, with a clean environment.
    /// To set variables, start `words` with `env`.
    pub fn command(&self, host: &str, words: &[&str]) -> Command {
        let mut command = script(&self.state);
        command.args(["run", host]).args(words);
        command
    }

    /// The same as root, for changing a host's network or killing its processes.
    pub fn as_root(&self, host: &str, words: &[&str]) -> Command {
        let mut command = script(&self.state);
        command.args(["run", "--root", host]).args(words);
        command
    }

    /// A command that prints the packets between the hosts, until its standard input ends.
    pub fn packet_dump(&self) -> Command {
        let mut command = script(&self.state);
        command.arg("capture");
        command
    }

    /// Where the test finds what `host` sees as `/home/tester`.
    pub fn home(&self, host: &str) -> PathBuf {
        self.state.join("hosts").join(host).join("home/tester")
    }

    /// Writes a file of the user's, in the home directory of `host`.
    pub fn write(&self, host: &str, name: &str, contents: impl AsRef<[u8]>) {
        let (home, path) = (fs::metadata(self.home(host)).unwrap(), self.home(host).join(name));
        fs::write(&path, contents).unwrap();
        chown(&path, Some(home.uid()), Some(home.gid())).unwrap();
    }

    /// The user's live processes on `host`, as id and command line. All hosts share one set of ids,
    /// which holds only within the cluster.
    pub fn processes(&self, host: &str) -> Vec<(i32, String)> {
        let list = "exec pgrep --list-full --uid tester --ns $$ --nslist net";
        let found = run(&mut self.as_root(host, &["sh", "-c", list]));
        assert!(matches!(found.status.code(), Some(0 | 1)) && found.stderr.is_empty(), "{found:?}");
        let lines = found.stdout.lines().map(|line| line.split_once(' ').unwrap());
        lines.map(|(pid, command)| (pid.parse().unwrap(), command.into())).collect()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        drop(self.script.stdin.take());
        let _ = self.script.wait();
    }
}

#[test]
fn ssh_reaches_distinct_hosts_that_share_no_files() {
    let Some(cluster) = Cluster::up(2, &["--decoy"]) else { return };
    cluster.write("console", "only-here", "");
    run(&mut cluster.command("console", &["touch", "only-here", "/tmp/only-here"])).succeeds();
    let describe = "hostname; id -un; ls . /tmp | grep -c only-here; hostname -I";
    for (target, name, address) in
        [("node1", "node1", "10.77.0.1"), ("10.77.0.2", "node2", "10.77.0.2")]
    {
        let seen = run(&mut cluster.command("console", &["ssh", target, describe])).succeeds();
        let seen: Vec<_> = seen.stdout.split_whitespace().collect();
        assert_eq!(seen, [name, "tester", "0", "172.17.0.1", address]);
    }
    run(&mut cluster.command("node2", &["ssh", "console", describe]))
        .prints("console\ntester\n2\n");
}

#[test]
fn srun_reaches_distinct_hosts() {
    let Some(cluster) = Cluster::up(2, &["--slurm"]) else { return };
    let describe = "echo $SLURMD_NODENAME $(hostname) $(id -un) $(hostname -I)";
    let seen = run(&mut cluster.command("console", &["srun", "-N2", "sh", "-c", describe]));
    seen.succeeds()
        .prints("node1 node1 tester 10.77.0.1\n")
        .prints("node2 node2 tester 10.77.0.2\n");
}

#[test]
fn nothing_outlives_a_cluster_even_when_its_script_is_killed() {
    for killed in [false, true] {
        let Some(mut cluster) = Cluster::up(2, &[]) else { return };
        let marker = format!("lingerer-of-{}", cluster.script.id());
        let linger = format!("setsid -f bash -c 'exec -a {marker} sleep 600' >/dev/null 2>&1");
        run(&mut cluster.command("console", &["ssh", "node2", &linger])).succeeds();
        let lingerer = format!("{marker} 600");
        let is_on = |host| cluster.processes(host).iter().any(|(_, command)| *command == lingerer);
        wait_until("the process runs", || is_on("node2"));
        assert!(!is_on("node1"));
        let is_running = || run(Command::new("pgrep").args(["-xf", &lingerer])).status.success();
        assert!(is_running());

        if killed {
            cluster.script.kill().unwrap();
            wait_until("the process is gone", || !is_running());
            run(script(&cluster.state).arg("down")).succeeds();
        } else {
            drop(cluster.script.stdin.take());
            assert!(cluster.script.wait().unwrap().success());
        }
        assert!(!is_running() && !cluster.state.exists());
    }
}
