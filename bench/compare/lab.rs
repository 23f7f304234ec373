//! All that a side has to work with: a workshop, the peers' programs, and other hosts.

use std::cell::RefCell;
use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Result, ensure};

use crate::cluster::Cluster;
use crate::missing::Missing;
use crate::options::Options;
use crate::paths::{as_typed, build_sng};
use crate::workshop::Workshop;

pub struct Lab {
    /// Dropped first, since test hosts keep their state in the workshop.
    cluster: RefCell<Option<Rc<Cluster>>>,
    workshop: Workshop,
    /// The user's hosts file, if test hosts are not wanted.
    pub hosts: Option<PathBuf>,
    pub redis: PathBuf,
    pub valkey: PathBuf,
    /// The directory that holds its `bin`.
    pub second_mpi: Option<PathBuf>,
    /// That of an older `sng`, which needs programs and hosts of its own.
    older: Option<Box<Lab>>,
}

impl Deref for Lab {
    type Target = Workshop;

    fn deref(&self) -> &Workshop {
        &self.workshop
    }
}

impl Lab {
    pub fn new(options: &Options) -> Result<Self> {
        let sng = options.sng.as_deref().map_or_else(build_sng, |sng| Ok(as_typed(sng)))?;
        let older = options.older_sng.as_deref().map(|older| Self::of(as_typed(older), options));
        Ok(Self { older: older.transpose()?.map(Box::new), ..Self::of(sng, options)? })
    }

    fn of(sng: PathBuf, options: &Options) -> Result<Self> {
        let workshop = Workshop::new(sng, options.quick)?;
        let [redis, valkey] = [&options.redis, &options.valkey].map(|server| program(server));
        let (cluster, hosts) = (RefCell::default(), options.hosts.as_deref().map(as_typed));
        let second_mpi = options.second_mpi.as_deref().map(mpi_prefix).transpose()?;
        Ok(Self { cluster, workshop, hosts, redis, valkey, second_mpi, older: None })
    }

    pub fn older(&self) -> Result<&Self, Missing> {
        self.older.as_deref().ok_or_else(|| Missing("no `--older-sng`".into()))
    }

    /// A cluster with at least this many hosts beside the console. It is kept for later rounds.
    pub fn cluster(&self, hosts: usize) -> Result<Rc<Cluster>> {
        let mut kept = self.cluster.borrow_mut();
        kept.take_if(|cluster| cluster.is_virtual() && cluster.size() < hosts);
        let new = || match &self.hosts {
            Some(file) => Cluster::of_file(self, file),
            None => Cluster::of_test_hosts(self, hosts, self.second_mpi.as_deref()),
        };
        let cluster = kept.take().map_or_else(|| new().map(Rc::new), Ok)?;
        let is_enough = kept.insert(cluster.clone()).size() >= hosts;
        ensure!(is_enough, Missing(format!("it takes {hosts} other hosts")));
        Ok(cluster)
    }
}

/// A program as the user meant it. A bare name is left for `PATH`.
fn program(path: &Path) -> PathBuf {
    if path.components().count() == 1 { path.into() } else { as_typed(path) }
}

/// Without links, so that test hosts find it under the same name.
fn mpi_prefix(directory: &Path) -> Result<PathBuf> {
    let prefix = as_typed(directory);
    ensure!(prefix.join("bin/mpirun").exists(), "{} has no bin/mpirun", directory.display());
    Ok(fs::canonicalize(prefix)?)
}
