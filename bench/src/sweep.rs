//! From what the user asked for to the list of measurements.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::limits::{BATCH_BYTES, CLIENTS, IN_FLIGHT_BYTES, POINTS};
use crate::results::{Direction, Driver, Object, Traffic, Transport};
use crate::units::size;

const SIZES: [usize; 4] = [64, 4 << 10, 64 << 10, 1 << 20];
const DEPTHS: [usize; 2] = [1, 16];
const FARM_CLIENTS: usize = 8;

/// A depth or a client count that the user did not ask for puts no more than this in flight, which
/// keeps the default sweep short on a slow link.
const UNASKED_BYTES: usize = 256 << 10;

/// The steps of a ramp, as percentages of the rate that clients reach when they never pause.
pub(crate) const RAMP: [u32; 7] = [10, 30, 50, 70, 85, 100, 120];

/// What to measure. An empty list stands for the default.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// What to call.
    pub objects: Vec<Object>,
    /// Payloads, in bytes.
    pub sizes: Vec<usize>,
    /// How many calls a client sends together.
    pub depths: Vec<usize>,
    /// How many clients call at once.
    pub clients: Vec<usize>,
    /// The drivers to force, one after the other.
    pub drivers: Vec<Driver>,
    /// When calls are made.
    pub pace: Pace,
    /// How often each measurement is taken.
    pub repeats: u32,
    /// How long it runs each time, less its warm-up.
    pub duration: Option<Duration>,
}

/// When calls are made.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Pace {
    /// Each as soon as the last is answered.
    #[default]
    FlatOut,
    /// At each of these rates, in calls a second.
    Fixed(Vec<u64>),
    /// Flat out, and then at fixed rates up to and past what that reached.
    Ramp,
}

/// One measurement of a sweep.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Point {
    pub traffic: Traffic,
    /// The clients are dealt to the hosts from this one on.
    pub first_host: usize,
}

impl Point {
    /// The clients that run on one of `hosts` hosts.
    pub fn clients_on(self, host: usize, hosts: usize) -> impl Iterator<Item = usize> + Clone {
        ((host + hosts - self.first_host) % hosts..self.traffic.clients).step_by(hosts)
    }
}

fn or_default<T: Clone>(given: &[T], default: &[T]) -> Vec<T> {
    if given.is_empty() { default } else { given }.to_vec()
}

impl Settings {
    pub(crate) fn duration(&self) -> Duration {
        self.duration.unwrap_or(Duration::from_millis(match self.pace {
            Pace::FlatOut => 60,
            Pace::Ramp => 200,
            Pace::Fixed(_) => 1000,
        }))
    }

    /// The measurements for clients on `hosts` hosts, or why they are too much.
    pub(crate) fn points(&self, hosts: usize, transport: Transport) -> Result<Vec<Point>, String> {
        let is_sweep = self.pace == Pace::FlatOut;
        let all = [Object::Tcp, Object::Tuple, Object::Pipe, Object::File];
        let mut objects = or_default(&self.objects, if is_sweep { &all } else { &all[..2] });
        objects.retain(|&it| it != Object::Tcp || transport != Transport::SharedMemory);
        let sizes = or_default(&self.sizes, if is_sweep { &SIZES } else { &SIZES[..1] });
        let rates = match &self.pace {
            Pace::Fixed(rates) => rates.iter().copied().map(Some).collect(),
            Pace::FlatOut | Pace::Ramp => vec![None],
        };
        let mut points = Vec::new();
        // Objects change fastest, so that each is measured within a moment of bare TCP.
        let mut add = |first_host, objects: &[Object], direction, bytes, depth, clients| {
            for (&rate, &object) in rates.iter().flat_map(|it| std::iter::repeat(it).zip(objects)) {
                let load_percent = None;
                let traffic =
                    Traffic { object, direction, bytes, depth, clients, rate, load_percent };
                points.push(Point { traffic, first_host });
            }
            let advice = "give fewer sizes, depths, clients, rates or hosts";
            (points.len() <= POINTS)
                .then_some(())
                .ok_or_else(|| format!("that is more than {POINTS} measurements; {advice}"))
        };
        for (clients, depth) in self.crowds(hosts) {
            let is_unasked =
                depth > 1 && self.depths.is_empty() || clients > 1 && self.clients.is_empty();
            let directions: &[_] = match clients {
                1 if is_sweep => &[Direction::Up, Direction::Down],
                _ => &[Direction::Both],
            };
            for &bytes in &sizes {
                if is_unasked && bytes * depth * clients > UNASKED_BYTES {
                    continue;
                }
                check_volume(bytes, depth, clients)?;
                directions
                    .iter()
                    .try_for_each(|&it| add(0, &objects, it, bytes, depth, clients))?;
            }
        }
        // The other hosts get just enough to fit their links.
        objects.retain(|&object| object <= Object::Tuple);
        let ends = sizes.iter().min().zip(sizes.iter().max()).filter(|_| is_sweep);
        if let Some((&least, &most)) = ends {
            let has_lone_calls = self.crowds(hosts).contains(&(1, 1));
            for host in usize::from(has_lone_calls)..if hosts > 1 { hosts } else { 0 } {
                for bytes in if least == most { vec![least] } else { vec![least, most] } {
                    add(host, &objects, Direction::Up, bytes, 1, 1)?;
                    add(host, &objects, Direction::Down, bytes, 1, 1)?;
                }
            }
        }
        Ok(points)
    }

