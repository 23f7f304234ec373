//! The flags for each worker's share of its host.

use sng_agent::Portion;
use sng_plan::limits::MODULES;

#[derive(Clone, Copy, Debug, Default, clap::Args)]
#[command(next_help_heading = "Each worker's share")]
pub struct ShareFlags {
    /// Its cores, and so its threads [default: its Slurm task's, or an even part of its host's]
    #[arg(long, value_name = "N", value_parser = count)]
    cores_per_worker: Option<Portion>,
    /// The GPUs that it sees [default: an even part of those that a scheduler allots; elsewhere all]
    #[arg(long, value_name = "N|all", value_parser = count_or_all)]
    gpus_per_worker: Option<Portion>,
}

impl From<ShareFlags> for sng_run::Share {
    fn from(flags: ShareFlags) -> Self {
        Self { cores: flags.cores_per_worker, gpus: flags.gpus_per_worker }
    }
}

fn count(text: &str) -> Result<Portion, String> {
    let count = text.trim().parse().ok().filter(|count| (1..=MODULES).contains(count));
    count.map(Portion::Exactly).ok_or(format!("expected a number from 1 to {MODULES}"))
}

fn count_or_all(text: &str) -> Result<Portion, String> {
    match text.trim().eq_ignore_ascii_case("all") {
        true => Ok(Portion::Whole),
        false => count(text).map_err(|expected| format!("{expected}, or `all`")),
    }
}
