//! What Slurm's controller has on record for a job. No variable gives the GPUs or the memory of a
//! node other than one's own.

use std::collections::{BTreeMap, HashMap};

use super::lists::expand_hosts;
use crate::scheduler::query;

/// The text of a job's record, and of any other components. Its times are in seconds since 1970.
pub fn ask(job: &str) -> Option<String> {
    let mut command = sng_run::reach::slurm_command("scontrol");
    command.args(["--details", "show", "job", job]).env("SLURM_TIME_FORMAT", "%s");
    query::answer(command)
}

/// Types, each with its count.
type Gpus = Vec<(String, usize)>;

/// What a job has on one node.
#[derive(Clone, Debug, Default)]
pub struct Node {
    gpus: Gpus,
    /// In MiB.
    pub memory: Option<u64>,
}

impl Node {
    pub fn gpu_count(&self) -> usize {
        total(&self.gpus)
    }
}

/// It is empty if Slurm did not answer.
#[derive(Debug, Default)]
pub struct Record {
    pub tasks: Option<usize>,
    pub cpus_per_task: Option<usize>,
    pub gpus_per_task: Option<usize>,
    /// When its time limit ends it.
    pub end: Option<u64>,
    pub nodes: HashMap<String, Node>,
    /// The lists of the nodes that have alike GPUs.
    lists: BTreeMap<Gpus, Vec<String>>,
    /// Whether it has asked for a total of each of several types of GPU.
    has_several_types: bool,
    /// The other generic resources that it has asked for on each node, as `--gres` takes them.
    others: Vec<String>,
}

impl Record {
    /// That of the job with this id. The text of an array or a heterogeneous job has several.
    pub fn find(text: &str, id: &str) -> Self {
        let mut lines = text.lines().skip_while(|line| !line.starts_with(&format!("JobId={id} ")));
        let (mut record, mut has_limit) = (Self::default(), true);
        lines.next();
        // A line is known by its first field, since others hold names and comments in any words.
        for line in lines.take_while(|line| !line.starts_with("JobId=")).map(str::trim) {
            let field = |name: &str| line.split(' ').find_map(|it| it.strip_prefix(name));
            let count = |name| field(name)?.parse().ok();
            match line.split_once('=').unwrap_or_default() {
                ("RunTime", _) => has_limit = field("TimeLimit=") != Some("UNLIMITED"),
                ("StartTime", _) if has_limit => {
                    record.end = field("EndTime=").and_then(|it| it.parse().ok());
                }
                ("NumNodes", _) => {
                    (record.tasks, record.cpus_per_task) =
                        (count("NumTasks="), count("CPUs/Task="));
                }
                ("TresPerNode", list) => {
                    record.others = requests(list).filter(|it| gpus(it).is_none()).collect();
                }
                (name @ ("TresPerJob" | "TresPerTask"), list) => {
                    let asked = Gpus::from_iter(requests(list).filter_map(|it| gpus(&it)));
                    record.has_several_types |= asked.len() > 1;
                    if name == "TresPerTask" {
                        record.gpus_per_task = Some(total(&asked)).filter(|&it| it > 0);
                    }
                }
                ("Nodes", _) => {
                    let [list, memory, gres] =
                        ["Nodes=", "Mem=", "GRES="].map(|it| field(it).unwrap_or_default());
                    let gpus = gres.split(',').filter_map(gpus).filter(|it| it.1 > 0).collect();
                    let node = Node { gpus, memory: memory.parse().ok().filter(|&it| it > 0) };
                    let names = expand_hosts(list).unwrap_or_default().into_iter();
                    record.nodes.extend(names.map(|name| (name, node.clone())));
                    record.lists.entry(node.gpus).or_default().push(list.into());
                }
                _ => {}
            }
        }
        record
    }

    /// What gives a step of one task all the GPUs that the job has on its node.
    ///
    /// A step that names no resource inherits the job's request, which may be for all nodes or for one
    /// task. One that names any inherits none.
    pub fn step_options(&self, node: &Node) -> Vec<String> {
        if node.gpus.is_empty() {
            return Vec::new();
        }
        // Slurm would hold a plain total against the job's first type alone.
        let typed = node.gpus.iter().map(|(kind, count)| format!("{kind}:{count}")).collect();
        let gpus = if self.has_several_types { typed } else { vec![node.gpu_count().to_string()] };
        // Slurm 22.05 refuses the step if any node that is not excluded has too few, named or not.
        let unlike = self.lists.iter().filter(|it| *it.0 != node.gpus).flat_map(|it| it.1).cloned();
        let options =
            [("gpus", gpus), ("gres", self.others.clone()), ("exclude", unlike.collect())];
        let given = options.into_iter().filter(|it| !it.1.is_empty());
        given.map(|(name, values)| format!("--{name}={}", values.join(","))).collect()
    }
}

/// `gres:gpu:a100:2`, or in later releases `gres/gpu:a100=2`, is `gpu:a100:2`.
fn requests(list: &str) -> impl Iterator<Item = String> {
    let generic =
        list.split(',').filter_map(|it| it.strip_prefix("gres")?.strip_prefix([':', '/']));
    generic.map(|it| it.replace('=', ":"))
}

/// The type and the count of `gpu`, `gpu:a100:2`, `gpu:2(IDX:0-1)` or `gpu(CNT:2)`.
fn gpus(item: &str) -> Option<(String, usize)> {
    let item = item.split("(IDX:").next()?.trim_end_matches(')').replace("(CNT", "");
    let rest = item.strip_prefix("gpu").filter(|it| it.is_empty() || it.starts_with(':'))?;
    let counted = rest.rsplit_once(':').and_then(|(kind, count)| Some((kind, count.parse().ok()?)));
    let (kind, count) = counted.unwrap_or((rest, 1));
    Some((kind.trim_start_matches(':').into(), count))
}

fn total(gpus: &Gpus) -> usize {
    gpus.iter().map(|it| it.1).fold(0, usize::saturating_add)
}
