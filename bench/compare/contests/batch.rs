//! Empty tasks with `--batch`: against peers that stream, and with names that are hard to deal.

use anyhow::Result;

use crate::child::Figures;
use crate::cluster::Delay;
use crate::contest::{Contest, OURS};
use crate::csl::{BATCH, BATCH_TCP};
use crate::farm::System::{Mpi, Synergy, ZeroMq};
use crate::farm::{BY_HAND, Farm, System};
use crate::lab::Lab;
use crate::payload::SMALL;
use crate::peers::iperf;
use crate::peers::mpi::Transport::Tcp;
use crate::verdict::Target::{self, AtLeast};
use crate::verdict::Unit;

const ZEROMQ: &str = "ZeroMQ";

/// Flags of the compiler. Both keep 10,000 tasks outstanding with two workers.
const WIDE: &[&str] = &["-DIN_FLIGHT=5000"];
const WIDE_BY_HAND: &[&str] = &[BY_HAND[0], "-DIN_FLIGHT=312"];

#[derive(Clone, Copy)]
enum Workers {
    /// Beside the master. Our tasks and results then cross the link twice as often as a peer's.
    OnLoopback,
    OnOtherHosts(usize),
}

pub fn on_loopback() -> Contest {
    let (workers, work) = (Workers::OnLoopback, "`--batch --transport tcp`, 2 workers");
    workers.with_names(workers.with_peers(workers.contest("batch-tcp"), work), "The same")
}

pub fn across() -> Vec<Contest> {
    let (one, two) = (Workers::OnOtherHosts(1), Workers::OnOtherHosts(2));
    let work = "`--batch`, 2 workers on another host";
    vec![
        one.with_names(one.with_peers(one.contest("cluster-batch").rounds(5), work), "The same"),
        two.with_names(
            two.contest("cluster-kinds").rounds(5),
            "`--batch`, a worker on each of 2 hosts",
        ),
        one.contest("cluster-sealing")
            .side("`--no-encrypt`", one.side(Synergy(&["--batch", "--no-encrypt"])))
            .row(&format!("What sealing costs: {work}"), "rate", Unit::PerSecond, Target::None),
        delayed(),
    ]
}

impl Workers {
    fn ours(self) -> System {
        Synergy(if let Self::OnLoopback = self { BATCH_TCP } else { BATCH })
    }

    fn run(self, lab: &Lab, system: System, defines: &'static [&str]) -> Result<Figures> {
        // Ten windows, so that the window is mostly full.
        let farm = Farm { wave: lab.size(100_000, 1000), defines, ..Farm::new(lab, "rate", 2) };
        match self {
            Self::OnLoopback => farm.run(lab, system),
            Self::OnOtherHosts(hosts) => farm.run_across(lab, system, hosts),
        }
    }

    fn side(self, system: System) -> impl Fn(&Lab) -> Result<Figures> {
        // MPI counts its window in messages.
        let window = if let Mpi(..) = system { &[] } else { WIDE };
        move |lab| self.run(lab, system, window)
    }

    fn contest(self, name: &'static str) -> Contest {
        Contest::new(name).side(OURS, self.side(self.ours()))
    }

    fn with_peers(self, contest: Contest, work: &str) -> Contest {
        let mut contest = contest
            .side(ZEROMQ, self.side(ZeroMq))
            .row(work, "rate", Unit::PerSecond, AtLeast(1.5))
            .between(OURS, ZEROMQ);
        for (window, defines) in [("2 in flight", BY_HAND), ("our window", WIDE_BY_HAND)] {
            let mpi = format!("MPI, TCP, 16 tasks a message, {window}");
            contest = contest
                .mpi_side(&mpi, |mpi| self.side(Mpi(mpi, Tcp, defines)))
                .row("The same", "rate", Unit::PerSecond, AtLeast(2.5))
                .between(OURS, &mpi);
        }
        contest
    }

    fn with_names(self, contest: Contest, work: &str) -> Contest {
        const VARIANTS: [(&str, &[&str]); 2] = [
            ("Names in hexadecimal", &[WIDE[0], "-DHEXADECIMAL"]),
            ("Two kinds interleaved", &[WIDE[0], "-DTWO_KINDS"]),
        ];
        VARIANTS.into_iter().fold(contest, |contest, (names, defines)| {
            contest
                .side(names, move |lab| self.run(lab, self.ours(), defines))
                .row(work, "rate", Unit::PerSecond, AtLeast(0.5))
                .between(names, OURS)
        })
    }
}

/// The delay is made by a program that copies every packet, so iperf3 shows what is left of the
/// link. It may be the limit of both farms.
fn delayed() -> Contest {
    fn with_delay(lab: &Lab, work: impl FnOnce() -> Result<Figures>) -> Result<Figures> {
        let cluster = lab.cluster(1)?;
        let _delay = Delay::start(&cluster)?;
        work()
    }
    let farm = |system| {
        let side = Workers::OnOtherHosts(1).side(system);
        move |lab: &Lab| {
            let mut figures = with_delay(lab, || side(lab))?;
            figures.insert("bandwidth".into(), figures["rate"] * SMALL as f64);
            Ok(figures)
        }
    };
    let work = "`--batch`, 2 workers on another host, with 1 ms of delay each way";
    Contest::new("cluster-delay")
        .rounds(5)
        .side(OURS, farm(Synergy(BATCH)))
        .side(ZEROMQ, farm(ZeroMq))
        .side("iperf3", |lab| with_delay(lab, || iperf::across(&*lab.cluster(1)?, lab.size(32, 2))))
        .row(work, "rate", Unit::PerSecond, Target::None)
        .between(OURS, ZEROMQ)
        .row("The same: the tasks' bytes, one way", "bandwidth", Unit::BytesPerSecond, Target::None)
        .between(OURS, "iperf3")
}
