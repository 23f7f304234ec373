//! The launcher's side of `start.sh`.

use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use sng_agent::limits::BANNER_BYTES;
use sng_stage::places::SCRATCH;

use super::carrier::MARK;
use super::payload::Payload;
use super::{Failure, Patient, Pipes};

/// Turns pipes to a shell into pipes to `sng ARGS`.
pub fn start(
    pipes: Pipes,
    sng: &Payload,
    args: &[&str],
    patience: Duration,
) -> Result<Pipes, Failure> {
    let script = script(sng, args).map_err(io::Error::other)?;
    let set_flags = |flags| fcntl(&pipes.input, FcntlArg::F_SETFL(flags));
    set_flags(OFlag::O_NONBLOCK).map_err(io::Error::from)?;
    match converse(&pipes, &script, sng, patience) {
        Ok(None) => {
            set_flags(OFlag::empty()).map_err(io::Error::from)?;
            Ok(pipes)
        }
        Ok(Some(reason)) => Err(Failure::Unfit(reason)),
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
            let ending = pipes.carrier.finish().err();
            Err(Failure::Down(ending.unwrap_or("the login ended without running a command".into())))
        }
        Err(error) => Err(Failure::Down(match pipes.carrier.complaint() {
            Some(complaint) => format!("{error} ({complaint})"),
            None => error.to_string(),
        })),
    }
}

fn script(sng: &Payload, args: &[&str]) -> Result<Vec<u8>, shlex::QuoteError> {
    let (digest, size) = (&sng.digest, sng.contents.size());
    let scratch = SCRATCH.map(|place| format!("\"{place}\"")).join(" ");
    let cache = std::env::var_os("SNG_CACHE").unwrap_or_default();
    let args = shlex::try_join(args.iter().copied())?;
    let architecture = sng_agent::architecture();
    let architecture = shlex::try_quote(&architecture)?;
    // Unset first: an inherited variable of the same name would be passed on, with our value.
    let head = format!(
        "{{ unset digest size architecture cache root part sng machine problem tried user; \
         set -- {args}\n\
         with_scratch() {{ \"$1\" \"$cache\" {scratch}; }}\n\
         digest={digest} size={size} architecture={architecture} cache="
    );
    let cache = shlex::bytes::try_quote(cache.as_bytes())?;
    Ok([head.as_bytes(), &cache, b"\n", include_bytes!("start.sh"), b"}\n"].concat())
}

/// The script's reason to refuse, if it has one.
fn converse(
    pipes: &Pipes,
    script: &[u8],
    sng: &Payload,
    patience: Duration,
) -> io::Result<Option<String>> {
    let mut input = Patient::new(&pipes.input, Some(patience));
    let mut output = Patient::new(&pipes.output, Some(patience)).take(BANNER_BYTES as u64);
    let mut sent = input.write_all(script);
    loop {
        // A side that has stopped reading says why, or ends.
        sent.or_else(|it| if it.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(it) })?;
        let line = match read_line(&mut output) {
            Err(_) if output.limit() == 0 => {
                return Ok(Some(format!("its login printed over {} KiB", BANNER_BYTES >> 10)));
            }
            line => line?,
        };
        sent = match line.strip_prefix(MARK).map(|it| it.split_once(' ').unwrap_or((it, ""))) {
            Some(("run", _)) => return Ok(None),
            Some(("refuse", reason)) => return Ok(Some(reason.into())),
            Some(("send", _)) => io::copy(&mut sng.contents.again(), &mut input).map(drop),
            _ => Ok(()),
        };
    }
}

/// Unbuffered, since what follows the script's last line belongs to the command.
fn read_line(stream: &mut impl Read) -> io::Result<String> {
    let (mut line, mut byte) = (Vec::new(), [0]);
    loop {
        stream.read_exact(&mut byte)?;
        match byte {
            [b'\n'] => return Ok(String::from_utf8_lossy(&line).into()),
            [other] => line.push(other),
        }
    }
}
