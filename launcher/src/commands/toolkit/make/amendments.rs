//! What an old Makefile needs in order to build here.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use sng_agent::is_obsolete;

use super::database::{Database, Entry};
use super::graph::Graph;
use crate::commands::classic::COMPILERS;
use crate::commands::toolkit::{files, shims};

#[derive(Default)]
pub struct Amendments {
    /// To be read before the user's.
    pub makefile: Vec<u8>,
    pub flags: Vec<OsString>,
    /// The files that are forced for being obsolete.
    pub obsolete: Vec<PathBuf>,
    /// All that are forced, and all that may be made again because of that.
    pub at_risk: Vec<PathBuf>,
    /// For the user.
    pub notes: Vec<String>,
}

impl Amendments {
    /// `rehearse` is given further flags, and is called only if a file is obsolete.
    pub fn new(
        database: &Database,
        shims: &Path,
        rehearse: impl FnOnce(&[OsString]) -> Option<Vec<Entry>>,
    ) -> Result<Self> {
        let mut amendments = Self::default();
        amendments.assume_our_files(database);
        amendments.force_obsolete(database, rehearse);
        amendments.redirect_compiler(&database.compiler);
        if env::split_paths(&database.search_path).next().is_none_or(|first| first != shims) {
            let path = shims::search_path(&database.search_path, Some(shims))?;
            amendments.assign("override export PATH :=", path.as_bytes());
        }
        Ok(amendments)
    }

    /// The compiler is given the library and the headers, wherever the Makefile expects them.
    fn assume_our_files(&mut self, database: &Database) {
        for entry in &database.entries {
            let is_absent = || !entry.has_recipe && !database.directory.join(&entry.name).exists();
            if is_library(&entry.name) || files::is_in_kit(&entry.name) && is_absent() {
                self.flags.push(flag("--old-file=", &entry.name));
            }
        }
    }

    fn force_obsolete(
        &mut self,
        database: &Database,
        rehearse: impl FnOnce(&[OsString]) -> Option<Vec<Entry>>,
    ) {
        // A built-in rule links a program from the object beside it, though no rule names that.
        let objects = database.entries.iter().map(|it| (it.name.with_added_extension("o"), false));
        let named = database.entries.iter().map(|it| (it.name.clone(), it.has_recipe));
        let mut files: BTreeMap<PathBuf, bool> = objects.chain(named).collect();
        files.retain(|name, _| !is_library(name) && database.directory.join(name).is_file());
        let obsolete = files.keys().filter(|name| is_obsolete(&database.directory.join(name)));
        self.obsolete = obsolete.cloned().collect();
        if self.obsolete.is_empty() {
            return;
        }

        // Objects of that age may suit this machine, and yet not today's linker.
        files.retain(|name, _| {
            self.obsolete.contains(name) || name.extension().is_some_and(|end| end == "o")
        });
        let rehearsed = rehearse(&self.flags);
        let graph = Graph::new(rehearsed.as_ref().unwrap_or(&database.entries));
        let renewed = self.force(&files, &graph, &database.directory);
        let mut at_risk = graph.dependents(files.keys().cloned().chain(renewed));
        at_risk.extend(files.into_keys());
        self.at_risk = existing(at_risk, &database.directory);
    }

    /// Each file comes with whether it has its own recipe. Returns the sources that count as new.
    fn force(
        &mut self,
        files: &BTreeMap<PathBuf, bool>,
        graph: &Graph,
        directory: &Path,
    ) -> BTreeSet<PathBuf> {
        let mut renewed = BTreeSet::new();
        // Forcing what an included file is made from would restart `make` for ever.
        self.makefile.extend(b"ifndef MAKE_RESTARTS\n.PHONY: /dev/null\n");
        for (name, &has_recipe) in files {
            let target = escaped(name.as_os_str().as_bytes(), b" #%");
            if has_recipe {
                self.makefile.extend([b".PHONY: ", &target[..], b"\n"].concat());
                continue;
            }
            // A phony target gets no implicit rule. The empty file is harmless in such a rule's $^,
            // but $? must have the sources, although all else that is made from them is then remade.
            let uses_newer = graph.entry(name).is_some_and(|it| it.uses_newer);
            let sources =
                if uses_newer { existing(graph.sources(name), directory) } else { vec![] };
            if sources.is_empty() {
                self.makefile.extend([&target[..], b": /dev/null\n"].concat());
            }
            renewed.extend(sources);
        }
        self.makefile.extend(b"endif\n");
        self.flags.extend(renewed.iter().map(|name| flag("--what-if=", name)));
        renewed
    }

    /// Leads a `CC` that would pass the shims by, such as `/usr/bin/gcc` or `clang`, through them.
    fn redirect_compiler(&mut self, setting: &str) {
        let setting = setting.trim();
        let (program, flags) = setting.split_once([' ', '\t']).unwrap_or((setting, ""));
        let name = program.rsplit('/').next().unwrap_or(program);
        let family = name.trim_end_matches(|c: char| c.is_ascii_digit() || ".-".contains(c));
        if COMPILERS.contains(&program) || !["cc", "gcc", "clang", "acc"].contains(&family) {
            return;
        }
        // A relative one may be a wrapper that the Makefile has yet to make.
        if program.contains('/') && !program.starts_with('/') {
            return;
        }
        self.assign("override CC :=", format!("cc {flags}").as_bytes());
        if shims::real(program).is_some() {
            self.assign("export SNG_CC ?=", program.as_bytes());
        } else {
            self.notes.push(format!("there is no {program} here, so CC is cc"));
        }
    }

    fn assign(&mut self, start: &str, value: &[u8]) {
        self.makefile.extend([start.as_bytes(), b" ", &escaped(value, b"#"), b"\n"].concat());
    }
}

fn flag(option: &str, name: &Path) -> OsString {
    OsString::from_iter([option.as_ref(), name.as_os_str()])
}

fn existing(names: BTreeSet<PathBuf>, directory: &Path) -> Vec<PathBuf> {
    names.into_iter().filter(|name| directory.join(name).is_file()).collect()
}

fn is_library(name: &Path) -> bool {
    name.ends_with("libsng.a") || name == "-lsng"
}

/// Text as a Makefile must write it, in a place where the `special` bytes take a backslash.
fn escaped(text: &[u8], special: &[u8]) -> Vec<u8> {
    let escape = |byte: &u8| match byte {
        b'$' => Some(b'$'),
        _ => special.contains(byte).then_some(b'\\'),
    };
    text.iter().flat_map(|byte| escape(byte).into_iter().chain([*byte])).collect()
}
