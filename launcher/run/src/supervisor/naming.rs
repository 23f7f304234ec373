//! The spaces of a run that has no CSL file, which get their names while it runs.

use super::Supervisor;

impl Supervisor {
    pub(super) fn on_named(&mut self, name: String) {
        let (job, index) = (&mut self.layout.job, self.daemons.named.len());
        let Some(spare) = job.plan.objects.get_mut(index).filter(|_| job.spare_spaces) else {
            return;
        };
        spare.name.clone_from(&name);
        if let Some(profile) = &mut self.profile {
            profile.objects[index].name.clone_from(&name);
        }
        self.daemons.named.push(name);
    }

    /// How many of the plan's objects the user is shown.
    pub(super) fn objects_in_use(&self) -> usize {
        let job = &self.layout.job;
        if job.spare_spaces { self.daemons.named.len() } else { job.plan.objects.len() }
    }
}
