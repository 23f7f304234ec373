//! Going on without a host, in a run that recovers.

use sng_plan::CONSOLE;

use super::strikes::{Cause, Death};
use super::{Action, Phase, Show, Supervisor};

impl Supervisor {
    /// Whether the host has nothing but modules.
    pub(super) fn can_do_without(&self, host: usize) -> bool {
        self.layout.home.is_some() && host != CONSOLE && self.kept_on(host).is_none()
    }

    /// The first thing that would be lost with the host.
    fn kept_on(&self, host: usize) -> Option<&str> {
        let plan = &self.layout.job.plan;
        let object = plan.objects.iter().find(|object| object.host == host);
        object.map(|it| it.name.as_str()).or((plan.home == Some(host)).then_some("the journals"))
    }

    /// Moves the modules of a lost host elsewhere, or says what else went with it. That is nothing in
    /// a run that cannot recover at all.
    pub(super) fn survive_loss(
        &mut self,
        host: usize,
        reason: &str,
        had_backlog: bool,
    ) -> Result<(), String> {
        if self.layout.home.is_none() || self.phase == Phase::Preparing {
            return Err(String::new());
        }
        if let Some(kept) = self.kept_on(host) {
            return Err(format!("; it was the home of {kept}, which cannot be recovered"));
        }
        if host == CONSOLE || self.phase != Phase::Running || self.stop.is_some() {
            return Err(String::new());
        }
        if had_backlog {
            return Err(
                "; it held output that had yet to be read, which cannot be recovered".into()
            );
        }
        let processes = &self.layout.job.plan.processes;
        let is_done = |it| {
            self.schedule.has_ended(it)
                || self.recoveries.is_retiring(it)
                || self.audits.is_under_way(it)
        };
        let stranded =
            (0..processes.len()).filter(|&it| processes[it].host == host && !is_done(it));
        let stranded = Vec::from_iter(stranded);
        for &process in &stranded {
            if !self.layout.move_process(process, |host| self.agents.contains_key(&host)) {
                let name = &self.layout.job.plan.processes[process].name;
                let refusal = format!("; no other host is left that runs the program of {name}");
                stranded.iter().for_each(|&it| self.layout.job.plan.processes[it].host = host);
                return Err(refusal);
            }
        }
        let name = self.layout.host_name(host).to_owned();
        self.show(Show::Notice(format!("lost the host {name}: {reason}")));
        self.actions.push(Action::HangUp(host));
        self.forget_daemons_of(host);
        for process in stranded {
            let is_fenced =
                self.recoveries.is_in_hand(process) && !self.recoveries.is_shipping(process);
            if self.schedule.is_running(process) && !is_fenced {
                let (how, host) = ("was cut off".into(), name.clone());
                self.fence(process, Death { how, host, cause: Cause::LostHost });
            }
        }
        Ok(())
    }
}
