//! Recognising what was compiled for another machine, or linked with the original library.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use elf::ElfStream;
use elf::endian::AnyEndian;

/// Up to the end of an ELF header's machine.
type Head = [u8; 20];

/// An archive's first members may be its tables of symbols and of long names.
const MEMBERS_TRIED: usize = 3;

/// Whether this is a program, an object or an archive that is of no use until it is built again.
pub fn is_obsolete(path: &Path) -> bool {
    // Opening a pipe would wait.
    let Some(file) = path.is_file().then(|| File::open(path).ok()).flatten() else { return false };
    match head(&file, 0) {
        Some(start) if start.starts_with(b"!<arch>\n") => has_foreign_member(&file),
        Some(start) => is_foreign(&start) || has_original_library(path),
        None => false,
    }
}

/// Both libraries read `CNF_MODULE`, and only ours reads a ticket. Stripping leaves those names.
pub fn has_original_library(path: &Path) -> bool {
    let constants = || {
        let mut file = ElfStream::<AnyEndian, _>::open_stream(File::open(path).ok()?).ok()?;
        let section = *file.section_header_by_name(".rodata").ok()??;
        Some(String::from_utf8_lossy(file.section_data(&section).ok()?.0).into_owned())
    };
    constants().is_some_and(|it| it.contains("CNF_MODULE") && !it.contains("SNG_TICKET"))
}

fn head(file: &File, at: u64) -> Option<Head> {
    let mut head = Head::default();
    file.read_exact_at(&mut head, at).ok().map(|()| head)
}

fn is_foreign(start: &Head) -> bool {
    // Word size, byte order and processor.
    let kind = |it: &Head| [it[4], it[5], it[18], it[19]];
    match start {
        [0x7f, b'E', b'L', b'F', ..] => {
            let ours = File::open("/proc/self/exe").ok().and_then(|file| head(&file, 0));
            ours.is_some_and(|ours| kind(&ours) != kind(start))
        }
        // The a.out of SunOS, and of Linux on the 386. Then Mach-O.
        [_, 1..=3, 0x01, 0x07 | 0x08 | 0x0b, ..]
        | [0x07 | 0x08 | 0x0b, 0x01, 100, 0, ..]
        | [0xcc, 0x00, 100, 0, ..]
        | [0xce | 0xcf, 0xfa, 0xed, 0xfe, ..] => true,
        _ => false,
    }
}

fn has_foreign_member(archive: &File) -> bool {
    // A member has a header of 60 bytes, with its size in decimal, and starts at an even offset.
    let next = |&contents: &u64| {
        let mut size = [0; 10];
        archive.read_exact_at(&mut size, contents - 12).ok()?;
        let size: u64 = str::from_utf8(&size).ok()?.trim().parse().ok()?;
        Some(contents + size.next_multiple_of(2) + 60)
    };
    let members = std::iter::successors(Some(68), next).take(MEMBERS_TRIED);
    members.filter_map(|at| head(archive, at)).any(|start| is_foreign(&start))
}
