//! Following what files say that they load, from one folder.
//!
//! Each step returns `None` once a limit is passed.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::elf::{self, Linkage};
use super::source::{Need, Needs};
use super::{python, shell};
use crate::limits::{COMPANION_BYTES, COMPANION_FILES, LOOKS, SCRIPT_BYTES};
use crate::paths::{folder_of, tidy};

/// What lies there belongs to the host, and not to a program.
const SYSTEM: [&str; 7] =
    ["/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib64", "/bin", "/lib", "/lib64"];
const SCRIPTS: [&str; 10] = ["py", "sh", "bash", "pl", "pm", "rb", "R", "jl", "lua", "awk"];
const ELF: &[u8] = b"\x7fELF";

/// A library that the loader finds by an absolute path, or one from the working directory.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fixed {
    /// From the program's folder.
    pub path: OsString,
    /// Whether `LD_LIBRARY_PATH` comes before that path.
    pub can_be_overridden: bool,
}

/// Where the loader looks.
#[derive(Clone)]
enum Folder {
    /// It moves with the program.
    Near(PathBuf),
    Fixed {
        path: PathBuf,
        can_be_overridden: bool,
    },
}

pub struct Search<'a> {
    /// Where all relative paths start.
    base: &'a Path,
    directory: &'a Path,
    library_path: &'a OsStr,
    /// Whether to take what may be loaded by a computed name, and packages' data.
    guesses: bool,
    pub files: BTreeSet<PathBuf>,
    pub fixed: Vec<Fixed>,
    /// What is to be looked for from the working directory.
    pub of_directory: Vec<Need>,
    /// A command of some script's that would take an overlay's links for the files.
    pub file_command: Option<&'static str>,
    /// Each with the `RPATH`s of those that load it.
    unread: VecDeque<(PathBuf, Vec<Folder>)>,
    met: BTreeSet<Need>,
    roots: BTreeSet<PathBuf>,
    imports: BTreeSet<PathBuf>,
    packages: BTreeSet<PathBuf>,
    listings: HashMap<PathBuf, Vec<OsString>>,
    bytes: u64,
    looks: usize,
}

impl<'a> Search<'a> {
    pub fn new(
        base: &'a Path,
        directory: &'a Path,
        library_path: &'a OsStr,
        guesses: bool,
    ) -> Self {
        let (files, fixed, of_directory, unread, met, roots, imports) = Default::default();
        let (packages, listings, bytes, looks) = Default::default();
        Self {
            base,
            directory,
            library_path,
            guesses,
            files,
            fixed,
            of_directory,
            file_command: None,
            unread,
            met,
            roots,
            imports,
            packages,
            listings,
            bytes,
            looks,
        }
    }

    pub fn start_at(&mut self, program: &Path) -> Option<()> {
        self.files.insert(program.into());
        self.unread.push_back((program.into(), Vec::new()));
        self.meet(vec![Need::Root(PathBuf::new())])
    }

    /// Finds these from the base, and all that they lead to.
    pub fn meet(&mut self, needs: Vec<Need>) -> Option<()> {
        needs.into_iter().try_for_each(|need| self.look_for(Path::new(""), need))?;
        while let Some((file, inherited)) = self.unread.pop_front() {
            self.read(&file, inherited)?;
        }
        Some(())
    }

    fn look(&mut self, path: &Path) -> Option<Option<fs::Metadata>> {
        self.looks += 1;
        (self.looks <= LOOKS).then(|| self.base.join(path).metadata().ok())
    }

    fn is_file(&mut self, path: &Path) -> Option<bool> {
        Some(self.look(path)?.is_some_and(|found| found.is_file()))
    }

    fn is_folder(&mut self, path: &Path) -> Option<bool> {
        Some(self.look(path)?.is_some_and(|found| found.is_dir()))
    }

    /// The names in a folder that are not hidden.
    fn list(&mut self, folder: &Path, chosen: impl Fn(&OsStr) -> bool) -> Option<Vec<PathBuf>> {
        if !self.listings.contains_key(folder) {
            let found = fs::read_dir(self.base.join(folder)).into_iter().flatten().flatten();
            let mut names = Vec::from_iter(found.take(LOOKS / 4).map(|it| it.file_name()));
            self.looks += names.len();
            names.retain(|name| !name.as_encoded_bytes().starts_with(b"."));
            self.listings.insert(folder.into(), names);
        }
        let names = self.listings[folder].iter().filter(|name| chosen(name));
        (self.looks <= LOOKS).then(|| names.map(|name| folder.join(name)).collect())
    }

