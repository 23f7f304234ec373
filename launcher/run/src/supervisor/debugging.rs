//! A debug run, which starts no module and lasts until it is told to end.

use sng_plan::Access;

use super::context::Context;
use super::ledger::Ledger;
use super::messages::Action;
use super::modules::tell_of_end;
use crate::debugging::News;
use crate::limits::ITEMS_LISTED;
use crate::{Job, Verdict};

pub fn offer_modules(cx: &mut Context) {
    let launches = (0..cx.plan().processes.len()).map(|process| cx.layout.launch(process));
    match launches.map(|launch| launch.map(|launch| launch.ticket)).collect() {
        Ok(tickets) => cx.actions.push(Action::Offer(cx.layout.job.clone().into(), tickets)),
        Err(error) => cx.fail(Verdict::NotStarted, format!("a module cannot join: {error}")),
    }
}

pub fn on_news(cx: &mut Context, ledger: &mut Ledger, news: News) {
    match news {
        News::Offered(Ok(())) => cx.notice(instructions(&cx.layout.job)),
        News::Offered(Err(error)) => {
            cx.fail(Verdict::NotStarted, format!("cannot start the debug run: {error}"));
        }
        News::Joined { module, pid } => {
            ledger.started(module, pid, cx.now);
            tell_of(cx, module, &format!("has joined, as process {pid}"));
        }
        News::Left { module } => {
            ledger.ended(module, None, cx.now);
            tell_of(cx, module, "has ended");
            let daemons = cx.layout.daemons_of(module as usize, |it| it != Access::Space);
            tell_of_end(cx, module as usize, daemons);
        }
    }
}

fn tell_of(cx: &mut Context, module: u32, what: &str) {
    if cx.is_debugging() {
        cx.notice(format!("{} {what}", cx.plan().processes[module as usize].name));
    }
}

fn instructions(job: &Job) -> String {
    let directory = job.working_directory.display();
    let mut text = format!("the objects are ready. Start each module in {directory}:\n");
    for process in job.plan.processes.iter().take(ITEMS_LISTED) {
        let (name, program) = (&process.name, process.module.program.display());
        text += &format!("  CNF_MODULE={name} ./{program}    or    gdb -x {name}.gdb\n");
    }
    if let others @ 1.. = job.plan.processes.len().saturating_sub(ITEMS_LISTED) {
        text += &format!("  and {others} more\n");
    }
    text + &format!("Ctrl-C or ./{}.end ends the run.", job.plan.name)
}
