//! Any hosts file is refused with its place, or survives editing and saving. The same text is also
//! tried as a Slurm allocation: its nodes, a newline and its counts.
#![no_main]

use sng_hosts::scheduler::slurm;
use sng_plan::{Entry, Host, HostsFile};

fn assert_survives_saving(file: &HostsFile) {
    let saved = HostsFile::parse("hosts", &file.to_bytes()).unwrap();
    assert_eq!(Vec::from_iter(saved.entries()), Vec::from_iter(file.entries()));
}

libfuzzer_sys::fuzz_target!(|contents: &[u8]| {
    match HostsFile::parse("hosts", contents) {
        Ok(mut file) => {
            assert_survives_saving(&file);
            let toggle = |it: Entry| Entry { selected: !it.selected, ..it };
            let _ = file.edit(|index, entry| (index != 1).then(|| toggle(entry)));
            assert_survives_saving(&file);
        }
        Err(error) => {
            let place = format!("hosts:{}:{}: error: ", error.line, error.column);
            assert!(error.to_string().starts_with(&place));
        }
    }
    let text = String::from_utf8_lossy(contents);
    let (nodes, counts) = text.split_once('\n').unwrap_or((&text, ""));
    let variable = |name: &str| match name {
        "SLURM_JOB_ID" => Some("1".into()),
        "SLURM_JOB_NODELIST" => Some(nodes.into()),
        "SLURM_TASKS_PER_NODE" => Some(counts.into()),
        _ => None,
    };
    let _ = slurm::pool(Host::named("console"), variable, |_| Some(format!("JobId=1 \n{text}")));
});
