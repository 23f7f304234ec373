//! The command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Parser;

use crate::paths;

/// Measures Synergy against Redis, Valkey, Open MPI, ZeroMQ and iperf3, and prints Markdown tables.
#[derive(Parser)]
#[command(name = "compare")]
pub struct Options {
    /// Run only the rows with these names, or else whose names contain them
    pub filters: Vec<String>,
    /// Print the rows' names, and run nothing
    #[arg(long)]
    pub list: bool,
    /// Rounds of each row [default: 9, and fewer for the slow ones]
    #[arg(long, value_name = "N")]
    pub rounds: Option<NonZeroUsize>,
    /// One round with tiny sizes, which checks results and judges no speed
    #[arg(long)]
    pub quick: bool,
    /// Print JSON, with every round's figure
    #[arg(long)]
    pub json: bool,
    /// Run the cluster rows between this machine and these hosts [default: test hosts, as root]
    #[arg(long, value_name = "FILE")]
    pub hosts: Option<PathBuf>,
    /// Where `metg` draws efficiency against task length
    #[arg(long, value_name = "FILE", default_value_os_t = paths::plot_file())]
    pub plot: PathBuf,
    /// The `sng` to measure [default: the tarball's, or a release build of this checkout]
    #[arg(long, value_name = "PATH")]
    pub sng: Option<PathBuf>,
    /// An older `sng`, whose daemon's CPU `feeding` compares with ours
    #[arg(long, value_name = "PATH")]
    pub older_sng: Option<PathBuf>,
    /// Where a second Open MPI is installed. Each row takes the faster of it and the one on PATH
    #[arg(long, value_name = "DIR")]
    pub second_mpi: Option<PathBuf>,
    /// The Redis server
    #[arg(long, value_name = "PATH", default_value = "redis-server")]
    pub redis: PathBuf,
    /// The Valkey server
    #[arg(long, value_name = "PATH", default_value = "valkey-server")]
    pub valkey: PathBuf,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}
