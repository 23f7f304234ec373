//! Where the items come from. The run gets them all as its standard input.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Cursor, ErrorKind, IsTerminal, Read};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock, mpsc};
use std::thread;

use anyhow::{Context, Result, ensure};
use sng_run::{Observer, Terminal, nameless_file};

use crate::blanks::{WithoutBlanks, is_blank};
use crate::limits::{COMMAND_WORDS, COUNTED_BYTES, READ_BYTES};

/// What the command line names.
pub enum Source {
    /// Standard input.
    Standard,
    /// What follows `:::`.
    Words(Vec<OsString>),
    /// That of `::::` or `-a`.
    File(PathBuf),
}

impl Source {
    /// Whether an item on the command line has a newline.
    pub fn has_newline(&self) -> bool {
        matches!(self, Self::Words(words) if words.iter().any(|it| it.as_encoded_bytes().contains(&b'\n')))
    }
}

/// Parts the command from what follows `:::` or `::::`. `file` is that of `-a`.
pub fn split_source(
    mut words: Vec<OsString>,
    file: Option<PathBuf>,
) -> Result<(Vec<Vec<u8>>, Source), String> {
    let is_mark = |word: &OsString| [":::", "::::", ":::+", "::::+"].iter().any(|it| word == it);
    let rest = words.split_off(words.iter().position(is_mark).unwrap_or(words.len()));
    let named = |path: PathBuf| if path == *"-" { Source::Standard } else { Source::File(path) };
    let source = match (&rest[..], file) {
        ([], file) => file.map_or(Source::Standard, named),
        ([mark, items @ ..], None) if mark == ":::" && !items.iter().any(is_mark) => {
            Source::Words(items.into())
        }
        ([mark, path], None) if mark == "::::" => named(path.into()),
        ([mark], None) if mark == "::::" => return Err("a file must follow `::::`".into()),
        _ => {
            return Err("items come from one source: one `:::`, or one file. For combinations, \
                        have a loop print them, and give its output to `sng map`"
                .into());
        }
    };
    if words.first().is_none_or(|it| it.is_empty()) {
        return Err(
            "no command is given. To run each item as a line for a shell, write `sh -c {}`".into(),
        );
    }
    if words.len() > COMMAND_WORDS {
        return Err(format!(
            "a command may have {COMMAND_WORDS} words. Its items must follow `:::`"
        ));
    }
    Ok((words.into_iter().map(OsString::into_vec).collect(), source))
}

/// A source that has been opened.
pub struct Input {
    reader: Box<dyn Read + Send>,
    /// The byte that ends an item.
    pub delimiter: u8,
    /// Whether a person types it.
    pub is_typed: bool,
    /// The number of items, once that is known.
    pub total: Arc<OnceLock<u64>>,
    /// The device and inode of a regular file.
    file: Option<(u64, u64)>,
}

impl Input {
    /// `delimiter` does not apply to words.
    pub fn open(
        source: Source,
        mut delimiter: u8,
        skips_blanks: bool,
        terminal: &mut Terminal,
    ) -> Result<Self> {
        let (total, mut is_typed) = (Arc::new(OnceLock::new()), false);
        let (mut reader, metadata): (Box<dyn Read + Send>, _) = match source {
            Source::Standard => {
                is_typed = io::stdin().is_terminal();
                if is_typed {
                    terminal.notice("type the items, one a line, and then Ctrl-D");
                }
                let file = io::stdin().as_fd().try_clone_to_owned().map(File::from);
                (Box::new(terminal.input()), file.and_then(|it| it.metadata()).ok())
            }
            Source::Words(words) => {
                let kept =
                    words.iter().filter(|it| !(skips_blanks && is_blank(it.as_encoded_bytes())));
                total.get_or_init(|| kept.count() as u64);
                delimiter = 0;
                let bytes = words.into_iter().flat_map(|it| it.into_vec().into_iter().chain([0]));
                (Box::new(Cursor::new(Vec::from_iter(bytes))), None)
            }
            Source::File(path) => {
                let context = || format!("cannot read {}", path.display());
                let file = File::open(&path).with_context(context)?;
                let metadata = file.metadata().with_context(context)?;
                ensure!(!metadata.is_dir(), "{}: it is a directory", context());
                (Box::new(file), Some(metadata))
            }
        };
        if skips_blanks {
            reader = Box::new(WithoutBlanks::new(reader, delimiter));
        }
        let file = metadata.filter(|it| it.is_file()).map(|it| (it.dev(), it.ino()));
        Ok(Self { reader, delimiter, is_typed, total, file })
    }

    /// Whether it is read from this file.
    pub fn is_in(&self, path: &Path) -> bool {
        path.metadata().is_ok_and(|it| Some((it.dev(), it.ino())) == self.file)
    }

    /// Has it read ahead as fast as it comes, so that its total is soon known.
    pub fn count_ahead(mut self) -> io::Result<Self> {
        if self.is_typed || self.total.get().is_some() {
            return Ok(self);
        }
        let (file, delimiter, total) =
            (Arc::new(nameless_file()?), self.delimiter, self.total.clone());
        let (tell, reads) =
            mpsc::sync_channel(usize::try_from(COUNTED_BYTES).unwrap_or(0) / READ_BYTES);
        let (mut source, copy) = (self.reader, Arc::clone(&file));
        thread::Builder::new().spawn(move || {
            let (mut buffer, mut offset, mut count, mut last) =
                (vec![0; READ_BYTES], 0, 0, delimiter);
            loop {
                let read = match source.read(&mut buffer) {
                    Ok(0) => {
                        total.get_or_init(|| count + u64::from(last != delimiter));
                        return;
                    }
                    Ok(length) => copy.write_all_at(&buffer[..length], offset).map(|()| length),
                    Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                    Err(error) => Err(error),
                };
                let length = read.as_ref().map_or(0, |&length| length);
                if tell.send(read).is_err() || length == 0 {
                    return;
                }
                count += memchr::memchr_iter(delimiter, &buffer[..length]).count() as u64;
                (offset, last) = (offset + length as u64, buffer[length - 1]);
            }
        })?;
        self.reader = Box::new(Copied { file, reads, offset: 0, left: 0 });
        Ok(self)
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reader.read(buffer)
    }
}

/// Input that another thread copies to a file.
struct Copied {
    file: Arc<File>,
    /// The length of each piece that it has added.
    reads: mpsc::Receiver<io::Result<usize>>,
    offset: u64,
    left: usize,
}

impl Read for Copied {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.left == 0 {
            self.left = self.reads.recv().unwrap_or(Ok(0))?;
        }
        let length = self.left.min(buffer.len());
        self.file.read_exact_at(&mut buffer[..length], self.offset)?;
        (self.offset, self.left) = (self.offset + length as u64, self.left - length);
        Ok(length)
    }
}