    /// Each client count with each depth.
    fn crowds(&self, hosts: usize) -> Vec<(usize, usize)> {
        let (mut clients, mut depths) = (vec![1], &DEPTHS[..1]);
        if self.pace == Pace::FlatOut {
            clients.push(FARM_CLIENTS);
            let one_each = hosts.min(usize::try_from(CLIENTS).unwrap_or(hosts));
            clients.extend((one_each > FARM_CLIENTS).then_some(one_each));
            depths = &DEPTHS;
        }
        let depths = or_default(&self.depths, depths);
        let with_depths = |clients| depths.iter().map(move |&depth| (clients, depth));
        or_default(&self.clients, &clients).into_iter().flat_map(with_depths).collect()
    }
}

fn check_volume(bytes: usize, depth: usize, clients: usize) -> Result<(), String> {
    let batch = bytes as u64 * depth as u64;
    let asked = format!("{} at depth {depth}", size(bytes));
    if batch > BATCH_BYTES {
        return Err(format!("{asked} is more than the {} MiB of one batch", BATCH_BYTES >> 20));
    }
    if batch * clients as u64 > IN_FLIGHT_BYTES {
        let limit = IN_FLIGHT_BYTES >> 30;
        return Err(format!("{asked} for {clients} clients is more than {limit} GiB in flight"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_flight(point: &Point) -> usize {
        point.traffic.bytes * point.traffic.depth * point.traffic.clients
    }

    #[test]
    fn the_default_sweep_is_thinned_and_what_the_user_asks_for_is_not() {
        let default = Settings::default();
        let points = default.points(1, Transport::Network).unwrap();
        assert_eq!(points.iter().map(in_flight).max(), Some(1 << 20));
        let planned = default.duration() * u32::try_from(points.len()).unwrap();
        assert_eq!(planned, Duration::from_millis(3600));

        let asked = Settings { depths: vec![16], clients: vec![8], ..default };
        let points = asked.points(1, Transport::SharedMemory).unwrap();
        assert_eq!((points.len(), points.iter().map(in_flight).max()), (12, Some(128 << 20)));
    }

    #[test]
    fn every_host_gets_lone_calls_of_the_least_and_the_greatest_size() {
        for clients in [vec![], vec![3]] {
            let points = Settings { clients, ..Settings::default() }.points(3, Transport::Network);
            let mut points = points.unwrap();
            points
                .retain(|it| it.traffic.object == Object::Tcp && in_flight(it) == it.traffic.bytes);
            for (host, bytes) in (0..3).flat_map(|host| [(host, 64), (host, 1 << 20)]) {
                let own =
                    points.iter().filter(|it| (it.first_host, it.traffic.bytes) == (host, bytes));
                assert_eq!(own.count(), 2);
            }
        }
    }

    #[test]
    fn each_client_runs_on_exactly_one_host() {
        let settings = Settings { clients: vec![1, 8], ..Settings::default() };
        for point in settings.points(3, Transport::Network).unwrap() {
            let mut all: Vec<_> = (0..3).flat_map(|host| point.clients_on(host, 3)).collect();
            all.sort_unstable();
            assert_eq!(all, Vec::from_iter(0..point.traffic.clients));
            assert_eq!(point.clients_on(point.first_host, 3).next(), Some(0));
        }
    }
}
