//! Where a run's files lie on this host: in place, in a cache, or in an overlay.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use sng_stage::limits::{COMPANION_BYTES, COMPANION_FILES};
use sng_stage::{Bundle, Cache, Likeness, Original, Overlay, places};

use super::download::Download;
use crate::pinned::Pinned;
use crate::protocol::Preparation;
use crate::{binaries, programs};

type Fetch<'a> = &'a dyn Fn(&Bundle) -> Download<'a>;

/// Keeps what a run needs for as long as it lasts.
pub struct Site {
    cache: Cache,
    /// The programs that run from the cache.
    copies: Vec<Bundle>,
    overlay: Option<Overlay>,
    pub warnings: Vec<String>,
}

impl Site {
    pub fn open() -> Self {
        Self { cache: Cache::open(), copies: Vec::new(), overlay: None, warnings: Vec::new() }
    }

    /// Settles where modules start, and returns each program that has to be the launcher's.
    pub fn lay_out(
        &mut self,
        preparation: &mut Preparation,
        fetch: Fetch,
    ) -> Result<Vec<Option<Pinned>>, String> {
        let (home, mut pinned) = (programs::home(), Vec::new());
        for program in &preparation.programs {
            let lacks_own = |_: &&Original| programs::find(program, &home, true).is_err();
            let place = |original: &Original| {
                let placed = self.place(original, preparation, fetch);
                placed.map_err(|error| refusal(original.path.as_ref(), &error, "SNG_CACHE"))
            };
            pinned.push(program.original.as_ref().filter(lacks_own).map(place).transpose()?);
        }
        let can_enter = |it: &Preparation| programs::enter(it.directory.as_ref()).is_ok();
        if preparation.remote.is_some_and(|it| it.may_work_at_home) && !can_enter(preparation) {
            preparation.directory = home.into();
        }
        if can_enter(preparation) {
            self.stage(preparation, fetch)?;
            let used = preparation.programs.iter().zip(&pinned).filter(|it| it.1.is_some());
            used.filter_map(|it| it.0.original.as_ref()).try_for_each(|original| {
                original.check_directory(preparation.directory.as_ref())
            })?;
        }
        preparation.remote.inspect(|remote| self.cache.trim(remote.cache_bytes));
        Ok(pinned)
    }

    /// Takes what must be done once no module is left. That returns what the user must know.
    pub fn clearing(&mut self) -> Option<impl FnOnce() -> Vec<String> + use<>> {
        let written = |bundle: Bundle| {
            Some(format!(
                "{} ran from the cache, and wrote {} there; have it write to the working directory",
                bundle.name().display(),
                self.cache.keep_outputs(&bundle)?.display()
            ))
        };
        let mut warnings = Vec::from_iter(self.copies.drain(..).filter_map(written));
        let overlay = self.overlay.take();
        (overlay.is_some() || !warnings.is_empty()).then_some(move || {
            warnings.extend(overlay.into_iter().flat_map(|mut it| it.clear()));
            warnings
        })
    }

    fn place(
        &mut self,
        original: &Original,
        run: &Preparation,
        fetch: Fetch,
    ) -> io::Result<Pinned> {
        let (bundle, path) = (&original.bundle, Path::new(&original.path));
        let folder = original.folder_here(path).filter(|_| binaries::runnable(path).is_ok());
        let is_shared = |folder: &PathBuf| bundle.likeness(folder) == Likeness::Same;
        if original.is_partial && !folder.as_ref().is_some_and(is_shared) {
            self.warnings.push(format!(
                "{} loads over {COMPANION_FILES} files or {} MiB from beside it, so they are \
                 neither sent nor checked; name their folder with --stage",
                path.display(),
                COMPANION_BYTES >> 20
            ));
        }
        // On a shared disk it runs where it is, and so finds the data beside it.
        if let Some(folder) = folder {
            // It is compared after it is pinned, or it could change in between.
            let pinned = Pinned::new(path.into(), run.starts_late);
            if bundle.is_in(&folder) {
                return Ok(pinned);
            }
        }
        let nesting = original.nesting();
        let whole = |entry: &Path| Some(entry.join(&nesting)).filter(|it| bundle.is_in(it));
        // `sng` itself is the program of `bench` and `doctor`, and is here already.
        let own = std::env::current_exe().ok().and_then(|sng| original.folder_here(&sng));
        let own = own.filter(|folder| bundle.is_in(folder));
        let folder = match own.or_else(|| self.cache.find(&bundle.digest, whole)) {
            Some(folder) => folder,
            None => self.cache.store_files(bundle, &nesting, || fetch(bundle))?,
        };
        let copy = original.copy_in(&folder)?;
        self.copies.extend((!self.copies.contains(bundle)).then(|| bundle.clone()));
        let variable = copy.variable(&run.environment);
        Ok(Pinned::new(copy.file, run.starts_late).with_variable(variable))
    }

    /// Has modules start in an overlay, unless their directory has all the staged files already.
    fn stage(&mut self, preparation: &mut Preparation, fetch: Fetch) -> Result<(), String> {
        let directory = PathBuf::from(&preparation.directory);
        let (in_place, lacking): (Vec<_>, Vec<_>) =
            preparation.staged.iter().partition(|bundle| bundle.is_in(&directory));
        let Some(first) = lacking.first() else { return Ok(()) };
        // What would crowd all else out of the cache passes it by.
        let mut room = preparation.remote.map_or(0, |remote| remote.cache_bytes / 2);
        let fits = |it: &&Bundle| room.checked_sub(it.size()).map(|left| room = left).is_some();
        let kept = Vec::from_iter(lacking.iter().copied().filter(|it| it.size() > 0).filter(fits));
        let mut latest = first.name().to_owned();
        let overlay = Overlay::new(&directory, &lacking, &in_place, |bundle, into| {
            bundle.name().clone_into(&mut latest);
            let is_kept = kept.iter().any(|it| it.digest == bundle.digest);
            match is_kept.then(|| self.cached(bundle, fetch)) {
                Some(Ok(file)) => bundle.unpack(into, file),
                Some(Err(error)) if places::is_final(&error) => Err(error),
                _ => bundle.unpack(into, fetch(bundle)),
            }
        });
        let overlay = overlay.map_err(|error| refusal(&latest, &error, "TMPDIR on that host"))?;
        preparation.directory = overlay.directory().into();
        self.overlay = Some(overlay);
        Ok(())
    }

    fn cached(&mut self, bundle: &Bundle, fetch: Fetch) -> io::Result<File> {
        let is_whole = |path: &PathBuf| File::open(path).is_ok_and(|file| bundle.matches(file));
        let found = self.cache.find(&bundle.digest, |it| Some(Cache::packed(it)).filter(is_whole));
        File::open(found.map_or_else(|| self.cache.store_packed(bundle, || fetch(bundle)), Ok)?)
    }
}

/// `setting` is what names another directory for such a file.
fn refusal(path: &Path, error: &io::Error, setting: &str) -> String {
    let advice = match error.kind() {
        io::ErrorKind::StorageFull => format!("; set {setting} to a directory with room"),
        _ => String::new(),
    };
    format!("cannot copy {}: {error}{advice}", path.display())
}
