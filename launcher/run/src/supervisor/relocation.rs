//! Whether a run can go on without a host, and where its modules go then.

use sng_plan::CONSOLE;

use super::context::{Context, Phase};

/// Whether the host has nothing but modules, in a run that can replace those.
pub fn can_do_without(cx: &Context, host: usize) -> bool {
    cx.is_running() && cx.layout.home.is_some() && host != CONSOLE && kept_on(cx, host).is_none()
}

/// The first thing that would be lost with the host.
fn kept_on(cx: &Context, host: usize) -> Option<&str> {
    let plan = cx.plan();
    let object = plan.objects.iter().find(|object| object.host == host);
    object.map(|it| it.name.as_str()).or((plan.home == Some(host)).then_some("the journals"))
}

/// Moves a lost host's processes elsewhere, and returns them. Those that are `done` stay. Or else it
/// says what went with the host, which is nothing in a run that cannot recover at all.
pub fn relocate(
    cx: &mut Context,
    host: usize,
    is_done: impl Fn(usize) -> bool,
) -> Result<Vec<usize>, String> {
    if cx.layout.home.is_none() || cx.phase == Phase::Preparing {
        return Err(String::new());
    }
    if let Some(kept) = kept_on(cx, host) {
        return Err(format!("; it was the home of {kept}, which cannot be recovered"));
    }
    if !can_do_without(cx, host) {
        return Err(String::new());
    }
    if cx.hosts[host].has_backlog {
        return Err("; it held output that had yet to be read, which cannot be recovered".into());
    }
    let is_stranded = |&it: &usize| cx.host_of(it) == host && !is_done(it);
    let stranded = Vec::from_iter((0..cx.plan().processes.len()).filter(is_stranded));
    for &process in &stranded {
        if !move_off(cx, process) {
            stranded.iter().for_each(|&it| cx.layout.job.plan.processes[it].host = host);
            let name = &cx.plan().processes[process].name;
            return Err(format!("; no other host is left that runs the program of {name}"));
        }
    }
    Ok(stranded)
}

/// Gives a process another host, if there is one. A guest may leave at any time, so it takes none.
pub fn move_off(cx: &mut Context, process: usize) -> bool {
    let (old, hosts) = (cx.host_of(process), &cx.hosts);
    cx.layout.move_process(process, |it| it != old && hosts.is_serving(it) && !hosts[it].is_guest)
}
