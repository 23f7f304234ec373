//! Delay on the first test host's link. Not every kernel has netem, so `wirefilter` adds it:
//!
//! ```text
//! switch - near (tap) - wirefilter - hub - far (tap) - wire (bridge) - node1
//! ```

use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::Cluster;
use super::fixture::Fixture;
use crate::child::{Child, run};
use crate::missing::Missing;

/// In each direction, in milliseconds.
const DELAY: f64 = 1.0;

/// `wirefilter` can open only one tap itself. The hub joins it to the other.
const HUB: &str = "/run/hub";

/// The taps' queues are long, so that a burst is delayed and not dropped.
const DETOUR: &str = "tuntap add near mode tap
    tuntap add far mode tap
    link add wire up type bridge
    link set near master switch up txqueuelen 10000
    link set far master wire up txqueuelen 10000
    link set node1 master wire";

const DIRECT: &str = "link set node1 master switch
    link delete wire
    link delete near
    link delete far";

/// The link is delayed until this is dropped.
pub struct Delay<'a> {
    fixture: &'a Fixture,
    relays: Vec<Child>,
}

impl<'a> Delay<'a> {
    pub fn start(cluster: &'a Cluster) -> Result<Self> {
        let only_virtual = || Missing("only a test host's link can be delayed".into());
        let fixture = cluster.fixture.as_ref().ok_or_else(only_virtual)?;
        for tool in ["wirefilter", "vde_switch"] {
            let is_there = Command::new(tool).arg("--help").output().is_ok();
            ensure!(is_there, Missing(format!("no `{tool}`")));
        }
        let mut delay = Self { fixture, relays: Vec::new() };
        delay.rewire(DETOUR)?;
        delay.relay(&format!("vde_switch --hub --tap far --sock {HUB}"), "far")?;
        delay.relay(&format!("wirefilter -v {HUB}:tap://near -d {DELAY}"), "near")?;
        // `wirefilter` counts whole milliseconds, so a round trip may lose up to one of its two.
        let shortest = shortest_round_trip(cluster)?;
        ensure!(shortest >= DELAY, "the delay is missing: a round trip took {shortest} ms");
        Ok(delay)
    }

    fn rewire(&self, changes: &str) -> Result<()> {
        run(self.fixture.at_switch(&format!("echo '{changes}' | ip -batch -"))).map(drop)
    }

    /// Starts a program, and waits until it has opened its tap.
    fn relay(&mut self, line: &str, tap: &str) -> Result<()> {
        const PATIENCE: Duration = Duration::from_secs(10);
        self.relays.push(Child::start(&mut self.fixture.at_switch(&format!("exec {line} 2>&1")))?);
        let (since, show) = (Instant::now(), format!("ip link show {tap}"));
        while !Child::start(&mut self.fixture.at_switch(&show))?.output()?.contains("LOWER_UP") {
            ensure!(since.elapsed() < PATIENCE, "`{line}` did not start");
            thread::sleep(Duration::from_millis(10));
        }
        Ok(())
    }
}

impl Drop for Delay<'_> {
    fn drop(&mut self) {
        // The hub last, since `wirefilter` depends on it.
        self.relays.drain(..).rev().for_each(drop);
        _ = self.rewire(DIRECT);
    }
}

/// In milliseconds, as the first host's kernel has seen it on a new ssh connection.
fn shortest_round_trip(cluster: &Cluster) -> Result<f64> {
    let own_connection = "set -- $SSH_CLIENT && ss --tcp --info --numeric dport = :$2";
    let report = Child::start(cluster.on_host(0).arg(own_connection))?.output()?;
    let shortest = report.split_whitespace().find_map(|word| word.strip_prefix("minrtt:"));
    Ok(shortest.with_context(|| format!("`ss` told no round trip:\n{report}"))?.parse()?)
}
