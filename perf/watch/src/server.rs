//! A run's side: it answers its own user, and nobody else.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, mpsc};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use sng_wire::control::line;

use crate::farewell::Waiters;
use crate::limits::{ANSWER_TIME, REFRESH_TIME, REQUEST_BYTES};
use crate::listener::PrivateListener;
use crate::protocol::{Answer, Control, Request, name_prefix};
use crate::snapshot::{Rates, RunEnding, RunState, Snapshot, Summary};

/// A run's entry in its user's list, for as long as this lives.
pub struct Listing {
    server: Arc<Server>,
    listener: PrivateListener,
}

impl Listing {
    /// Lists a run that writes this profile. `post` passes a request on to it, with the way back.
    pub fn open(
        post: impl Fn(Request, mpsc::Sender<Answer>) + Send + Sync + 'static,
        profile: Option<&Path>,
    ) -> io::Result<Self> {
        let server = Arc::new(Server {
            id: format!("{:08x}", getrandom::u32().map_err(io::Error::other)?),
            started: SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs(),
            since: Instant::now(),
            profile: profile.map(|path| path.to_string_lossy().into()),
            post: Box::new(post),
            last: OnceLock::new(),
            waiters: Mutex::default(),
        });
        let address = SocketAddr::from_abstract_name(name_prefix() + &server.id)?;
        let theirs = Arc::clone(&server);
        let serve = move |stream, _| drop(theirs.serve(stream));
        Ok(Self {
            server,
            listener: PrivateListener::open(UnixListener::bind_addr(&address)?, serve)?,
        })
    }

    /// What the run goes by.
    pub fn id(&self) -> &str {
        &self.server.id
    }

    /// Gives what is to be shown once the run takes no more requests.
    pub fn freeze(&self, last: Snapshot) {
        self.server.last.get_or_init(|| last);
    }

    /// Leaves the list, and tells those who await that.
    pub fn close(self, ending: RunEnding) {
        let Self { server, listener } = self;
        drop(listener);
        let mut last = server.last.get().cloned().unwrap_or_default();
        server.sign(&mut last.summary);
        last.objects.iter_mut().for_each(|object| object.per_second = Rates::default());
        (last.summary.state, last.summary.ending) = (RunState::Ended, Some(ending));
        let _ = std::mem::take(&mut *server.waiters()).tell(last);
    }
}

struct Server {
    id: String,
    started: u64,
    since: Instant,
    profile: Option<String>,
    post: Box<dyn Fn(Request, mpsc::Sender<Answer>) + Send + Sync>,
    last: OnceLock<Snapshot>,
    waiters: Mutex<Waiters>,
}

impl Server {
    fn serve(&self, mut stream: UnixStream) -> io::Result<()> {
        stream.set_read_timeout(Some(ANSWER_TIME))?;
        stream.set_write_timeout(Some(ANSWER_TIME))?;
        let mut request = Vec::new();
        BufReader::new((&stream).take(REQUEST_BYTES)).read_until(b'\n', &mut request)?;
        let answer = match serde_json::from_slice(&request) {
            Ok(Request::End) => return self.waiters().admit(stream),
            Ok(request) => self.answer(request),
            Err(_) => Some(Answer::Refused("the run's sng does not know this request".into())),
        };
        answer.map_or(Ok(()), |answer| stream.write_all(&line(&answer)))
    }

    fn waiters(&self) -> MutexGuard<'_, Waiters> {
        self.waiters.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn answer(&self, request: Request) -> Option<Answer> {
        if matches!(request, Request::Snapshot) {
            // If a host is silent, the last known counts must do.
            self.ask(Request::Refresh, REFRESH_TIME);
        }
        let live = self.ask(request.clone(), ANSWER_TIME);
        let mut answer = live.or_else(|| self.answer_late(&request))?;
        match &mut answer {
            Answer::Summary(summary) => self.sign(summary),
            Answer::Snapshot(snapshot) => self.sign(&mut snapshot.summary),
            Answer::Done | Answer::Refused(_) => {}
        }
        Some(answer)
    }

    fn ask(&self, request: Request, patience: Duration) -> Option<Answer> {
        let (reply, answer) = mpsc::channel();
        (self.post)(request, reply);
        answer.recv_timeout(patience).ok()
    }

    /// Answers for a run that has only its profile left to save.
    fn answer_late(&self, request: &Request) -> Option<Answer> {
        self.last.get().map(|last| match request {
            Request::Summary => Answer::Summary(last.summary.clone().into()),
            Request::Snapshot => Answer::Snapshot(last.clone().into()),
            Request::Refresh | Request::End | Request::Control(Control::Kill) => Answer::Done,
            Request::Control(_) => Answer::Refused("the run is ending".into()),
        })
    }

    fn sign(&self, summary: &mut Summary) {
        summary.elapsed_s = self.since.elapsed().as_secs_f64();
        summary.id.clone_from(&self.id);
        summary.profile.clone_from(&self.profile);
        (summary.pid, summary.started) = (std::process::id(), self.started);
    }
}
