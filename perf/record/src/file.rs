//! A profile as bytes: the line `sng-profile FORMAT`, then gzipped JSON.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, ErrorKind, Read, Write};
use std::path::Path;

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;

use crate::Profile;
use crate::limits::{LONGEST_NS, TOTAL_COUNT, UNPACKED_BYTES};

/// The version of the format. Fields may be added within one, and readers ignore them.
pub const FORMAT: u32 = 1;

const MAGIC: &[u8] = b"sng-profile ";

/// Why a file cannot be read as a profile. It displays as the rest of a sentence about that file.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It has no bytes.
    #[error("is empty: its run has not ended, or was killed before it could write the profile")]
    Empty,
    /// It is something else.
    #[error("is not a profile; `sng prun APP --profile FILE` records one")]
    Foreign,
    /// A later release wrote it.
    #[error("is from a newer release: it has format {0}, and this one reads format {FORMAT}")]
    Newer(u32),
    /// Its end is missing.
    #[error("is cut off: the end of the profile is missing")]
    CutOff,
    /// Its contents were changed.
    #[error("is damaged: {0}")]
    Damaged(String),
    /// It is past the limit.
    #[error("unpacks to more than {} MiB, which is the limit", UNPACKED_BYTES >> 20)]
    TooLarge,
    /// The system could not read it.
    #[error("cannot be read: {0}")]
    Io(io::Error),
}

/// Why [`Profile::open`] failed, as a whole sentence.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    /// The file with this name could not be opened.
    #[error("cannot read {0}: {1}")]
    Unopened(String, io::Error),
    /// It holds no profile that can be read.
    #[error("{0} {1}")]
    Unread(String, Error),
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            _ if error.raw_os_error().is_some() => Self::Io(error),
            ErrorKind::UnexpectedEof => Self::CutOff,
            _ => Self::Damaged(error.to_string()),
        }
    }
}

impl Profile {
    /// Writes it in the current format.
    pub fn write(&self, mut out: impl Write) -> io::Result<()> {
        out.write_all(MAGIC)?;
        writeln!(out, "{FORMAT}")?;
        let mut json = BufWriter::new(GzEncoder::new(out, Compression::fast()));
        serde_json::to_writer(&mut json, self)?;
        json.into_inner()?.finish()?.flush()
    }

    /// Whether a file that starts so is a profile of any format, a part of one, or empty.
    pub fn may_start_with(start: &[u8]) -> bool {
        start.starts_with(MAGIC) || MAGIC.starts_with(start)
    }

    /// Reads the profile in a file.
    pub fn open(path: &Path) -> Result<Self, OpenError> {
        Self::open_as(path, &path.display().to_string())
    }

    /// The same, for a file that the user knows by another name.
    pub fn open_as(path: &Path, name: &str) -> Result<Self, OpenError> {
        let file = File::open(path).map_err(|error| OpenError::Unopened(name.into(), error))?;
        Self::read(BufReader::new(file)).map_err(|error| OpenError::Unread(name.into(), error))
    }

    /// Reads a profile. Every index in the result is in range.
    pub fn read(mut input: impl Read) -> Result<Self, Error> {
        let mut start = Vec::new();
        input.by_ref().take(32).read_to_end(&mut start)?;
        let mut json = Vec::new();
        let unpacked = GzDecoder::new(after_first_line(&start)?.chain(input));
        if unpacked.take(UNPACKED_BYTES + 1).read_to_end(&mut json)? as u64 > UNPACKED_BYTES {
            return Err(Error::TooLarge);
        }
        let profile: Self = serde_json::from_slice(&json)
            .map_err(|error| Error::Damaged(format!("at byte {} of its JSON", error.column())))?;
        profile.check().map_err(|problem| Error::Damaged(problem.into()))?;
        Ok(profile)
    }

    fn check(&self) -> Result<(), &'static str> {
        let threads = || self.modules.iter().flat_map(|module| &module.threads);
        let tasks = || threads().filter_map(|thread| thread.tasks.as_ref());
        let spans = || threads().flat_map(|thread| &thread.timeline);

