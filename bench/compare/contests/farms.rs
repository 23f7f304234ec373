//! The farm of empty tasks on one host, against Redis.

use crate::contest::{Contest, OURS};
use crate::csl::{BATCH_TCP, PLAIN, TCP, describe};
use crate::farm::System::{RedisCalls, RedisPipelined, Synergy};
use crate::farm::{BY_HAND, Farm, SINGLY, System};
use crate::lab::Lab;
use crate::verdict::Target::{self, AtLeast};
use crate::verdict::Unit;

pub fn against_redis() -> Vec<Contest> {
    let calls = ("Redis, a call at a time", RedisCalls);
    let pipelined = ("Redis, pipelined", RedisPipelined(SINGLY));
    vec![
        duel("farm-plain", PLAIN, calls, AtLeast(15.0)),
        duel("farm-tcp", TCP, calls, AtLeast(1.2)),
        duel("farm-batch-redis", BATCH_TCP, pipelined, AtLeast(10.0)),
    ]
}

/// A peer whose program does by hand what `--batch` does for ours.
pub fn hardest() -> Contest {
    let by_hand = ("Redis, 16 tasks a message", RedisPipelined(BY_HAND));
    duel("hardest-redis", BATCH_TCP, by_hand, Target::Ahead)
}

fn duel(
    name: &'static str,
    flags: &'static [&'static str],
    (peer, system): (&str, System),
    target: Target,
) -> Contest {
    let rate = |system| move |lab: &Lab| Farm::new(lab, "rate", 2).run(lab, system);
    let contest = Contest::new(name).side(OURS, rate(Synergy(flags))).side(peer, rate(system));
    contest.row(&describe(flags), "rate", Unit::PerSecond, target)
}
