//! The GPUs that a host's modules may use, and the variables that narrow a module to some of them.
//!
//! No driver is loaded or asked, since that can take seconds.

use std::ffi::OsString;
use std::fs;
use std::ops::Range;
use std::path::Path;

const CUDA: &str = "CUDA_VISIBLE_DEVICES";
const ROCR: &str = "ROCR_VISIBLE_DEVICES";
const LEVEL_ZERO: &str = "ZE_AFFINITY_MASK";
/// AMD's HIP and OpenCL read these too, but as places in the list that ROCR leaves them.
const ABOVE_ROCR: [&str; 3] = ["HIP_VISIBLE_DEVICES", CUDA, "GPU_DEVICE_ORDINAL"];

/// Each lists the devices that some runtime shows to a process.
pub(crate) const VARIABLES: [&str; 5] = [CUDA, ROCR, LEVEL_ZERO, ABOVE_ROCR[0], ABOVE_ROCR[2]];

/// For each variable that counts here, its names of the devices.
#[derive(Debug, Default)]
pub(crate) struct Gpus(Vec<(&'static str, Vec<String>)>);

impl Gpus {
    /// Those that this process's variables name or, with none set, all that the host has.
    pub(crate) fn find() -> Self {
        Self::below(Path::new("/"), |name| std::env::var(name).ok())
    }

    fn below(root: &Path, variable: impl Fn(&str) -> Option<String>) -> Self {
        let list = |name| variable(name).map(|text| devices(&text));
        let (nvidia, amd) = (count_nvidia(root), count_amd(root));
        if VARIABLES.into_iter().all(|name| list(name).is_none()) {
            // Slurm sets no variable for a job with no GPU. Those of the node are other jobs'.
            if variable("SLURMD_NODENAME").is_some() {
                return Self::default();
            }
            if let Some(granted) = variable("SGE_HGR_gpu").or_else(|| variable("SGE_HGR_GPU")) {
                // A site calls them `0 1`, or `gpu0 gpu1`.
                let ids = granted.split_whitespace().map(|id| id.trim_start_matches("gpu"));
                let name = if amd > 0 && nvidia == 0 { ROCR } else { CUDA };
                return Self(vec![(name, devices(&Vec::from_iter(ids).join(",")))]);
            }
            let kinds = [(CUDA, nvidia), (ROCR, amd), (LEVEL_ZERO, count_intel(root))];
            let first = kinds.into_iter().find(|it| it.1 > 0);
            return Self(Vec::from_iter(first.map(|(name, count)| (name, numbers(count)))));
        }
        if amd == 0 || nvidia > 0 {
            return Self(VARIABLES.into_iter().filter_map(|it| Some((it, list(it)?))).collect());
        }
        let lower = list(ROCR).unwrap_or_else(|| numbers(amd));
        // Slurm gives all the variables one list.
        let chosen = match ABOVE_ROCR.into_iter().find_map(list).filter(|upper| *upper != lower) {
            Some(upper) => {
                upper.iter().map_while(|it| lower.get(it.parse::<usize>().ok()?).cloned()).collect()
            }
            None => lower,
        };
        Self(vec![(ROCR, chosen)])
    }

    pub(crate) fn count(&self) -> usize {
        self.0.first().map_or(0, |(_, devices)| devices.len())
    }

    /// What shows a process only these, once all the [`VARIABLES`] are unset.
    pub(crate) fn narrowed(&self, to: Range<usize>) -> impl Iterator<Item = (OsString, OsString)> {
        let narrow = move |(name, all): &(&str, Vec<String>)| {
            (name.into(), all.get(to.clone()).unwrap_or(all).join(",").into())
        };
        self.0.iter().map(narrow)
    }
}

/// CUDA reads a list up to the first item that can be no device, so `-1` hides them all.
fn devices(list: &str) -> Vec<String> {
    let is_device = |item: &&str| {
        item.starts_with(|first: char| first.is_ascii_digit())
            || ["GPU-", "MIG-"].iter().any(|prefix| item.starts_with(prefix))
    };
    list.split(',').map(str::trim).take_while(is_device).map(Into::into).collect()
}

fn numbers(count: usize) -> Vec<String> {
    (0..count).map(|number| number.to_string()).collect()
}

/// The entries of a directory that are called `prefix` and a number, and that pass the test.
fn count(directory: &Path, prefix: &str, passes: impl Fn(&Path) -> bool) -> usize {
    let is_numbered =
        |name: &str| name.strip_prefix(prefix).is_some_and(|it| it.parse::<u32>().is_ok());
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    entries
        .filter(|it| it.file_name().to_str().is_some_and(is_numbered) && passes(&it.path()))
        .count()
}

fn count_nvidia(root: &Path) -> usize {
    count(&root.join("dev"), "nvidia", |_| true)
}

/// The driver lists processors too, with the id 0.
fn count_amd(root: &Path) -> usize {
    let is_gpu =
        |node: &Path| fs::read(node.join("gpu_id")).is_ok_and(|id| id.trim_ascii() != b"0");
    count(&root.join("sys/class/kfd/kfd/topology/nodes"), "", is_gpu)
}

fn count_intel(root: &Path) -> usize {
    let is_intel = |node: &Path| {
        fs::read(node.join("device/vendor")).is_ok_and(|id| id.trim_ascii() == b"0x8086")
    };
    count(&root.join("sys/class/drm"), "renderD", is_intel)
}

#[cfg(test)]
mod tests {
    use super::*;

    const NVIDIA: &str = "dev/nvidia0= dev/nvidia3= dev/nvidiactl= dev/nvidia-uvm=";
    const AMD: &str = "sys/class/kfd/kfd/topology/nodes/0/gpu_id=0 \
        sys/class/kfd/kfd/topology/nodes/1/gpu_id=7 sys/class/kfd/kfd/topology/nodes/2/gpu_id=8 \
        sys/class/kfd/kfd/topology/nodes/3/gpu_id=9";
    const INTEL: &str = "sys/class/drm/renderD128/device/vendor=0x8086 \
        sys/class/drm/card0/device/vendor=0x8086 sys/class/drm/renderD129/device/vendor=0x1a03";

    /// The count on a host with these files and variables, and what narrows to its last GPU.
    fn last(files: &str, variables: &str) -> (usize, String) {
        let pairs = |text: &str| -> Vec<(String, String)> {
            let pairs = text.split_whitespace().filter_map(|it| it.split_once('='));
            pairs.map(|(name, value)| (name.into(), value.into())).collect()
        };
        let root = tempfile::tempdir().unwrap();
        for (path, contents) in pairs(files) {
            fs::create_dir_all(root.path().join(&path).parent().unwrap()).unwrap();
            fs::write(root.path().join(path), contents + "\n").unwrap();
        }
        let variable = |name: &str| pairs(variables).into_iter().find(|it| name.starts_with(&it.0));
        let gpus = Gpus::below(root.path(), |name| variable(name).map(|it| it.1));
        let narrowed = gpus.narrowed(gpus.count().saturating_sub(1)..gpus.count());
        let words = narrowed.map(|(name, value)| {
            format!("{}={}", name.to_str().unwrap().split('_').next().unwrap(), value.display())
        });
        (gpus.count(), Vec::from_iter(words).join(" "))
    }

    #[test]
    fn devices_are_found_unless_variables_or_slurm_say_otherwise() {
        for (files, variables, count, narrowed) in [
            ("", "", 0, ""),
            (NVIDIA, "", 2, "CUDA=1"),
            (AMD, "", 3, "ROCR=2"),
            (INTEL, "", 1, "ZE=0"),
            (&format!("{NVIDIA} {INTEL}"), "", 2, "CUDA=1"),
            (NVIDIA, "SLURMD_NODENAME=a", 0, ""),
            (NVIDIA, "SGE_HGR=gpu3", 1, "CUDA=3"),
            (AMD, "SGE_HGR=1", 1, "ROCR=1"),
            (NVIDIA, "CUDA=", 0, "CUDA="),
            (NVIDIA, "CUDA=NoDevFiles", 0, "CUDA="),
            (NVIDIA, "CUDA=5,GPU-ab12,-1,2", 2, "CUDA=GPU-ab12"),
            (NVIDIA, "CUDA=2,3 ROCR=2,3 ZE=2,3 GPU=2,3", 2, "CUDA=3 ROCR=3 ZE=3 GPU=3"),
            (INTEL, "ZE=0.0,0.1", 2, "ZE=0.1"),
        ] {
            assert_eq!(last(files, variables), (count, narrowed.into()), "{files} {variables}");
        }
    }

    #[test]
    fn on_amd_only_the_lowest_layer_is_narrowed() {
        assert_eq!(last(AMD, "CUDA=1,2 ROCR=1,2 GPU=1,2"), (2, "ROCR=2".into()));
        assert_eq!(last(AMD, "ROCR=1,2 HIP=0"), (1, "ROCR=1".into()));
        assert_eq!(last(AMD, "HIP=2,1"), (2, "ROCR=1".into()));
    }
}