        let mut hosts = (self.modules.iter().map(|it| it.host))
            .chain(self.objects.iter().map(|it| it.host))
            .chain(self.calls.iter().map(|it| it.host));
        if hosts.any(|host| host >= self.hosts.len()) {
            return Err("it names a host that it lacks");
        }
        let mut objects =
            self.calls.iter().filter_map(|it| it.object).chain(tasks().map(|it| it.object));
        if objects.any(|object| object >= self.objects.len()) {
            return Err("it names an object that it lacks");
        }
        let mut times = spans().map(|it| it.end_ns()).chain([self.run.wall_ns, self.run.launch_ns]);
        if times.any(|time| time > LONGEST_NS) || self.run.started > u32::MAX.into() {
            return Err("a time is impossible");
        }
        let of_calls = self.calls.iter().flat_map(|it| {
            it.latency.counts().chain(it.transfer.counts()).chain([it.count, it.bytes, it.timed])
        });
        let of_tasks = tasks().flat_map(|it| it.times.counts().chain([it.count]));
        let counts = of_calls.chain(of_tasks).chain(spans().map(|span| span.tasks));
        if counts.fold(0, u64::saturating_add) > TOTAL_COUNT {
            return Err("a count is impossible");
        }
        Ok(())
    }
}

fn after_first_line(start: &[u8]) -> Result<&[u8], Error> {
    let Some(rest) = start.strip_prefix(MAGIC) else {
        return Err(match start {
            [] => Error::Empty,
            _ if MAGIC.starts_with(start) => Error::CutOff,
            _ => Error::Foreign,
        });
    };
    let (digits, rest) = rest.split_at(rest.iter().take_while(|it| it.is_ascii_digit()).count());
    match (String::from_utf8_lossy(digits).parse(), rest) {
        (_, []) => Err(Error::CutOff),
        (Ok(FORMAT), [b'\n', body @ ..]) => Ok(body),
        (Ok(FORMAT), [b'\r', ..]) => Err(Error::Damaged("it was copied as text".into())),
        (Ok(newer), _) if newer > FORMAT => Err(Error::Newer(newer)),
        _ => Err(Error::Foreign),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FORMAT_1: &str = r#"{"run":{"application":"a","release":"0.1.0","started":9,
        "wall_ns":100,"launch_ns":1,"failure":null,"processors":1,"transport":"auto",
        "batch":false,"bind":false,"ft":false,"from_a_later_release":1},
        "hosts":[{"name":"h","cores":2,"drivers":["tsh on epoll"],"gap":null}],
        "objects":[{"name":"tasks","kind":"space","host":0}],
        "modules":[{"name":"w","host":0,"role":"slave","factor":1,"threshold":1,"threads":[
            {"tasks":{"object":0,"count":2,"times":[[30,2]]},"timeline":[[5,50,20,7,2,60]]}]}],
        "calls":[{"operation":"get","object":0,"host":0,"size_class":64,"count":3,"bytes":24,
            "timed":3,"latency":[[9,3]],"transfer":[[5,3]]}]}"#;

    fn file(json: &str) -> Vec<u8> {
        let mut packed = GzEncoder::new(b"sng-profile 1\n".to_vec(), Compression::best());
        packed.write_all(json.as_bytes()).unwrap();
        packed.finish().unwrap()
    }

    #[test]
    fn format_1_opens_and_survives_a_round_trip() {
        let profile = Profile::read(&file(FORMAT_1)[..]).unwrap();
        assert_eq!(profile.modules[0].threads[0].timeline[0].end_ns(), 82);
        let mut bytes = Vec::new();
        profile.write(&mut bytes).unwrap();
        assert_eq!(Profile::read(&bytes[..]).unwrap(), profile);
    }

    #[test]
    fn a_file_that_is_cut_anywhere_says_so() {
        let bytes = file(FORMAT_1);
        for length in 1..bytes.len() {
            let result = Profile::read(&bytes[..length]);
            assert!(matches!(result, Err(Error::CutOff)), "{length}: {result:?}");
        }
    }

    #[test]
    fn other_faults_are_told_apart() {
        let read = |bytes: &[u8]| Profile::read(bytes).unwrap_err();
        assert!(matches!(read(b""), Error::Empty));
        assert!(matches!(read(b"configuration: a;\n"), Error::Foreign));
        assert!(matches!(read(b"sng-profile 2\nanything"), Error::Newer(2)));
        let mut flipped = file(FORMAT_1);
        flipped[200] ^= 1;
        assert!(Profile::read(&flipped[..]).is_err());
        for (from, to) in [("\"object\":0", "\"object\":1"), ("[9,3]", "[9,9000000000000000000]")] {
            assert!(matches!(read(&file(&FORMAT_1.replace(from, to))), Error::Damaged(_)));
        }
    }
}
