//! What the picture says of a CSL file, or of a run.

use std::collections::{BTreeSet, HashMap};

use sng_perf::units::{bytes, count, number};
use sng_plan::{Application, Kind, Plan};
use sng_watch::{Object, ObjectKind, Process, ProcessState, Snapshot};

use super::{Arrow, Graph, Node, Shape};
use crate::tally::tally;

impl Graph {
    /// With the placement, if there is one.
    pub fn of_application(application: &Application, plan: Option<&Plan>) -> Self {
        let mut hosts = HashMap::<&str, Vec<&str>>::new();
        for (plan, process) in plan.iter().flat_map(|it| it.processes.iter().map(move |p| (it, p)))
        {
            hosts.entry(&process.module.name).or_default().push(&plan.hosts[process.host].name);
        }
        let modules = application.modules.iter().map(|module| {
            let hosts = hosts.get(module.name.as_str()).map_or(&[][..], Vec::as_slice);
            let lines =
                [format!("runs {}", module.program.display()), place(hosts.iter().copied())];
            Node::module(&module.name, module.slave.then_some(hosts.len()), lines)
        });
        let objects = application.objects.iter().enumerate().map(|(index, object)| {
            let file = object.physical.to_string_lossy();
            let (shape, what) = match object.kind {
                Kind::Space => (Shape::Space, "tuples, by name"),
                Kind::Pipe => (Shape::Pipe, "messages, in order"),
                Kind::File => (Shape::File, &*file),
            };
            let host = plan.map(|plan| plan.hosts[plan.objects[index].host].name.as_str());
            Node::object(&object.name, shape, [what.into(), place(host)])
        });
        let arrows = (application.objects.iter().zip(application.modules.len()..)).flat_map(
            |(object, at)| {
                let [writers, readers] = [&object.writers, &object.readers].map(Vec::clone);
                arrows(at, [(writers, false), (readers, false)])
            },
        );
        Self { nodes: modules.chain(objects).collect(), arrows: arrows.collect() }
    }

    /// With rates if the run is live, and with totals if not.
    pub fn of_run(run: &Snapshot, is_live: bool) -> Self {
        let modules = Vec::from_iter(run.processes.chunk_by(|one, next| one.module == next.module));
        let index: HashMap<_, _> = modules.iter().map(|all| &all[0].module).zip(0..).collect();
        let indexes =
            |names: &[String]| names.iter().filter_map(|it| index.get(it).copied()).collect();
        let arrows = run.objects.iter().zip(modules.len()..).flat_map(|(object, at)| {
            let rates = &object.per_second;
            let writers = (indexes(&object.writers), is_live && rates.puts > 0.0);
            let readers = (indexes(&object.readers), is_live && rates.takes + rates.reads > 0.0);
            arrows(at, [writers, readers])
        });
        let objects = run.objects.iter().map(|object| running_object(object, is_live));
        let nodes = modules.iter().map(|copies| running_module(copies)).chain(objects);
        Self { nodes: nodes.collect(), arrows: arrows.collect() }
    }
}

impl Node {
    fn module(name: &str, copies: Option<usize>, lines: [String; 2]) -> Self {
        let (shape, badge) = match copies {
            Some(0) => (Shape::Copies, "× P".into()),
            Some(copies) => (Shape::Copies, format!("× {}", count(copies as u64))),
            None => (Shape::Module, String::new()),
        };
        Self { shape, name: name.into(), badge, lines, has_failed: false }
    }

    fn object(name: &str, shape: Shape, lines: [String; 2]) -> Self {
        Self { shape, name: name.into(), badge: shape.word().into(), lines, has_failed: false }
    }
}

/// To an object from its writers, and from it to its readers; each side with whether it is busy.
fn arrows(object: usize, sides: [(Vec<usize>, bool); 2]) -> impl Iterator<Item = Arrow> {
    let [(writers, is_written), (readers, is_read)] = sides;
    let ins = writers.into_iter().map(move |from| Arrow { from, to: object, is_busy: is_written });
    ins.chain(readers.into_iter().map(move |to| Arrow { from: object, to, is_busy: is_read }))
}

fn running_module(copies: &[Process]) -> Node {
    let lines = [tally(copies), place(copies.iter().map(|copy| copy.host.as_str()))];
    let node = Node::module(&copies[0].module, Some(copies.len()).filter(|&it| it > 1), lines);
    Node { has_failed: copies.iter().any(|copy| copy.state == ProcessState::Failed), ..node }
}

fn running_object(object: &Object, is_live: bool) -> Node {
    let (size, rates) = (bytes(object.bytes as f64), &object.per_second);
    let queued = format!("{} queued, {size}", count(object.items));
    let (shape, held) = match object.kind {
        ObjectKind::File => (Shape::File, size),
        ObjectKind::Pipe => (Shape::Pipe, queued),
        ObjectKind::Space => (Shape::Space, queued),
    };
    let flow = match is_live {
        true => format!("{}/s in, {}/s out", brief(rates.puts), brief(rates.takes + rates.reads)),
        false => {
            let [ins, outs] = [object.puts, object.takes + object.reads].map(|it| brief(it as f64));
            format!("{ins} in, {outs} out")
        }
    };
    Node::object(&object.name, shape, [held, flow])
}

fn place<'a>(hosts: impl IntoIterator<Item = &'a str>) -> String {
    match Vec::from_iter(BTreeSet::from_iter(hosts))[..] {
        [] => String::new(),
        [host] => format!("on {host}"),
        ref hosts => format!("on {} hosts", hosts.len()),
    }
}

/// Such as `277k`.
fn brief(value: f64) -> String {
    let units = [(1e9, "G"), (1e6, "M"), (1e3, "k")];
    let (unit, letter) = units.into_iter().find(|it| value >= it.0 * 0.9995).unwrap_or((1.0, ""));
    number(value / unit) + letter
}
