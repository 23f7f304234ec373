//! Builds the C library and packs what `sng` carries inside itself.

#[path = "build/library.rs"]
mod library;

use std::fmt::Write;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, io};

use anyhow::{Context, Result};
use flate2::Compression;
use flate2::write::DeflateEncoder;

use crate::library::watch;

fn main() -> Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").context("no OUT_DIR")?);
    let root = env::current_dir()?.parent().context("no workspace")?.to_owned();
    library::build(&root, &out)?;

    let mut kit = sources(&root.join("lil/include"), "include")?;
    kit.extend(sources(&root.join("lil/fortran"), "include")?);
    kit.push(("obj/libsng.a".into(), out.join("libsng.a")));
    let mut extras = sources(&root.join("examples"), "apps")?;
    extras.push(("lib/libsng.so".into(), out.join("libsng.so")));

    let mut hasher = DefaultHasher::new();
    for (name, path) in &kit {
        (name, fs::read(path)?).hash(&mut hasher);
    }
    println!("cargo::rustc-env=SNG_KIT_HASH={:016x}", hasher.finish());
    write_table(&out.join("kit.rs"), &kit)?;
    write_table(&out.join("extras.rs"), &extras)
}

/// The source files under `dir`, each with its installed name. What `make` left there is skipped.
fn sources(dir: &Path, installed: &str) -> Result<Vec<(String, PathBuf)>> {
    const ENDINGS: [&str; 9] =
        [".c", ".h", ".f90", ".py", ".rs", ".csl", ".md", ".txt", "Makefile"];
    watch(dir);
    let mut files = Vec::new();
    for entry in fs::read_dir(dir).with_context(|| dir.display().to_string())? {
        let entry = entry?;
        let name = format!("{installed}/{}", entry.file_name().display());
        if entry.file_type()?.is_dir() {
            if name.ends_with("/build") {
                continue;
            }
            files.extend(sources(&entry.path(), &name)?);
        } else if ENDINGS.iter().any(|ending| name.ends_with(ending)) {
            files.push((name, entry.path()));
        }
    }
    files.sort();
    Ok(files)
}

/// Compresses each file beside `table`, which lists them as Rust.
fn write_table(table: &Path, files: &[(String, PathBuf)]) -> Result<()> {
    let mut rows = String::new();
    for (number, (name, path)) in files.iter().enumerate() {
        let packed = table.with_extension(number.to_string());
        let mut encoder = DeflateEncoder::new(File::create(&packed)?, Compression::default());
        io::copy(&mut File::open(path)?, &mut encoder)?;
        encoder.finish()?;
        writeln!(rows, "    Packed {{ name: {name:?}, deflated: include_bytes!({packed:?}) }},")?;
    }
    Ok(fs::write(table, format!("&[\n{rows}]\n"))?)
}
