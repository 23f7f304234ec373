//! What works on each host, and how to mend what does not.

mod check;
mod findings;
pub mod modules;
mod trial;

use std::ops::RangeInclusive;
use std::time::SystemTime;

use sng_agent::examination::{Attempt, Description, Question};
use sng_agent::protocol::{Probe, VERSION};
use sng_agent::standing::Key;
use sng_plan::CONSOLE;
use sng_run::network::{self, Network, Survey};
use sng_wire::Secret;
use sng_wire::control::{Io, Links, Ready, Setup};
use sng_wire::net::TcpListen;

pub use self::check::{Check, Health};
use crate::fleet::{Examiner, Fleet, Way};
use crate::limits::TRIALS_AT_ONCE;
use crate::scheduler;

/// One end of the connections that are tried.
struct End {
    host: usize,
    examiner: Examiner,
}

/// Each host's checks. They stop at a failure that the later ones would only repeat.
/// Daemons listen within `ports`, where `0..=0` is any, and only on `network` if it is given.
pub fn diagnose(
    fleet: &Fleet,
    ports: &RangeInclusive<u16>,
    network: Option<&Network>,
) -> Vec<Vec<Check>> {
    // This machine has a daemon for each host under way, and one for itself.
    let at_once = if *ports == (0..=0) { TRIALS_AT_ONCE } else { ports.len() / 2 };
    fleet.visit_all(at_once.min(TRIALS_AT_ONCE), |host| {
        let mut checks = Vec::new();
        let broke_off = examine(fleet, host, ports, network, &mut checks).err();
        checks.extend(broke_off);
        if checks.iter().all(|check| check.health < Health::Failed) {
            checks.extend(findings::trial(&trial::run(fleet, host, ports, network)));
        }
        checks
    })
}

/// An error is the check at which the examination broke off.
fn examine(
    fleet: &Fleet,
    host: usize,
    ports: &RangeInclusive<u16>,
    network: Option<&Network>,
    checks: &mut Vec<Check>,
) -> Result<(), Check> {
    let key = Key::load();
    checks.extend(key.as_ref().err().filter(|_| host == CONSOLE).map(findings::bad_key));
    let (way, absence) = fleet.way_to(key.ok().flatten().as_ref(), host);
    let examiner = fleet.examiner(host);
    let examiner = examiner.map_err(|it| findings::no_login(&fleet.pool.hosts[host], way, &it))?;
    checks.extend(
        (way != Way::Local).then(|| findings::login(examiner.way(way), fleet.origin(), absence)),
    );
    if let Some(scheduler) = fleet.origin().scheduler().filter(|_| host == CONSOLE) {
        let left = |end: SystemTime| end.duration_since(SystemTime::now()).unwrap_or_default();
        checks.push(findings::job(scheduler, scheduler::end_of_job().map(left)));
    }
    let mut there = End { host, examiner };
    let description: Description =
        there.examiner.ask(&Question::Describe).map_err(findings::no_version)?;
    if description.protocol != VERSION {
        let (version, protocol) = (&description.version, description.protocol);
        let text =
            format!("sng {version} speaks agent protocol {protocol}, and this one {VERSION}");
        return Err(findings::no_version(text));
    }
    checks.extend([findings::version(&description), findings::limits(&description)]);

    let secret = Secret::random().map_err(|error| findings::no_daemon(error.to_string()))?;
    let survey = Survey::from([(CONSOLE, sng_agent::Facts::gather()), (host, description.facts)]);
    let listen = |end: &mut End| {
        let ip = match network.filter(|_| host != CONSOLE) {
            Some(network) => network
                .address_of(&survey[&end.host])
                .map_err(|why| findings::no_interface(&fleet.pool.hosts[end.host], &why))?,
            None => network::any_address(&survey, end.host),
        };
        let listen = (host != CONSOLE).then(|| TcpListen { ip, ports: ports.clone() });
        let alias = network::listed_address(&fleet.pool.hosts[end.host]);
        end.listen(&secret, Links { listen, alias, ..Links::default() })
            .map_err(findings::no_daemon)
    };
    let ready_there = listen(&mut there)?;
    checks.push(findings::io_uring(&ready_there));
    if host == CONSOLE {
        return Ok(());
    }
    let examiner = fleet.examiner(CONSOLE).map_err(|it| findings::no_daemon(it.to_string()))?;
    let mut here = End { host: CONSOLE, examiner };
    let ready_here = listen(&mut here)?;
    let try_all = |from: &mut End, to: usize, ready: &Ready| {
        let addresses = ready.tcp.into_iter().flat_map(|listening| {
            network::ways_to(listening, &survey, &fleet.pool.hosts, from.host, to)
        });
        let (identity, secret) = (identity(to), secret.clone());
        let probe = Probe { identity, secret, addresses: addresses.collect() };
        from.examiner.ask::<Vec<Attempt>>(&Question::Try(probe))
    };
    let [near, far] = [CONSOLE, host].map(|host| &fleet.pool.hosts[host].name);
    checks.push(findings::addresses("inbound", far, try_all(&mut here, host, &ready_there)));
    checks.push(findings::addresses("outbound", near, try_all(&mut there, CONSOLE, &ready_here)));
    Ok(())
}

/// That of a host's daemon.
fn identity(host: usize) -> u32 {
    u32::try_from(host).unwrap_or(u32::MAX)
}

impl End {
    /// Starts a daemon that holds nothing, as a run would start it.
    fn listen(&mut self, secret: &Secret, links: Links) -> Result<Ready, String> {
        let setup = Setup::new(secret.clone(), identity(self.host));
        let setup = Setup { links, io: Io::from_environment()?, ..setup };
        self.examiner.ask(&Question::Listen(setup.into()))?
    }
}
