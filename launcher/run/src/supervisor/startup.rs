//! Bringing a host up: its programs, its daemons, and the way to each daemon that it calls.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::Path;

use sng_agent::protocol::Order;
use sng_wire::control::{self, Ready};

use super::context::{Context, Phase};
use super::hosts::Stage;
use crate::Verdict;
use crate::layout::number;

#[derive(Default)]
pub struct Startup {
    /// What each daemon that has come up has said.
    ready: HashMap<usize, Ready>,
    /// For each host, the answers that keep it at its stage.
    answers_due: HashMap<usize, usize>,
    /// The hosts that have yet to be routed, in the order in which they were prepared.
    prepared: Vec<usize>,
    /// Those that have come to serve, until they are collected.
    serving: Vec<usize>,
    warnings: HashSet<String>,
}

impl Startup {
    /// Tells a host that has been called its part, which the layout must have by now.
    pub fn prepare(&mut self, cx: &mut Context, host: usize) {
        if cx.hosts.advance(host, Stage::Preparing) {
            let preparation = cx.layout.preparation(host);
            self.answers_due.insert(host, 1 + preparation.daemons.len());
            cx.send(host, Order::Prepare(Box::new(preparation)));
        }
    }

    /// Has a guest that is being prepared wait until its entrances expect its `tsh`.
    pub fn announce(&mut self, cx: &mut Context, host: usize, relay: usize) {
        for entrance in cx.layout.entrances() {
            *self.answers_due.entry(host).or_default() += 1;
            cx.order_daemon(entrance, control::Order::Expect(number(relay)));
        }
    }

    pub fn on_expected(&mut self, cx: &mut Context, relay: usize) {
        if let Some(host) = cx.layout.daemons.get(relay).map(|it| it.host) {
            self.answered(cx, host);
        }
    }

    pub fn ready(&self, daemon: usize) -> Option<&Ready> {
        self.ready.get(&daemon)
    }

    pub fn on_prepared(&mut self, cx: &mut Context, host: usize, paths: &[OsString]) {
        if !std::mem::replace(&mut cx.hosts[host].has_started, true) {
            warn_of_substitutes(cx, host, paths);
            self.answered(cx, host);
        }
    }

    /// What many hosts have to say is shown for the first.
    pub fn on_warning(&mut self, cx: &mut Context, host: usize, text: String) {
        let line = format!("warning: on {}, {text}", cx.layout.host_name(host));
        if self.warnings.insert(text) {
            cx.notice(line);
        }
    }

    pub fn on_ready(&mut self, cx: &mut Context, daemon: usize, ready: Ready) {
        if self.ready.insert(daemon, ready).is_none() {
            self.answered(cx, cx.layout.daemons[daemon].host);
        }
    }

    pub fn on_probed(
        &mut self,
        cx: &mut Context,
        host: usize,
        daemon: usize,
        result: Result<SocketAddr, Vec<String>>,
    ) {
        match result {
            Ok(address) if link(cx, host, daemon, address) => self.answered(cx, host),
            Err(tried) if daemon < cx.layout.daemons.len() && !cx.is_stopping() => {
                let text = format!(
                    "{} cannot connect to {}. If a firewall is in the way, open some ports and \
                     name them with --ports. It tried:\n  {}",
                    cx.layout.host_name(host),
                    cx.layout.daemon_title(daemon),
                    tried.join("\n  ")
                );
                cx.fail_on(host, Verdict::NotStarted, text);
            }
            _ => {}
        }
    }

    /// Routes the hosts that can be, and returns those that have come to serve since the last call.
    pub fn advance(&mut self, cx: &mut Context) -> Vec<usize> {
        // A host that comes to a running run calls only daemons that listen already.
        let all_listen = cx.phase != Phase::Preparing || cx.hosts.have_reached(Stage::Prepared);
        if all_listen && !cx.is_stopping() {
            std::mem::take(&mut self.prepared).into_iter().for_each(|host| self.route(cx, host));
        }
        std::mem::take(&mut self.serving)
    }

    fn route(&mut self, cx: &mut Context, host: usize) {
        if !cx.hosts.advance(host, Stage::Routing) {
            return;
        }
        let listens_at = |daemon| self.ready.get(&daemon)?.tcp;
        let probes = cx.layout.probes(host, listens_at);
        for (daemon, address) in cx.layout.local_routes(host, listens_at) {
            link(cx, host, daemon, address);
        }
        self.answers_due.insert(host, 1 + probes.len());
        probes.into_iter().for_each(|probe| cx.send(host, Order::Probe(probe)));
        self.answered(cx, host);
    }

    fn answered(&mut self, cx: &mut Context, host: usize) {
        let Some(due @ 1..) = self.answers_due.get_mut(&host) else { return };
        *due -= 1;
        let (next, queue) = match cx.hosts.stage(host) {
            Stage::Preparing if *due == 0 => (Stage::Prepared, &mut self.prepared),
            Stage::Routing if *due == 0 => (Stage::Serving, &mut self.serving),
            _ => return,
        };
        cx.hosts.advance(host, next);
        queue.push(host);
    }

    /// One line, however many daemons could not have io_uring.
    pub fn report_fallbacks(&self, cx: &mut Context) {
        let fallback = |(index, daemon): (usize, &crate::layout::Daemon)| {
            let ready = self.ready(index)?;
            Some((daemon.host, ready.io, ready.fallback.as_ref()?))
        };
        let mut fallbacks =
            Vec::from_iter(cx.layout.daemons.iter().enumerate().filter_map(fallback));
        fallbacks.sort_by_key(|fallback| fallback.0);
        fallbacks.dedup_by_key(|fallback| fallback.0);
        if let [(host, io, reason), others @ ..] = &fallbacks[..] {
            let host = cx.layout.host_name(*host);
            let others = match others.len() {
                0 => String::new(),
                count => format!(" and {count} more"),
            };
            cx.notice(format!("using {io} on {host}{others}, where io_uring is refused: {reason}"));
        }
    }
}

pub fn on_refused(cx: &mut Context, host: usize, reasons: Vec<String>) {
    for reason in reasons {
        cx.fail_on(
            host,
            Verdict::NotStarted,
            format!("on {}, {reason}", cx.layout.host_name(host)),
        );
    }
}

/// Has a host call a daemon. False if it has been told to before.
fn link(cx: &mut Context, host: usize, daemon: usize, address: SocketAddr) -> bool {
    let caller = cx.layout.set_route(host, daemon, address);
    caller.map(|it| cx.order_daemon(it, control::Order::Link(number(daemon), address))).is_some()
}

fn warn_of_substitutes(cx: &mut Context, host: usize, paths: &[OsString]) {
    let found = cx.layout.programs(host).into_iter().zip(paths.iter().map(Path::new));
    // Only a displaced program has its own directory before the usual two, or before a copy.
    let substitutes = found.filter(|(program, path)| {
        let usual = if program.original.is_some() { 0 } else { 2 };
        program.candidates.len() > usual && !path.ends_with(&program.candidates[0])
    });
    let warnings = substitutes.map(|(program, path)| {
        let (wanted, path) = (program.candidates[0].display(), path.display());
        format!("warning: {wanted} cannot be run, so {path} is used")
    });
    Vec::from_iter(warnings).into_iter().for_each(|text| cx.notice(text));
}
