//! One producer, one pipe and one consumer.

use std::process::Command;

use anyhow::Result;

use super::memory;
use crate::child::{Child, Figures, run};
use crate::contest::{Contest, OURS};
use crate::csl::{PLAIN, TCP, module};
use crate::lab::Lab;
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
        .side(OURS, |lab| run(stream(lab, TCP, MIB, large_count(lab))?))
        .side("iperf3", |lab| iperf::stream(lab, large_count(lab)))
        .row(work, "bandwidth", Unit::BytesPerSecond, Target::AtLeast(0.5))
}

pub fn small() -> Contest {
    Contest::new("pipe-small")
        .side(OURS, |lab| run(stream(lab, TCP, SMALL, small_count(lab))?))
        .side("Redis", |lab| {
            let [consumer, producer] = ends(SMALL, small_count(lab) / 10);
            Redis.run(lab, &["stream", "queue_redis"], &[&consumer, &producer])
        })
        .row("A pipe of 64 B messages", "rate", Unit::PerSecond, Target::AtLeast(3.0))
}

/// With no flag. A larger kernel pipe wakes its ends less often, but is colder in the cache.
pub fn against_kernel() -> [Contest; 2] {
    let contest = |name, size, count: fn(&Lab) -> usize| {
        let kernel = |defines| move |lab: &Lab| kernel_stream(lab, defines, size, count(lab));
        Contest::new(name)
            .side(OURS, move |lab| run(stream(lab, PLAIN, size, count(lab))?))
            .side("A kernel pipe", kernel(&[]))
            .side("One that holds 1 MiB", kernel(&["-DCAPACITY=1048576"]))
    };
    let small = contest("pipe-kernel-small", SMALL, |lab| lab.size(2_000_000, 5_000));
    let large = contest("pipe-kernel-large", MIB, |lab| 2 * large_count(lab));
    let work = |size| format!("A pipe of {size} messages, with no flag");
    [
        small.row(&work("64 B"), "rate", Unit::PerSecond, Target::AtLeast(5.0)),
        large.row(&work("1 MiB"), "bandwidth", Unit::BytesPerSecond, Target::AtLeast(1.5)),
    ]
}

pub fn large_growth() -> Contest {
    memory::growth("memory-pipe-large", "10 GiB through a pipe in 1 MiB messages", |lab, times| {
        memory::private_peaks(stream(lab, TCP, MIB, times * large_count(lab))?)
    })
}

pub fn small_growth() -> Contest {
    memory::growth("memory-pipe-small", "2 million 64 B messages through a pipe", |lab, times| {
        memory::private_peaks(stream(lab, TCP, SMALL, times * small_count(lab))?)
    })
}

pub fn ends(size: usize, count: usize) -> [String; 2] {
    ["consumer", "producer"].map(|role| format!("{role} {size} {count}"))
}

pub fn stream(lab: &Lab, flags: &[&str], size: usize, count: usize) -> Result<Command> {
    let program = lab.cc(&["stream", "queue_pipe"])?;
    let [consumer, producer] = ends(size, count);
    let consumer = module("consumer", &program, &consumer);
    let producer = module("producer", &program, &producer);
    let pipes = format!("f: data (type = pipe) -> {consumer} -> f: go (type = pipe)");
    lab.prun_with(&format!("{producer} -> {pipes} -> m: producer;"), flags)
}

fn kernel_stream(lab: &Lab, defines: &[&str], size: usize, count: usize) -> Result<Figures> {
    let program = lab.build(lab.command("cc"), &["stream", "queue_fifo"], defines)?;
    let [consumer, producer] = ends(size, count);
    let consumer = Child::start(&mut lab.program(&program, &consumer))?;
    run(lab.program(&program, &producer))?;
    consumer.figures()
}
