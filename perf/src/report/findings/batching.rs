//! Where `--batch` would help, and where the names of the tasks kept it from helping.

use sng_record::{Calls, Object, ObjectKind, Operation};

use super::{Cause, Evidence, Finding};

impl Evidence<'_> {
    /// Whether these calls crossed a link.
    pub(super) fn is_remote(&self, calls: &Calls, object: &Object) -> bool {
        self.profile.run.transport == "tcp" || calls.host != object.host
    }

    /// The seconds of transfer in the `chosen` puts and gets of tuples.
    fn moving_time(&self, chosen: impl Fn(&Calls, &Object) -> bool) -> f64 {
        let counts = |calls: &&Calls| {
            let object = calls.object.map(|it| &self.profile.objects[it]);
            matches!(calls.operation, Operation::Put | Operation::Get)
                && object.is_some_and(|it| it.kind == ObjectKind::Space && chosen(calls, it))
        };
        self.profile.calls.iter().filter(counts).map(Calls::transfer_seconds).sum()
    }

    /// The flag does nothing on a space's own host.
    pub(super) fn would_batch_help(&self) -> bool {
        let run = &self.profile.run;
        let remote = self.moving_time(|calls, object| self.is_remote(calls, object));
        !run.batch && remote > self.moving_time(|_, _| true) / 2.0
    }

    pub(super) fn undealt(&self) -> Option<Finding> {
        let spaces = &self.profile.run.undealt;
        let names = spaces.iter().map(|it| format!("{it:?}")).reduce(|a, b| a + " and " + &b)?;
        let fetching = self.moving_time(|calls, object| {
            calls.operation == Operation::Get
                && spaces.contains(&object.name)
                && self.is_remote(calls, object)
        });
        let evidence = format!(
            "Neighbouring names in {names} differ in more than their digits, so workers on other \
             hosts had to ask for each task."
        );
        let advice = "Name the tasks alike, such as t1, t2, t3, and put tasks of each kind \
            together or in a space of their own.";
        let texts = ["--batch could not deal the tasks ahead.", &evidence, advice];
        Some(self.finding(Cause::Undealt, fetching / self.workers(), texts))
    }
}
