//! The checks made before anything starts.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::unistd::{AccessFlags, access};

use crate::limits::SPARE_DESCRIPTORS;
use crate::protocol::{Preparation, Program};

/// The path of each program, or every reason why this host cannot do its part.
pub fn check(
    preparation: &Preparation,
    home: &Path,
    open_files: u64,
) -> Result<Vec<PathBuf>, Vec<String>> {
    let (mut paths, mut reasons) = (Vec::new(), Vec::new());
    for program in &preparation.programs {
        match find(program, home) {
            Ok(path) => paths.push(path),
            Err(reason) => reasons.push(reason),
        }
    }
    let directory = Path::new(&preparation.directory);
    if let Err(errno) = access(&directory.join("."), AccessFlags::X_OK) {
        reasons.push(format!("cannot work in {}: {}", directory.display(), errno.desc()));
    }
    let needed = descriptors(preparation);
    if needed > open_files {
        reasons.push(format!(
            "the run needs {needed} open files and the hard limit is {open_files}; \
             raise it (ulimit -Hn) or use fewer workers"
        ));
    }
    if reasons.is_empty() { Ok(paths) } else { Err(reasons) }
}

/// The agent holds two pipes for each module, and a daemon one socket for each client.
fn descriptors(preparation: &Preparation) -> u64 {
    let daemons = preparation.daemons.iter().map(|it| it.clients + it.setup.objects.len());
    daemons.fold(preparation.modules.saturating_mul(2), usize::max) as u64 + SPARE_DESCRIPTORS
}

fn find(program: &Program, home: &Path) -> Result<PathBuf, String> {
    let mut tried = Vec::new();
    for path in program.candidates.iter().map(|candidate| home.join(candidate)) {
        match runnable(&path) {
            Ok(()) => return Ok(path),
            Err(problem) => tried.push(format!("{} {problem}", path.display())),
        }
    }
    tried.dedup();
    Err(format!("cannot run the program {}: {}", program.name, tried.join(", and ")))
}

fn runnable(path: &Path) -> Result<(), String> {
    let unreachable = |error: io::Error| match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => "does not exist".to_owned(),
        _ => format!("cannot be reached: {error}"),
    };
    if !path.metadata().map_err(unreachable)?.is_file() {
        return Err("is not a file".into());
    }
    access(path, AccessFlags::X_OK).map_err(|errno| match errno {
        Errno::EACCES => "is not executable".into(),
        other => unreachable(other.into()),
    })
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
        let mut program = Program { name: "w".into(), candidates };
        assert_eq!(find(&program, home), Ok(home.join("good")));
        program.candidates.pop();
        let reason = find(&program, home).unwrap_err();
        for part in ["absent does not exist", "folder is not a file", "text is not executable"] {
            assert!(reason.contains(part), "{reason}");
        }
    }
}
