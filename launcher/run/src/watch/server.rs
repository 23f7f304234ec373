//! A run's side: it answers its own user, and nobody else.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::sync::mpsc;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use sng_wire::control::line;

use super::{Answer, Control, Request, Summary, name_prefix};
use crate::Job;
use crate::door::Door;
use crate::limits::{ANSWER_TIME, REFRESH_TIME, REQUEST_BYTES};
use crate::run::Inbox;
use crate::supervisor::Event;

/// A run's entry in its user's list, for as long as this lives.
pub struct Listing {
    pub id: String,
    _door: Door,
}

impl Listing {
    pub fn open(inbox: Inbox) -> io::Result<Self> {
        let id = format!("{:08x}", getrandom::u32().map_err(io::Error::other)?);
        let address = SocketAddr::from_abstract_name(name_prefix() + &id)?;
        let started = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        let desk = Desk { id: id.clone(), started, since: Instant::now(), inbox };
        let serve = move |stream, _| drop(desk.serve(&stream));
        Ok(Self { id, _door: Door::open(UnixListener::bind_addr(&address)?, serve)? })
    }
}

/// Answers for a run that is still calling its hosts, and so has no supervisor yet.
pub fn answer_early(job: &Job, request: &Request, inbox: &Inbox) -> Answer {
    match request {
        Request::Summary => Answer::Summary(Summary::starting(job)),
        Request::Snapshot => Answer::Snapshot(Summary::starting(job).into()),
        Request::Refresh => Answer::Done,
        Request::Control(Control::Kill) => {
            inbox.post(Event::Interrupt(nix::libc::SIGTERM));
            Answer::Done
        }
        Request::Control(_) => Answer::Refused("the run is still calling its hosts".into()),
    }
}

struct Desk {
    id: String,
    started: u64,
    since: Instant,
    inbox: Inbox,
}

impl Desk {
    fn serve(&self, mut stream: &UnixStream) -> io::Result<()> {
        stream.set_read_timeout(Some(ANSWER_TIME))?;
        stream.set_write_timeout(Some(ANSWER_TIME))?;
        let mut request = Vec::new();
        BufReader::new(stream.take(REQUEST_BYTES)).read_until(b'\n', &mut request)?;
        let answer = match serde_json::from_slice(&request) {
            Ok(request) => self.answer(request),
            Err(_) => Some(Answer::Refused("the run's sng does not know this request".into())),
        };
        answer.map_or(Ok(()), |answer| stream.write_all(&line(&answer)))
    }

    fn answer(&self, request: Request) -> Option<Answer> {
        if matches!(request, Request::Snapshot) {
            // If a host is silent, the last known counts must do.
            self.ask(Request::Refresh, REFRESH_TIME);
        }
        let mut answer = self.ask(request, ANSWER_TIME)?;
        match &mut answer {
            Answer::Summary(summary) => self.sign(summary),
            Answer::Snapshot(snapshot) => self.sign(&mut snapshot.summary),
            Answer::Done | Answer::Refused(_) => {}
        }
        Some(answer)
    }

    fn ask(&self, request: Request, patience: Duration) -> Option<Answer> {
        let (reply, answer) = mpsc::channel();
        self.inbox.post(Event::Request(request, reply));
        answer.recv_timeout(patience).ok()
    }

    fn sign(&self, summary: &mut Summary) {
        summary.elapsed_s = self.since.elapsed().as_secs_f64();
        summary.id.clone_from(&self.id);
        (summary.pid, summary.started) = (std::process::id(), self.started);
    }
}
