//! The pools of PBS, LSF and Grid Engine jobs, from the variables and files that those leave.

use super::{sandbox_with_farm, worker_hosts};
use crate::support::{Finished, Sandbox, run};

/// `sng conf` beside a hosts file, with these variables. `HERE` stands for this machine, and the
/// variables may name the file `nodes`.
fn conf(variables: &str, nodes: &str, flags: &[&str]) -> Finished {
    let sandbox = sandbox_with_farm();
    sandbox.write(".sng_hosts", "listed\n");
    sandbox.write("nodes", nodes.replace("HERE", &here()));
    let variables = variables.replace("HERE", &here());
    let variables = variables.split(';').filter_map(|it| it.trim().split_once('='));
    run(sandbox.sng(&["conf", "farm"]).args(flags).envs(variables))
}

fn here() -> String {
    run(&mut Sandbox::new().command("hostname")).succeeds().stdout.trim().into()
}

#[track_caller]
fn workers(variables: &str, nodes: &str, flags: &[&str]) -> String {
    let plan = conf(variables, nodes, &[flags, &["--json"]].concat()).succeeds().stdout;
    let plan = serde_json::from_str(&plan).unwrap();
    let named = |host| if host == here() { "HERE" } else { host };
    Vec::from_iter(worker_hosts(&plan).into_iter().map(named)).join(" ")
}

#[test]
fn each_scheduler_gives_its_hosts_with_their_slots() {
    let queues = "HERE 1 a.q@HERE UNDEFINED\nb 1 a.q@b 0,0:0,1\nHERE 1 b.q@HERE <NULL>\n";
    for (scheduler, variables, nodes) in [
        ("PBS", "PBS_NODEFILE=nodes", "HERE\nb\nHERE\n"),
        ("PBS", "PBS_NODEFILE=nodes", "\u{feff}HERE \r\n\r\nHERE\r\nb"),
        ("LSF", "LSB_MCPU_HOSTS=HERE 2 b 1", ""),
        ("LSF", "LSB_HOSTS=HERE HERE b", ""),
        ("LSF", "LSB_DJOB_HOSTFILE=nodes; LSB_MCPU_HOSTS=HERE 2", "HERE\nHERE\nb\n"),
        ("Grid Engine", "PE_HOSTFILE=nodes; NSLOTS=3", queues),
    ] {
        assert_eq!(workers(variables, nodes, &[]), "HERE HERE b", "{variables}");
        let shown = conf(variables, nodes, &[]).prints(&format!("from the {scheduler} allocation"));
        assert_eq!(shown.prints(&format!("{} (console)", here())).stderr, "");
        assert_eq!(workers(variables, nodes, &["--hosts", ".sng_hosts"]), "listed");
    }
    assert_eq!(workers("SGE_JOB_SPOOL_DIR=.; NSLOTS=1", "", &[]), "HERE");
}

#[test]
fn a_slot_is_a_core_unless_the_job_says_that_it_has_more() {
    let filled = |variables, nodes| workers(variables, nodes, &["--per-host", "cores"]);
    assert_eq!(filled("PBS_NODEFILE=nodes; NCPUS=1", "HERE\nHERE\nb\n"), "HERE HERE b");
    assert_eq!(
        filled("PBS_NODEFILE=nodes; NCPUS=3", "HERE\nb\nc\nc\n"),
        "HERE HERE HERE b b b c c"
    );
    assert_eq!(filled("LSB_HOSTS=HERE b; LSB_BIND_CPU_LIST=4,5", ""), "HERE HERE b b");
}

#[test]
fn what_another_job_has_left_in_the_environment_does_not_count() {
    let slurm = "SLURM_JOB_NODELIST=far; SLURMD_NODENAME=far";
    for (variables, expected) in [
        (format!("{slurm}; PBS_NODEFILE=nodes"), "HERE b"),
        (format!("{slurm}; PBS_NODEFILE=gone"), "far"),
        ("SLURM_JOB_NODELIST=HERE; PBS_NODEFILE=nodes".into(), "HERE"),
        ("PBS_NODEFILE=gone; LSB_HOSTS=far; PE_HOSTFILE=nodes".into(), "HERE b"),
        ("PE_HOSTFILE=/spool/active_jobs/1.1/pe_hostfile; SGE_JOB_SPOOL_DIR=.".into(), "HERE"),
        ("PBS_NODEFILE=; JOB_ID=7; NSLOTS=4; SGE_JOB_SPOOL_DIR=gone".into(), "listed"),
    ] {
        assert_eq!(workers(&variables, "HERE\nb\n", &[]), expected, "{variables}");
    }
    conf("LSB_HOSTS=far", "", &[]).succeeds().says("is not among the hosts of the LSF job");
}

#[test]
fn an_allocation_that_cannot_be_read_is_refused_with_its_variable() {
    for (variables, nodes, cause) in [
        ("PBS_NODEFILE=gone", "", "PBS_NODEFILE names gone, which is no file here"),
        ("PE_HOSTFILE=.", "", "PE_HOSTFILE names ., which is no file here"),
        ("PBS_NODEFILE=nodes", "\n", "PBS_NODEFILE lists no host"),
        ("PE_HOSTFILE=nodes", "a 1 q@a\nb 0 q@b", "writes it: nodes:2:3: error: expected a number"),
        ("LSB_MCPU_HOSTS=a 2 b", "", "LSB_MCPU_HOSTS does not give each host a count"),
        ("LSB_HOSTS=a -V", "", "LSB_HOSTS is not as a scheduler writes it"),
    ] {
        conf(variables, nodes, &[]).exits(1).says(cause);
        conf(variables, nodes, &["--local"]).succeeds();
    }
}
