//! The result of `sng bench`, as `--json` writes it.

mod read;

use std::fmt;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};

pub use self::read::{ReadError, measured_link};

/// The version of the format. Fields may be added without changing it.
pub(crate) const FORMAT: u32 = 1;

/// What tells a result from other JSON.
pub(crate) const KIND: &str = "sng bench";

/// All that one command measured. Times are in microseconds, and a megabyte is 10^6 bytes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Results {
    /// Always `sng bench`.
    pub kind: String,
    /// The version of this format.
    pub format: u32,
    /// The release of Synergy that measured.
    pub release: String,
    /// When it began, in seconds since 1970.
    pub started: u64,
    /// False if it was interrupted, or a host failed midway.
    pub complete: bool,
    /// Why it is not complete, if that is known.
    pub stopped: Option<String>,
    /// The host of the daemons.
    pub home: String,
    /// The hosts that did not answer.
    pub left_out: Vec<String>,
    /// What the measurements say of each way to the home.
    pub links: Vec<Link>,
    /// What encryption costs on the first host's link.
    #[serde(default)]
    pub encryption: Vec<Encryption>,
    /// The home, and then each other host.
    pub hosts: Vec<Host>,
    /// The measurements.
    pub results: Vec<Measurement>,
}

/// The way from one host to the home. A tuple call takes `fixed_us + bytes / mb_per_s`.
///
/// A figure is missing if the sweep had no sizes or objects that could show it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Link {
    /// The client's host.
    pub host: String,
    /// What carries the calls.
    pub transport: Transport,
    /// The daemon's driver.
    pub io: Driver,
    /// The round trip of a tuple call with no payload.
    pub fixed_us: Option<f64>,
    /// The bandwidth of tuples, in the slower direction.
    pub mb_per_s: Option<f64>,
    /// The fixed cost of bare TCP.
    pub tcp_fixed_us: Option<f64>,
    /// The bandwidth of bare TCP, in the slower direction.
    pub tcp_mb_per_s: Option<f64>,
    /// `fixed_us` less `tcp_fixed_us`.
    pub overhead_us: Option<f64>,
    /// The shortest task that spends 90% of its time computing, with one small get and one put.
    pub shortest_task_us: Option<f64>,
    /// How it is worse than the other hosts' links, if it is.
    pub stands_out: Option<String>,
}

/// One of the measurements, against the same on a link that is only authenticated.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Encryption {
    #[serde(flatten)]
    pub case: Case,
    /// The median repeat's `p50_us`, without encryption.
    pub plain_us: f64,
    /// The same with it.
    pub encrypted_us: f64,
    /// How the second compares with the first.
    pub verdict: Verdict,
}

/// What the repeats of two measurements say of the second.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Better,
    Worse,
    Noise,
    TooFewRepeats,
}

/// A host, as its probe saw it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Host {
    /// Its name in the hosts file or the allocation.
    pub name: String,
    /// What `uname -r` prints.
    pub kernel: String,
    /// The cores that the probe could use.
    pub cores: usize,
    /// The address at which it reached the home, which shows the network that was measured.
    pub home_address: Option<IpAddr>,
    /// Those that are up.
    pub interfaces: Vec<Interface>,
}

/// A network interface.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Interface {
    /// Such as `eth0`.
    pub name: String,
    /// The speed that its driver claims, if any.
    pub mbit_per_s: Option<u64>,
    /// Its MTU in bytes.
    pub mtu: Option<u64>,
}

/// What was measured.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Case {
    /// The clients' host. `None` if they were spread over several.
    pub host: Option<String>,
    /// What carried the calls.
    pub transport: Transport,
    /// The driver of the object's daemon or, for bare TCP, of the `tsh` that it is compared with.
    pub io: Driver,
    /// The calls.
    #[serde(flatten)]
    pub traffic: Traffic,
}

/// A stream of calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Traffic {
    /// What is called.
    pub object: Object,
    /// Which way the payloads go.
    pub direction: Direction,
    /// The payload of one call.
    pub bytes: usize,
    /// The calls that a client sends before it waits.
    pub depth: usize,
    /// How many clients call at once.
    pub clients: usize,
    /// The calls a second that fall due, over all clients. `None` is as fast as they can.
    pub rate: Option<u64>,
    /// In a ramp, `rate` as a percentage of the most that the clients reached.
    pub load_percent: Option<u32>,
}

impl Traffic {
    /// Whether one client makes one call at a time, with no pause.
    pub fn is_lone(self) -> bool {
        (self.clients, self.depth, self.rate) == (1, 1, None)
    }
}

/// One case's figures. Percentiles are over the calls of all repeats, and rates are medians.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Measurement {
    #[serde(flatten)]
    pub case: Case,
    /// The calls that were timed.
    pub calls: u64,
    /// Those of them that fell due but were never sent. They count with their wait so far.
    pub unsent: u64,
    pub min_us: f64,
    /// The median round trip of one call.
    pub p50_us: f64,
    pub p90_us: f64,
    pub p99_us: f64,
    pub p999_us: f64,
    pub p9999_us: f64,
    pub max_us: f64,
    pub calls_per_s: f64,
    /// Payloads only, over all clients.
    pub mb_per_s: f64,
    /// The CPU time of the home's daemons or, for bare TCP, of the echo server.
    pub cpu_us_per_call: f64,
    /// Half the range of the repeats' `p50_us`, against their median.
    pub p50_spread_percent: f64,
    /// The same for `mb_per_s`.
    pub mb_spread_percent: f64,
    pub repeats: Vec<Repeat>,
}

/// One repeat of a measurement.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Repeat {
    pub p50_us: f64,
    pub p99_us: f64,
    pub mb_per_s: f64,
}

/// What a client calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Object {
    /// A plain socket, with nothing of Synergy in the way.
    Tcp,
    /// A tuple space.
    Tuple,
    /// A pair of pipes, to a module on the home and back.
    Pipe,
    /// A file.
    File,
}

/// Which way a call's payload goes. The other way carries a request or an acknowledgement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    /// To the home.
    Up,
    /// From the home.
    Down,
    /// Up and down in turn, as in a farm.
    Both,
}

/// What lies between a client and the home.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Transport {
    /// One host's shared memory and, for files, a Unix socket.
    SharedMemory,
    /// TCP within one host, between two daemons as if they were on two.
    Loopback,
    /// TCP between two.
    Network,
}

/// A daemon's I/O driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Driver {
    /// io_uring.
    Uring,
    /// epoll.
    Epoll,
}

/// These print as they are stored.
macro_rules! display_as_stored {
    ($($name:ty),*) => {$(
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.serialize(f)
            }
        }
    )*};
}
display_as_stored!(Object, Direction, Transport, Driver);

impl Results {
    /// The link that stands for all: the median by fixed cost, of those that do not stand out. TCP
    /// goes before shared memory, and io_uring before epoll.
    pub fn typical_link(&self) -> Option<&Link> {
        let mut links: Vec<_> =
            self.links.iter().filter_map(|it| Some((it.fixed_us?, it))).collect();
        let oddity = |it: &Link| {
            (
                it.transport == Transport::SharedMemory,
                it.stands_out.is_some(),
                it.io != Driver::Uring,
            )
        };
        let least = links.iter().map(|it| oddity(it.1)).min()?;
        links.retain(|it| oddity(it.1) == least);
        links.sort_by(|a, b| a.0.total_cmp(&b.0));
        Some(links[(links.len() - 1) / 2].1)
    }
}
