//! The bytes that other hosts may ask for.

use std::collections::HashMap;
use std::io;

use sng_stage::{Bundle, Contents};

pub struct Stock {
    /// By digest.
    contents: HashMap<String, Contents>,
    keeps_copies: bool,
}

impl Stock {
    /// With `keeps_copies`, the files may be rewritten or deleted once they have been added.
    pub fn new(keeps_copies: bool) -> Self {
        Self { contents: HashMap::new(), keeps_copies }
    }

    pub fn add(&mut self, bundle: &Bundle, mut contents: Contents) -> io::Result<()> {
        if self.contents.contains_key(&bundle.digest) {
            return Ok(());
        }
        if self.keeps_copies {
            contents = bundle.freeze(&contents).map_err(|error| {
                let name = bundle.name().display();
                io::Error::other(format!("cannot keep a copy of {name} in TMPDIR: {error}"))
            })?;
        }
        self.contents.insert(bundle.digest.clone(), contents);
        Ok(())
    }

    pub fn reader(&self, digest: &str) -> Option<Contents> {
        self.contents.get(digest).map(Contents::again)
    }
}