    fn head(&self, path: &Path, bytes: u64) -> Vec<u8> {
        let mut head = Vec::new();
        let _ = File::open(self.base.join(path)).map(|it| it.take(bytes).read_to_end(&mut head));
        head
    }

    fn is_of_system(&self, path: &Path) -> bool {
        let real = self.base.join(path).canonicalize().unwrap_or_default();
        SYSTEM.iter().any(|system| real.starts_with(system))
    }

    /// Takes a file if it can be read. With `inherited`, what it loads is looked for too.
    fn add(&mut self, path: &Path, inherited: Option<Vec<Folder>>) -> Option<()> {
        let Some(found) = self.look(path)?.filter(|it| it.is_file()) else { return Some(()) };
        if File::open(self.base.join(path)).is_ok() && self.files.insert(path.into()) {
            self.bytes += found.len();
            self.unread.extend(inherited.map(|folders| (path.into(), folders)));
        }
        (self.files.len() <= COMPANION_FILES && self.bytes <= COMPANION_BYTES).then_some(())
    }

    fn look_for(&mut self, folder: &Path, mut need: Need) -> Option<()> {
        let (Need::Code(path) | Need::Sourced(path) | Need::Module(path) | Need::Root(path)) =
            &mut need;
        *path = tidy(&folder.join(&path));
        if path.is_absolute() || !self.met.insert(need.clone()) {
            return Some(());
        }
        match need {
            Need::Code(path) if self.is_file(&path)? && !self.is_of_system(&path) => {
                let head = self.head(&path, 4);
                let is_script = SCRIPTS.iter().any(|it| path.extension() == Some(it.as_ref()));
                if is_script || head.starts_with(b"#!") || head == ELF {
                    self.add(&path, Some(Vec::new()))?;
                    self.look_for(folder_of(&path), Need::Root(PathBuf::new()))?;
                }
            }
            Need::Sourced(path) => self.add(&path, Some(Vec::new()))?,
            Need::Module(path) => {
                self.import(Path::new(""), &path)?;
                self.look_for(Path::new(""), Need::Root(PathBuf::new()))?;
            }
            Need::Root(root) if self.is_folder(&root)? => {
                self.imports.clone().iter().try_for_each(|module| self.import(&root, module))?;
                self.roots.insert(root);
            }
            _ => {}
        }
        Some(())
    }

    fn read(&mut self, file: &Path, inherited: Vec<Folder>) -> Option<()> {
        let folder = folder_of(file);
        if self.head(file, 4) == ELF {
            let linkage = elf::read(&self.base.join(file)).unwrap_or_default();
            return self.link(folder, linkage, inherited);
        }
        let text = self.head(file, SCRIPT_BYTES);
        let first = text.split(|&byte| byte == b'\n').next().unwrap_or_default();
        let names_python = |it: &[u8]| it == b"pyth" || it == b"pypy";
        let is_python = file.extension().is_some_and(|it| it == "py")
            || first.starts_with(b"#!") && first.windows(4).any(names_python);
        let Needs { beside, in_directory, imports, computes_imports, file_command } =
            if is_python { python::read(&text) } else { shell::read(&text) };
        self.of_directory.extend(in_directory);
        self.file_command = self.file_command.or(file_command);
        beside.into_iter().try_for_each(|need| self.look_for(folder, need))?;
        for module in imports {
            if self.imports.insert(module.clone()) {
                self.roots.clone().iter().try_for_each(|root| self.import(root, &module))?;
            }
        }
        if computes_imports && self.guesses {
            for path in self.list(folder, |_| true)? {
                self.import(folder, Path::new(path.file_stem()?))?;
            }
        }
        Some(())
    }

