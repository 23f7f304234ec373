//! A capture of all that crosses the test hosts' own link.

use std::io::PipeWriter;

use super::fixture::Cluster;
use crate::support::{Started, has, run, start, wait_until};

/// Sent in the clear at the end of each capture. That it shows proves that the capture can see a
/// marker, and has caught up.
const CONTROL: &str = "the-control-marker";

pub struct Capture<'a> {
    cluster: &'a Cluster,
    tcpdump: Started,
    lifeline: PipeWriter,
}

/// The packets of a capture that dropped none. Bytes that are not text are replaced.
pub struct Packets(String);

impl<'a> Capture<'a> {
    /// `None` means that the test cannot run here, and has been reported as skipped.
    pub fn start(cluster: &'a Cluster) -> Option<Self> {
        has("tcpdump").then(|| {
            let (input, lifeline) = std::io::pipe().unwrap();
            let tcpdump = start(cluster.packet_dump().stdin(input));
            wait_until("tcpdump listens", || tcpdump.stderr().contains("listening on"));
            Self { cluster, tcpdump, lifeline }
        })
    }

    pub fn finish(self) -> Packets {
        let send = format!("echo {CONTROL} >/dev/udp/node1/9");
        run(&mut self.cluster.command("console", &["bash", "-c", &send])).succeeds();
        wait_until("the capture shows the control", || self.tcpdump.stdout().contains(CONTROL));
        drop(self.lifeline);
        Packets(self.tcpdump.finish().says("\n0 packets dropped by kernel").stdout)
    }
}

impl Packets {
    /// Those of `markers` that show: as text, in hexadecimal, or as JSON writes a list of bytes.
    pub fn showing<'m>(&self, markers: &[&'m str]) -> Vec<&'m str> {
        let shows = |marker: &&str| {
            let hexadecimal: String = marker.bytes().map(|byte| format!("{byte:02x}")).collect();
            let list = Vec::from_iter(marker.bytes().map(|byte| byte.to_string())).join(",");
            [*marker, &hexadecimal, &list].iter().any(|form| self.0.contains(form))
        };
        markers.iter().copied().filter(shows).collect()
    }
}
