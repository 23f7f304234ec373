//! Running a sweep: one job for each repeat, so that the spread takes in fresh daemons and drift.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::thread;
use std::time::SystemTime;

use sng_perf::numbers::whole;

use crate::job::{self, Job};
use crate::probe::{Program, Report};
use crate::results::{Case, Driver, FORMAT, Host, KIND, Object, Results, Traffic, Transport};
use crate::sweep::{Pace, Point, RAMP, Settings};
use crate::tally::Series;
use crate::{encryption, links};

/// Where to measure.
#[derive(Clone, Debug)]
pub struct Hosts {
    /// The name of the host that has the daemons.
    pub home: String,
    /// The names of the others. With none, the clients run on the home.
    pub clients: Vec<String>,
    /// The names of those that did not answer.
    pub left_out: Vec<String>,
    /// Where the home may listen for the bare TCP exchange. `0..=0` is any port.
    pub ports: RangeInclusive<u16>,
}

/// A sweep, and what it has measured so far.
pub struct Bench {
    settings: Settings,
    hosts: Hosts,
    setups: Vec<Setup>,
    pub(crate) started: SystemTime,
    described: Vec<Host>,
    pub(crate) series: Vec<Series>,
    /// Those without encryption, which only show what it costs.
    plain_series: Vec<Series>,
    rounds_done: u64,
    stopped: Option<String>,
}

/// The measurements that share their daemons.
struct Setup {
    transport: Transport,
    driver: Option<Driver>,
    encrypts: bool,
    points: Vec<Point>,
    /// For each point that has been measured, its index among the series.
    series: HashMap<usize, usize>,
}

impl Bench {
    /// Fails if the settings ask for too much.
    pub(crate) fn new(settings: Settings, mut hosts: Hosts) -> Result<Self, String> {
        let mut transports = vec![Transport::Network];
        if hosts.clients.is_empty() {
            hosts.clients.push(hosts.home.clone());
            transports = vec![Transport::SharedMemory, Transport::Loopback];
        }
        let mut drivers = Vec::from_iter(settings.drivers.iter().copied().map(Some));
        drivers.resize(drivers.len().max(1), None);
        let mut setups = Vec::new();
        for transport in transports {
            let points = settings.points(hosts.clients.len(), transport)?;
            let mut plain = Vec::new();
            if transport != Transport::SharedMemory && settings.pace == Pace::FlatOut {
                plain = encryption::plain_points(&points);
            }
            // Each repeat has both, so that a machine's drift is not taken for encryption's cost.
            for &driver in &drivers {
                for (encrypts, points) in [(true, points.clone()), (false, plain.clone())] {
                    setups.push(Setup {
                        transport,
                        driver,
                        encrypts,
                        points,
                        series: HashMap::new(),
                    });
                }
            }
        }
        setups.retain(|it| !it.points.is_empty());
        let (described, series, plain_series, rounds_done, stopped) = Default::default();
        let started = SystemTime::now();
        Ok(Self {
            settings,
            hosts,
            setups,
            started,
            described,
            series,
            plain_series,
            rounds_done,
            stopped,
        })
    }

    /// How many times [`Bench::run`] will report progress.
    pub(crate) fn rounds(&self) -> u64 {
        let flat_out = self.setups.iter().flat_map(|it| &it.points);
        let points = flat_out.filter(|it| it.traffic.load_percent.is_none()).count();
        let steps = if self.settings.pace == Pace::Ramp { RAMP.len() } else { 0 };
        (points * (1 + steps)) as u64 * u64::from(self.settings.repeats)
    }

    /// Measures until all is done or a job fails. What was finished by then is kept.
    ///
    /// `launch` runs a job to its end, and writes its standard output to the pipe.
    pub(crate) fn run<E: From<io::Error>>(
        &mut self,
        mut launch: impl FnMut(&Job, PipeWriter) -> Result<(), E>,
        progress: &(impl Fn(u64) + Sync),
    ) -> Result<(), E> {
        let mut firsts = vec![0; self.setups.len()];
        self.repeat(&firsts, &mut launch, progress)?;
        if self.settings.pace == Pace::Ramp {
            for (setup, first) in self.setups.iter_mut().zip(&mut firsts) {
                *first = setup.points.len();
                setup.add_ramps(&self.series);
            }
            self.repeat(&firsts, &mut launch, progress)?;
        }
        Ok(())
    }

    /// Measures each setup's points from its entry in `firsts` on.
    fn repeat<E: From<io::Error>>(
        &mut self,
        firsts: &[usize],
        launch: &mut impl FnMut(&Job, PipeWriter) -> Result<(), E>,
        progress: &(impl Fn(u64) + Sync),
    ) -> Result<(), E> {
        for _ in 0..self.settings.repeats {
            for (setup, &first) in firsts.iter().enumerate() {
                let job = self.job(&self.setups[setup], first)?;
                let (reader, writer) = io::pipe()?;
                let (launched, heard) = thread::scope(|scope| {
                    let listener = scope.spawn(|| self.listen(reader, setup, first, progress));
                    (launch(&job, writer), listener.join())
                });
                launched?;
                heard.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            }
        }
        Ok(())
    }

