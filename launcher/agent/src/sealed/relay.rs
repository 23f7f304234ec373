//! The end of a channel at which the command runs.

use std::io::{self, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use super::{Incoming, Kind, Outgoing};

/// Runs `command` on the channel's streams, and returns the exit status that it has sent.
pub fn run(
    mut command: Command,
    incoming: Incoming,
    source: impl Read + Send + 'static,
    outgoing: Outgoing<impl Write + Send + 'static>,
) -> io::Result<u8> {
    let outgoing = Arc::new(outgoing);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let status = command.spawn().and_then(|child| relay(child, incoming, source, &outgoing));
    if let Err(error) = &status {
        let complaint = format!("cannot run {}: {error}\n", command.get_program().display());
        outgoing.send(Kind::Errors, complaint.as_bytes())?;
    }
    let status = status.unwrap_or(u8::MAX);
    outgoing.send(Kind::Exit, &[status]).map(|()| status)
}

/// Returns the child's exit status, once its output has been sent.
fn relay(
    mut child: Child,
    mut incoming: Incoming,
    mut source: impl Read + Send + 'static,
    outgoing: &Arc<Outgoing<impl Write + Send + 'static>>,
) -> io::Result<u8> {
    let (mut input, errors, sender) = (child.stdin.take(), child.stderr.take(), outgoing.clone());
    let feed = move || {
        // To the very end: a socket that is closed with bytes unread loses those that it sent last.
        while let Ok((Kind::Data, data)) = incoming.receive(&mut source) {
            input.take_if(|input| data.is_empty() || input.write_all(data).is_err());
        }
    };
    let (sending, errors_sent) = mpsc::channel::<()>();
    let complain = move || {
        let _sending = sending;
        errors.map(|errors| sender.send_all(Kind::Errors, errors))
    };
    let started = thread::Builder::new().spawn(feed).and(thread::Builder::new().spawn(complain));
    if let Some(output) = child.stdout.take().filter(|_| started.is_ok()) {
        let _ = outgoing.send_all(Kind::Data, output);
    }
    let status = child.wait()?;
    // A process that the child left behind may hold its standard error.
    let _ = errors_sent.recv_timeout(Duration::from_secs(1));
    started.map(|_| status.code().and_then(|code| code.try_into().ok()).unwrap_or(u8::MAX))
}
