//! The file that `--profile` names.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use sng_record::Profile;

pub struct ProfileFile {
    path: PathBuf,
    file: File,
}

impl ProfileFile {
    /// Comes before the run, so that a wrong path costs none. It replaces nothing but a profile.
    pub fn create(path: PathBuf) -> Result<Self> {
        let (name, mut start) = (path.display(), Vec::new());
        if path.is_file() {
            let read = File::open(&path).and_then(|file| file.take(32).read_to_end(&mut start));
            read.with_context(|| format!("cannot read {name}"))?;
        }
        ensure!(Profile::may_start_with(&start), "{name} is not a profile, so it is not replaced");
        let file = File::create(&path).with_context(|| format!("cannot write {name}"))?;
        Ok(Self { path, file })
    }

    /// False if that failed, which has been printed.
    pub fn save(self, profile: &Profile) -> bool {
        let name = self.path.display();
        let complain = |error: &_| _ = writeln!(io::stderr(), "sng: cannot write {name}: {error}");
        profile.write(BufWriter::new(self.file)).inspect_err(complain).is_ok()
    }
}