    fn job(&self, setup: &Setup, first: usize) -> io::Result<Job> {
        let program = Program {
            points: setup.points[first..].to_vec(),
            duration: self.settings.duration(),
            hosts: if setup.encrypts { self.hosts.clients.len() } else { 1 },
            file: PathBuf::from(format!("/tmp/sng-bench-{:032x}", fastrand::u128(..))),
            ports: self.hosts.ports.clone(),
        };
        let file = (program.most_clients(Object::File) > 0).then(|| program.file.clone());
        Ok(Job {
            hosts: program.hosts,
            objects: job::objects(program.hosts, program.most_clients(Object::Pipe), file),
            driver: setup.driver,
            over_loopback: setup.transport == Transport::Loopback,
            encrypts: setup.encrypts,
            input: serde_json::to_vec(&program)?,
        })
    }

    fn listen(
        &mut self,
        output: PipeReader,
        setup: usize,
        first: usize,
        progress: &impl Fn(u64),
    ) -> io::Result<()> {
        let mut next = first;
        for line in BufReader::new(output).lines() {
            match serde_json::from_str(&line?)? {
                Report::Hosts(hosts) if self.setups[setup].encrypts => self.describe(hosts),
                Report::Hosts(_) => {}
                Report::Round { tally, cpu, io } => {
                    self.series_of(setup, next, io)?.add(&tally, cpu);
                    next += 1;
                    self.rounds_done += 1;
                    progress(self.rounds_done);
                }
            }
        }
        Ok(())
    }

    fn describe(&mut self, hosts: Vec<Host>) {
        let names = [&self.hosts.home].into_iter().chain(&self.hosts.clients);
        let named =
            hosts.into_iter().zip(names).map(|(host, name)| Host { name: name.clone(), ..host });
        self.described = named.collect();
        if self.setups.iter().all(|it| it.transport != Transport::Network) {
            self.described.truncate(1);
        }
    }

    fn series_of(&mut self, setup: usize, point: usize, io: Driver) -> io::Result<&mut Series> {
        let Setup { transport, encrypts, points, series, .. } = &mut self.setups[setup];
        let all = if *encrypts { &mut self.series } else { &mut self.plain_series };
        let &Point { traffic, first_host } = points.get(point).ok_or(io::ErrorKind::InvalidData)?;
        let at = *series.entry(point).or_insert_with(|| {
            let is_on_one = traffic.clients == 1 || self.hosts.clients.len() == 1;
            let host = is_on_one.then(|| self.hosts.clients[first_host].clone());
            all.push(Series::new(Case { host, transport: *transport, io, traffic }));
            all.len() - 1
        });
        Ok(&mut all[at])
    }

    /// Has the results say why the sweep was cut short.
    pub(crate) fn set_stopped(&mut self, reason: String) {
        self.stopped = Some(reason);
    }

    /// Whether any measurement was finished.
    pub(crate) fn has_measured(&self) -> bool {
        self.rounds_done > 0
    }

    /// What has been measured, and what follows from it.
    pub(crate) fn results(&self) -> Results {
        let [results, plain] = [&self.series, &self.plain_series]
            .map(|it| Vec::from_iter(it.iter().map(Series::measurement)));
        Results {
            kind: KIND.into(),
            format: FORMAT,
            release: env!("CARGO_PKG_VERSION").into(),
            started: self
                .started
                .duration_since(SystemTime::UNIX_EPOCH)
                .map_or(0, |it| it.as_secs()),
            complete: self.rounds_done == self.rounds(),
            stopped: self.stopped.clone(),
            home: self.hosts.home.clone(),
            left_out: self.hosts.left_out.clone(),
            links: links::fit_all(&results),
            encryption: encryption::costs(&results, &plain),
            hosts: self.described.clone(),
            results,
        }
    }
}

impl Setup {
    fn add_ramps(&mut self, series: &[Series]) {
        let ramp = |(at, &point): (usize, &Point)| {
            let most = self.series.get(&at).map_or(0.0, |&it| series[it].calls_per_s());
            RAMP.map(|percent| {
                let rate = Some(whole(most * f64::from(percent) / 100.0).max(1));
                Point {
                    traffic: Traffic { rate, load_percent: Some(percent), ..point.traffic },
                    ..point
                }
            })
        };
        let steps: Vec<_> = self.points.iter().enumerate().flat_map(ramp).collect();
        self.points.extend(steps);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_repeat_ends_with_a_few_plain_calls_from_the_first_host() {
        let clients = vec!["a".into(), "b".into()];
        let hosts = Hosts { home: "home".into(), clients, left_out: Vec::new(), ports: 0..=0 };
        let mut bench = Bench::new(Settings { repeats: 2, ..Settings::default() }, hosts).unwrap();
        let mut jobs = Vec::new();
        let launch = |job: &Job, _| {
            let program: Program = serde_json::from_slice(&job.input)?;
            jobs.push((job.encrypts, job.hosts, program.points.len()));
            io::Result::Ok(())
        };
        bench.run(launch, &|_| ()).unwrap();
        assert_eq!(jobs, [(true, 2, 68), (false, 1, 4)].repeat(2));
    }
}