    /// A package is taken whole. In a folder without `__init__.py`, only what is named counts.
    fn import(&mut self, root: &Path, module: &Path) -> Option<()> {
        let mut folder = root.to_owned();
        for name in module {
            let path = tidy(&folder.join(name));
            if name != ".." {
                for extension in ["py", "pyc"] {
                    let inherited = (extension == "py").then(Vec::new);
                    self.add(&path.with_added_extension(extension), inherited)?;
                }
                let start = [name.as_encoded_bytes(), b"."].concat();
                let is_its =
                    |it: &OsStr| it.as_encoded_bytes().starts_with(&start) && elf::is_library(it);
                for extension in self.list(&folder, is_its)? {
                    self.add(&extension, Some(Vec::new()))?;
                }
                if self.is_file(&path.join("__init__.py"))? {
                    return self.add_package(&path);
                }
            }
            if !self.is_folder(&path)? {
                break;
            }
            folder = path;
        }
        Some(())
    }

    fn add_package(&mut self, folder: &Path) -> Option<()> {
        if !self.packages.insert(folder.into()) {
            return Some(());
        }
        for path in self.list(folder, |name| name != "__pycache__")? {
            let is_code =
                path.extension().is_some_and(|it| it == "py") || elf::is_library(path.file_name()?);
            if self.is_folder(&path)? {
                self.add_package(&path)?;
            } else if is_code || self.guesses {
                self.add(&path, is_code.then(Vec::new))?;
            }
        }
        Some(())
    }

    /// Looks where the loader would, in its order, for what a binary in `origin` needs.
    fn link(&mut self, origin: &Path, linkage: Linkage, mut rpath: Vec<Folder>) -> Option<()> {
        let folder = |text: OsString, can_be_overridden| match elf::from_origin(&text) {
            Some(rest) => Folder::Near(tidy(&origin.join(rest))),
            None => Folder::Fixed { path: self.directory.join(text), can_be_overridden },
        };
        let mut folders = Vec::new();
        if linkage.runpath.is_empty() {
            rpath.splice(..0, linkage.rpath.into_iter().map(|it| folder(it, false)));
            folders.clone_from(&rpath);
        }
        folders.extend(
            elf::folders(self.library_path).chain(linkage.runpath).map(|it| folder(it, true)),
        );
        let opens = linkage.opened.is_some();
        for name in linkage.opened.iter().flatten() {
            // A format such as `%s/plugin.so` is likely to be given the program's folder.
            let parts = Path::new(name).iter().skip_while(|it| *it == "/" || *it == "%s");
            self.look_for(origin, Need::Code(parts.collect()))?;
        }
        for name in linkage.needed.into_iter().chain(linkage.opened.into_iter().flatten()) {
            if let Some(rest) = elf::from_origin(&name) {
                self.add(&tidy(&origin.join(rest)), Some(rpath.clone()))?;
            } else if name.as_encoded_bytes().contains(&b'/') {
                self.of_directory.push(Need::Code(name.into()));
            } else {
                self.find_library(&name, &folders, &rpath)?;
            }
        }
        if opens && self.guesses && !self.is_of_system(origin) {
            folders.push(Folder::Near(origin.into()));
            for folder in &folders {
                let Folder::Near(folder) = folder else { continue };
                for library in self.list(folder, elf::is_library)? {
                    self.add(&library, Some(rpath.clone()))?;
                }
            }
        }
        Some(())
    }

    fn find_library(&mut self, name: &OsStr, folders: &[Folder], rpath: &[Folder]) -> Option<()> {
        for folder in folders {
            let (Folder::Near(path) | Folder::Fixed { path, .. }) = folder;
            let mut library = path.join(name);
            if !self.is_file(&library)? {
                continue;
            } else if self.is_of_system(path) {
                break;
            } else if let &Folder::Fixed { can_be_overridden, .. } = folder {
                let Some(near) = self.as_neighbour(path) else { break };
                library = near.join(name);
                let fixed = Fixed { path: library.clone().into(), can_be_overridden };
                self.fixed.extend((!self.fixed.contains(&fixed)).then_some(fixed));
            }
            return self.add(&library, Some(rpath.into()));
        }
        Some(())
    }

    /// The path of a folder that is the base, lies directly in it, or is the `lib` beside it.
    fn as_neighbour(&self, folder: &Path) -> Option<PathBuf> {
        let (folder, base) = (folder.canonicalize().ok()?, self.base.canonicalize().ok()?);
        if let Ok(within) = folder.strip_prefix(&base) {
            return (within.iter().count() <= 1).then(|| within.into());
        }
        let mut beside = ["../lib", "../lib64"].into_iter().map(PathBuf::from);
        beside.find(|it| base.join(it).canonicalize().is_ok_and(|it| it == folder))
    }
}
