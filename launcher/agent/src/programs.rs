//! The checks made before anything starts.

use std::path::{Path, PathBuf};

use nix::unistd::{AccessFlags, access};

use crate::binaries::{check_format, check_libraries, runnable};
use crate::limits::SPARE_DESCRIPTORS;
use crate::pinned::Pinned;
use crate::protocol::{Preparation, Program};

/// Each program, or every reason why this host cannot do its part. Staging has `placed` some.
pub fn check(
    preparation: &Preparation,
    placed: Vec<Option<Pinned>>,
    home: &Path,
    open_files: u64,
) -> Result<Vec<Pinned>, Vec<String>> {
    let (mut placed, mut programs, mut reasons) = (placed.into_iter(), Vec::new(), Vec::new());
    let Preparation { directory, environment, remote, starts_late, .. } = preparation;
    let entered = enter(directory.as_ref());
    for program in &preparation.programs {
        let own = || Ok(Pinned::new(find(program, home, remote.is_some())?, *starts_late));
        let found = placed.next().flatten().map_or_else(own, Ok).and_then(|pinned| {
            let path = &pinned.path;
            check_format(path).map_err(|problem| format!("{} {problem}", path.display()))?;
            if remote.is_some() && entered.is_ok() {
                check_libraries(path, directory, environment.iter().chain(&pinned.variable))?;
            }
            Ok::<_, String>(pinned)
        });
        match found {
            Ok(pinned) => programs.push(pinned),
            Err(why) => reasons.push(format!("cannot run the program {}: {why}", program.name)),
        }
    }
    if let Err(errno) = entered {
        reasons.push(format!("cannot work in {}: {}", directory.display(), errno.desc()));
    }
    let needed = descriptors(preparation);
    if needed > open_files {
        reasons.push(format!(
            "the run needs {needed} open files and the hard limit is {open_files}; \
             raise it (ulimit -Hn) or use fewer workers"
        ));
    }
    if reasons.is_empty() { Ok(programs) } else { Err(reasons) }
}

/// The agent holds two pipes for each module and perhaps a copy of each program, and a daemon one socket for each client.
fn descriptors(preparation: &Preparation) -> u64 {
    let daemons = preparation.daemons.iter().map(|it| it.clients + it.setup.objects.len());
    let copies = if preparation.starts_late { preparation.programs.len() } else { 0 };
    daemons.fold(preparation.modules.saturating_mul(2).saturating_add(copies), usize::max) as u64
        + SPARE_DESCRIPTORS
}

pub fn enter(directory: &Path) -> nix::Result<()> {
    access(&directory.join("."), AccessFlags::X_OK)
}

/// The user's home directory.
pub fn home() -> PathBuf {
    std::env::home_dir().unwrap_or_else(|| "/".into())
}

/// The file that an agent on this host would run for `program`.
pub fn locate(program: &Program) -> Option<PathBuf> {
    find(program, &home(), false).ok()
}

/// A `remote` host passes over binaries that were built for another, as a shared disk may hold.
pub fn find(program: &Program, home: &Path, remote: bool) -> Result<PathBuf, String> {
    let mut tried = Vec::new();
    for path in program.candidates.iter().map(|candidate| home.join(candidate)) {
        match runnable(&path).and_then(|()| if remote { check_format(&path) } else { Ok(()) }) {
            Ok(()) => return Ok(path),
            Err(problem) => tried.push(format!("{} {problem}", path.display())),
        }
    }
    tried.dedup();
    Err(tried.join(", and "))
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn the_first_runnable_candidate_wins_and_the_rest_are_explained() {
        let home = tempfile::tempdir().unwrap();
        let home = home.path();
        fs::create_dir(home.join("folder")).unwrap();
        fs::write(home.join("text"), "").unwrap();
        fs::write(home.join("good"), "").unwrap();
        fs::set_permissions(home.join("good"), fs::Permissions::from_mode(0o700)).unwrap();
        let candidates = ["absent", "folder", "text", "good"].map(Into::into).to_vec();
        let mut program = Program { name: "w".into(), candidates, original: None };
        assert_eq!(find(&program, home, false), Ok(home.join("good")));
        program.candidates.pop();
        let reason = find(&program, home, false).unwrap_err();
        for part in ["absent does not exist", "folder is not a file", "text is not executable"] {
            assert!(reason.contains(part), "{reason}");
        }
    }
}
