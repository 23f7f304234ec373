//! Where each format goes.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::format::Format;
use crate::Bench;

/// The formats that the user has asked for, each with a place of its own.
pub struct Destinations(Vec<(Format, PathBuf)>);

impl Destinations {
    /// The path that stands for standard output.
    pub const STANDARD_OUTPUT: &str = "-";

    /// Fails if two formats share a place.
    pub fn new(chosen: Vec<(Format, PathBuf)>) -> Result<Self> {
        for (at, (_, path)) in chosen.iter().enumerate() {
            let is_printed = path == Self::STANDARD_OUTPUT;
            let place = if is_printed { Path::new("standard output") } else { path }.display();
            let is_shared = chosen[..at].iter().any(|it| it.1 == *path);
            ensure!(!is_shared, "two formats would go to {place}; give each a file of its own");
        }
        Ok(Self(chosen))
    }

    /// Those that are not printed.
    pub fn files(&self) -> impl Iterator<Item = &(Format, PathBuf)> {
        self.0.iter().filter(|it| it.1 != *Self::STANDARD_OUTPUT)
    }

    /// The format for standard output.
    pub fn printed(&self) -> Format {
        self.0.iter().find(|it| it.1 == *Self::STANDARD_OUTPUT).map_or(Format::Text, |it| it.0)
    }

    /// Writes the files. One that fails does not keep the others from being written.
    pub fn save(&self, bench: &Bench) -> Result<()> {
        let save = |(format, path): &(Format, PathBuf)| {
            let mut file = BufWriter::new(File::create(path)?);
            bench.write(*format, &mut file).and_then(|()| file.flush())
        };
        let saved = self
            .files()
            .map(|it| save(it).with_context(|| format!("cannot write {}", it.1.display())));
        Vec::from_iter(saved).into_iter().collect()
    }
}
