//! Warning signals. A scheduler's one signal may be heard of from `prun` and from every host, and
//! becomes one order.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use nix::sys::signal::Signal;
use sng_agent::limits::{ECHO_TIME, SPREAD_TIME};
use sng_agent::protocol::Order;

use super::context::Context;

/// A host, or else `prun`.
type Witness = Option<usize>;

struct Round {
    began: Instant,
    witnesses: BTreeSet<Witness>,
    is_passed_on: bool,
}

#[derive(Default)]
pub struct Warnings(BTreeMap<Signal, Round>);

impl Warnings {
    pub fn hear(&mut self, signal: Signal, witness: Witness, now: Instant) {
        // One who tells of it again has had another.
        let is_over = |it: &Round| {
            it.is_passed_on && (it.witnesses.contains(&witness) || now >= it.began + ECHO_TIME)
        };
        self.0.retain(|&other, round| other != signal || !is_over(round));
        let new = || Round { began: now, witnesses: BTreeSet::new(), is_passed_on: false };
        self.0.entry(signal).or_insert_with(new).witnesses.insert(witness);
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.0.values().filter(|it| !it.is_passed_on).map(|it| it.began + SPREAD_TIME).min()
    }

    /// Passes on those that have had the time to reach the modules by themselves.
    pub fn advance(&mut self, cx: &mut Context) {
        for (signal, round) in &mut self.0 {
            if !round.is_passed_on && round.began + SPREAD_TIME <= cx.now {
                round.is_passed_on = true;
                cx.broadcast(|| Order::Warn(signal.as_str().into()));
            }
        }
    }
}
