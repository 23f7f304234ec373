//! Slurm's allocations.

use sng_hosts::scheduler::slurm;
use sng_plan::{Pool, Slots};

fn allocation(variables: &[(&str, &str)]) -> Result<Option<Pool>, slurm::Error> {
    slurm::pool(Pool::console("login", 64), |name| {
        let found = variables.iter().find(|(key, _)| name.ends_with(key));
        found.map(|(_, value)| (*value).into())
    })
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
