//! Whether a program can run here, wherever it was built.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use elf::ElfStream;
use elf::abi::{EM_386, EM_AARCH64, EM_ARM, EM_X86_64, ET_DYN, ET_EXEC, PT_INTERP};
use elf::endian::AnyEndian;
use nix::errno::Errno;
use nix::unistd::{AccessFlags, access};

use crate::obsolete::has_original_library;

const REBUILD: &str = "rebuild it with `sng make`";

fn parse(path: &Path) -> Option<ElfStream<AnyEndian, File>> {
    ElfStream::open_stream(File::open(path).ok()?).ok()
}

/// Fails for a file that the kernel would not run, which the C library would give to a shell.
pub fn check_format(path: &Path) -> Result<(), String> {
    match parse(path).map(|file| file.ehdr.e_type) {
        Some(ET_EXEC | ET_DYN) => return check_architecture(path),
        Some(_) => return Err("is not a linked program".into()),
        None => {}
    }
    // A program may be executable and yet not readable.
    let mut head = [0; 256];
    let length = File::open(path).and_then(|file| file.read_at(&mut head, 0)).unwrap_or(0);
    let line = head[..length].split(|&byte| byte == b'\n').next().unwrap_or_default();
    match line {
        [b'#', b'!', .., b'\r'] => Err("has DOS line ends; convert it with dos2unix".into()),
        // The kernel reads less of a binary than our parser does.
        [b'#', b'!', ..] | [0x7f, b'E', b'L', b'F', ..] => Ok(()),
        _ if line.contains(&0) => {
            Err(format!("is neither a script nor a program for Linux; {REBUILD}"))
        }
        _ => Ok(()),
    }
}

/// Fails for a binary of another kind of processor.
fn check_architecture(path: &Path) -> Result<(), String> {
    let machine = |path| parse(path).map(|file| file.ehdr.e_machine);
    match machine(path).zip(machine(Path::new("/proc/self/exe"))) {
        None => Ok(()),
        Some((EM_386, EM_X86_64) | (EM_ARM, EM_AARCH64)) => check_32_bit(path),
        Some((its, ours)) if its == ours => Ok(()),
        Some((its, _)) => {
            let name = elf::to_str::e_machine_to_str(its).unwrap_or("another architecture");
            let name = name.trim_start_matches("EM_").to_lowercase();
            Err(format!(
                "is built for {name}, and this host is {}; {REBUILD}",
                crate::architecture()
            ))
        }
    }
}

/// The processor runs these, but few hosts have their libraries.
fn check_32_bit(path: &Path) -> Result<(), String> {
    if has_original_library(path) {
        return Err(format!("is a 32-bit program with the original library; {REBUILD}"));
    }
    loader(path).filter(|it| !it.exists()).map_or(Ok(()), |it| {
        Err(format!("is a 32-bit program, and this host has no {}; {REBUILD}", it.display()))
    })
}

/// Asks the program's loader to find its shared libraries, which runs none of its code.
pub fn check_libraries<'a>(
    path: &Path,
    directory: &OsStr,
    environment: impl Iterator<Item = &'a (OsString, OsString)>,
) -> Result<(), String> {
    let Some(loader) = loader(path) else { return Ok(()) };
    let mut command = Command::new(&loader);
    command.arg("--list").arg(path).current_dir(directory).stdin(Stdio::null());
    let listed = command.env_clear().envs(environment.cloned()).output();
    let listed = listed.map_err(|error| format!("it needs {}: {error}", loader.display()))?;
    let complaint = String::from_utf8_lossy(&listed.stderr);
    // A symbol version that is too old is reported, but does not fail the listing.
    let fault = complaint.lines().find(|line| {
        !listed.status.success() || line.contains("not found") && !line.contains("weak version")
    });
    let own_name = format!("{}: ", path.display());
    fault.map_or(Ok(()), |line| Err(line.trim_start_matches(&own_name).into()))
}

fn loader(path: &Path) -> Option<PathBuf> {
    let segment = *parse(path)?.segments().iter().find(|segment| segment.p_type == PT_INTERP)?;
    let mut name = [0; 256];
    File::open(path).ok()?.read_at(&mut name, segment.p_offset).ok()?;
    Some(OsStr::from_bytes(name.split(|&byte| byte == 0).next()?).into())
}

pub fn runnable(path: &Path) -> Result<(), String> {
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
