//! One producer, one pipe and one consumer.

use std::process::Command;

use anyhow::Result;

use super::{OURS, memory};
use crate::contest::Contest;
use crate::lab::{Lab, module, run};
use crate::payload::{MIB, SMALL};
use crate::peers::iperf;
use crate::peers::redis::Flavour::Redis;
use crate::verdict::{Target, Unit};

fn large_count(lab: &Lab) -> usize {
    lab.size(1024, 32)
}

/// Several times what a pipe holds.
fn small_count(lab: &Lab) -> usize {
    lab.size(200_000, 5_000)
}

pub fn large() -> Contest {
    let work = "A pipe of 1 MiB messages (two hops)";
    Contest::new("pipe-large")
        .side(OURS, |lab| run(stream(lab, MIB, large_count(lab))?))
        .side("iperf3", |lab| iperf::stream(lab, large_count(lab)))
        .row(work, "bandwidth", Unit::BytesPerSecond, Target::AtLeast(0.5))
}

pub fn small() -> Contest {
    Contest::new("pipe-small")
        .side(OURS, |lab| run(stream(lab, SMALL, small_count(lab))?))
        .side("Redis", |lab| {
            let [consumer, producer] = ends(SMALL, small_count(lab) / 10);
            Redis.run(lab, &["stream", "queue_redis"], &[&consumer, &producer])
        })
        .row("A pipe of 64 B messages", "rate", Unit::PerSecond, Target::AtLeast(3.0))
}

pub fn large_growth() -> Contest {
    memory::growth("memory-pipe-large", "10 GiB through a pipe in 1 MiB messages", |lab, times| {
        memory::private_peaks(stream(lab, MIB, times * large_count(lab))?)
    })
}

pub fn small_growth() -> Contest {
    memory::growth("memory-pipe-small", "2 million 64 B messages through a pipe", |lab, times| {
        memory::private_peaks(stream(lab, SMALL, times * small_count(lab))?)
    })
}

pub fn ends(size: usize, count: usize) -> [String; 2] {
    ["consumer", "producer"].map(|role| format!("{role} {size} {count}"))
}

fn stream(lab: &Lab, size: usize, count: usize) -> Result<Command> {
    let program = lab.cc(&["stream", "queue_pipe"])?;
    let [consumer, producer] = ends(size, count);
    let consumer = module("consumer", &program, &consumer);
    let producer = module("producer", &program, &producer);
    let pipes = format!("f: data (type = pipe) -> {consumer} -> f: go (type = pipe)");
    lab.prun(&format!("{producer} -> {pipes} -> m: producer;"))
}
