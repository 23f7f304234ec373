//! Slurm's allocations.

use sng_hosts::scheduler::slurm;
use sng_plan::{Pool, Slots};

fn allocation(variables: &[(&str, &str)]) -> Result<Option<Pool>, slurm::Error> {
    slurm::pool(Pool::console("login", 64), among(variables), |_| Some(RECORDS.into()))
}

fn among(variables: &[(&str, &str)]) -> impl Fn(&str) -> Option<String> {
    |name| {
        variables
            .iter()
            .find(|(key, _)| name.ends_with(&format!("_{key}")))
            .map(|(_, value)| (*value).into())
    }
}

/// Two jobs of an array. The second's requests are in the spelling of Slurm 23.11.
const RECORDS: &str = "\
JobId=70 ArrayJobId=7 ArrayTaskId=1 JobName=other
   RunTime=00:00:01 TimeLimit=UNLIMITED TimeMin=N/A
   StartTime=1000 EndTime=31537000 Deadline=N/A
     Nodes=c CPU_IDs=0 Mem=1 GRES=gpu:8(IDX:0-7)

JobId=7 ArrayJobId=7 ArrayTaskId=2 JobName=my Nodes=b GRES=gpu:9
   RunTime=00:00:01 TimeLimit=00:01:00 TimeMin=N/A
   StartTime=1000 EndTime=1060 Deadline=N/A
   NumNodes=3 NumCPUs=12 NumTasks=3 CPUs/Task=4 ReqB:S:C:T=0:0:*:*
     Nodes=a,b CPU_IDs=0-3 Mem=400 GRES=gpu:a100:2(IDX:0,2),scratch(CNT:9),gpu:t4:1(IDX:3)
     Nodes=c CPU_IDs=0-3 Mem=0 GRES=
   TresPerNode=gres/scratch:5
   TresPerTask=cpu=4,gres/gpu:a100=2
";

#[test]
fn the_record_gives_each_nodes_gpus_and_memory() {
    let variables = [("JOB_NODELIST", "a,b,c"), ("JOB_ID", "7"), ("MEM_PER_NODE", "50")];
    let pool = allocation(&variables).unwrap().unwrap();
    let [b, c] = [2, 3].map(|host| pool.hosts[host].allotment.clone().unwrap());
    assert_eq!((b.cores_per_task, b.gpus_per_task, b.memory_mib), (Some(4), Some(2), Some(400)));
    assert_eq!(b.step_options, ["--gpus=3", "--gres=scratch:5", "--exclude=c"]);
    assert_eq!((c.memory_mib, c.step_options.len()), (Some(50), 0));

    let unrecorded = allocation(&[("JOB_NODELIST", "a,b"), ("JOB_ID", "8"), ("GPUS", "3")]);
    assert!(unrecorded.unwrap_err().to_string().contains("has not said where the GPUs are"));
}

#[test]
fn the_end_comes_from_the_variable_or_else_the_record() {
    let end = |variables| {
        let end = slurm::end(among(variables), |_| Some(RECORDS.into()));
        end.map(|it| it.duration_since(std::time::UNIX_EPOCH).unwrap().as_secs())
    };
    assert_eq!(end(&[("JOB_ID", "7"), ("END_TIME", "2000")]), Some(2000));
    assert_eq!(end(&[("JOB_ID", "7")]), Some(1060));
    assert_eq!([end(&[("JOB_ID", "70")]), end(&[])], [None, None]);
}

#[test]
fn each_node_gets_its_allotted_count() {
    assert_eq!(allocation(&[]), Ok(None));
    let nodes = ("JOB_NODELIST", "r2-[08-11],gpu[1,3-4],big");
    let counts =
        [nodes, ("TASKS_PER_NODE", "4(x7),1"), ("CPUS_PER_NODE", "8(x8)"), ("NODENAME", "r2-08")];
    let pool = allocation(&counts).unwrap().unwrap();
    let names: Vec<_> = pool.hosts.iter().map(|host| host.name.as_str()).collect();
    assert_eq!(names, ["r2-08", "r2-09", "r2-10", "r2-11", "gpu1", "gpu3", "gpu4", "big"]);
    assert_eq!(pool.lines[6..], [(6, Slots::Count(4)), (7, Slots::Count(1))]);
    assert_eq!(pool.hosts[0].cores, Some(8));

    let step =
        [nodes, ("STEP_NODELIST", "big"), ("TASKS_PER_NODE", "1"), ("CPUS_PER_NODE", "2(x8)")];
    assert_eq!(allocation(&step).unwrap().unwrap().lines[0], (1, Slots::Count(2)));
}

#[test]
fn damaged_slurm_variables_are_named() {
    let huge = ["n[0-18446744073709551615]", "a[1-300]b[1-300]", "n[1-65536],m", "n[1-65536],m[1]"];
    for list in ["n[3-1]", "n[]", "n[1", "n]", ","].into_iter().chain(huge) {
        let error = allocation(&[("JOB_NODELIST", list)]).unwrap_err();
        assert!(error.to_string().contains("SLURM_JOB_NODELIST"), "{list}");
    }
    for counts in ["1", "1(x3)", "1(x99999999999)", "x,y"] {
        let error = allocation(&[("JOB_NODELIST", "a,b"), ("TASKS_PER_NODE", counts)]).unwrap_err();
        assert!(error.to_string().contains("SLURM_TASKS_PER_NODE"), "{counts}");
    }
}
