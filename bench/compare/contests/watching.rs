//! What an open page of the console costs a farm.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};

use crate::child::{Child, Figures};
use crate::contest::Contest;
use crate::csl::PLAIN;
use crate::farm::System::Synergy;
use crate::farm::{EMPTY, Farm, SHORT, Tasks};
use crate::lab::Lab;
use crate::verdict::Target::AtLeast;
use crate::verdict::Unit;

/// How often the page of a run fetches itself.
const PERIOD: Duration = Duration::from_secs(1);

pub fn all() -> Vec<Contest> {
    vec![contest("watching-empty", EMPTY), contest("watching-100us", SHORT)]
}

fn contest(name: &'static str, (work, farm): Tasks) -> Contest {
    // Long enough for the page to be fetched in the middle of it.
    let farm = move |lab: &Lab| Farm { milliseconds: 1200, ..farm(lab) };
    Contest::new(name)
        .rounds(21)
        .side("Watched", move |lab| watched(lab, farm(lab)))
        .side("Unwatched", move |lab| farm(lab).run(lab, Synergy(PLAIN)))
        .row(work, "rate", Unit::PerSecond, AtLeast(0.98))
}

fn watched(lab: &Lab, farm: Farm) -> Result<Figures> {
    let mut console = Child::start(lab.command(&lab.sng).arg("mp"))?;
    let address = console.expect("http://")?;
    let prun = Child::start(&mut farm.prun(lab, PLAIN)?)?;
    let (running, end) = mpsc::channel();
    let page = thread::spawn(move || follow(&address, &end));
    let figures = prun.figures()?;
    drop(running);
    let was_live = page.join().map_err(|_| anyhow!("the page's thread failed"))??;
    ensure!(was_live, "the console never showed the farm's rates");
    Ok(figures)
}

/// Opens the farm's page and keeps it current, until `end`. True if it ever showed rates.
fn follow(address: &str, end: &Receiver<()>) -> Result<bool> {
    let client = ureq::Agent::from(ureq::Agent::config_builder().proxy(None).build());
    let fetch = |link: &str| client.get(link).call()?.body_mut().read_to_string();
    let goes_on_after = |pause| end.recv_timeout(pause) == Err(RecvTimeoutError::Timeout);
    let (mut link, mut was_live) = (None, false);
    while link.is_none() && goes_on_after(PERIOD / 50) {
        let list = fetch(address)?;
        let id = list.split_once("\">bench</a>").and_then(|it| it.0.rsplit_once(";run="));
        link = id.map(|(_, id)| format!("{}&run={id}", address.replace("/?", "/run?")));
    }
    while let Some(link) = &link {
        was_live |= fetch(link)?.contains("/s in");
        if !goes_on_after(PERIOD) {
            break;
        }
    }
    Ok(was_live)
}
