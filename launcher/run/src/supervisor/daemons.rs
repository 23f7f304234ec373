//! What daemons complain of, and which host is to blame.

use sng_wire::control::Report;
use sng_wire::handshake::VERSIONS;

use super::context::Context;
use super::hosts::Stage;
use crate::Verdict;
use crate::limits::WARNINGS_SHOWN;

#[derive(Default)]
pub struct Complaints {
    warnings: usize,
}

impl Complaints {
    /// Warns of a report, or fails the run for it, if it calls for either.
    pub fn hear(&mut self, cx: &mut Context, daemon: usize, report: &Report) {
        let (host, title) = (cx.layout.daemons[daemon].host, cx.layout.daemon_title(daemon));
        let warning = match report {
            Report::Failed(reason) => {
                let text = format!("{title} could not start: {reason}");
                return cx.fail_on(host, Verdict::NotStarted, text);
            }
            Report::Incompatible { module, versions } => {
                let text = format!(
                    "the library of {} speaks protocol {versions}, and {title} {VERSIONS}; \
                     relink the program with `sng cc`",
                    cx.layout.reported_title(*module as usize)
                );
                let host = cx.plan().processes.get(*module as usize).map_or(host, |it| it.host);
                return cx.fail_on(host, Verdict::NotStarted, text);
            }
            Report::Fault(text) => {
                return cx.fail_on(host, Verdict::Broken, format!("{title}: {text}"));
            }
            Report::Warning(text) => text.clone(),
            Report::Holdup(module, object) => format!(
                "{} has stopped in a call that locks {}; other calls wait until it goes on or ends",
                cx.layout.reported_title(*module as usize),
                object.as_ref().map_or("the memory of all objects".into(), |it| format!("{it:?}"))
            ),
            Report::Undealt(space) => format!(
                "--batch deals few of the tuples in {space:?}, since neighbouring names differ in \
                 more than their digits. Name the tasks alike, such as t1, t2, t3"
            ),
            _ => return,
        };
        self.warnings += 1;
        if self.warnings <= WARNINGS_SHOWN {
            cx.notice(format!("warning: {title}: {warning}"));
        }
    }
}

/// A daemon has lost its link to another. Returns the host that is thereby cut off from its objects,
/// with the reason, unless either end was closing down.
pub fn unlinked(cx: &Context, daemon: usize, other: usize, how: &str) -> Option<(usize, String)> {
    let is_home = cx.layout.links.is_client(other, daemon);
    let ends = if is_home { [other, daemon] } else { [daemon, other] };
    let [client, home] = ends.map(|it| cx.layout.daemons.get(it).map(|it| it.host));
    let (client, home) = (client?, home?);
    let are_needed = [client, home].iter().all(|&it| cx.hosts.stage(it) < Stage::Finishing);
    (are_needed && !cx.is_stopping())
        .then(|| (client, format!("{how} on its link to {}", cx.layout.host_name(home))))
}
