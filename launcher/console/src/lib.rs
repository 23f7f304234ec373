//! The web console of `sng mp`. This crate is internal, and so are its routes.
//!
//! Pages are rendered here, by `maud`, which keeps users' text as text. The scripts only fetch a
//! page again and patch it in. A run is a child `sng prun`, so that it behaves as one from a shell.

mod admission;
mod directory;
mod forgetting;
mod graph;
mod hosts;
mod launch;
mod limits;
mod options;
mod output;
mod pages;
mod request;
mod runs;
mod server;
mod source;
mod tally;

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};

use self::admission::Token;
use self::directory::Directory;
pub use self::hosts::Hosts;
use self::hosts::Survey;
use self::options::Options;
use self::runs::Runs;

/// What a console works on.
pub struct Settings {
    /// Where its CSL files and profiles are.
    pub directory: PathBuf,
    /// The port on loopback, or 0 for any.
    pub port: u16,
    /// The flags of `sng prun`, from which the form is made.
    pub prun: clap::Command,
    /// The hosts, as the commands read and edit them.
    pub hosts: Box<dyn Hosts>,
}

/// A console that listens, and does not answer yet.
pub struct Server {
    listener: TcpListener,
    console: Console,
}

/// What every page can draw on.
struct Console {
    token: Token,
    directory: Arc<Directory>,
    options: Options,
    hosts: Box<dyn Hosts>,
    survey: Arc<Survey>,
    runs: Arc<Runs>,
    layouts: graph::Layouts,
    sng: PathBuf,
}

impl Server {
    /// Takes the port.
    pub fn bind(Settings { directory, port, prun, hosts }: Settings) -> Result<Self> {
        let directory = Arc::new(Directory::open(&directory)?);
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .with_context(|| format!("cannot listen on port {port}"))?;
        let console = Console {
            token: Token::random()?,
            runs: Runs::new(Arc::clone(&directory)),
            directory,
            options: Options::new(prun),
            hosts,
            survey: Arc::default(),
            layouts: graph::Layouts::default(),
            sng: std::env::current_exe()?,
        };
        Ok(Self { listener, console })
    }

    /// What to open in a browser.
    pub fn address(&self) -> Result<String> {
        Ok(format!("http://{}{}", self.listener.local_addr()?, self.console.link("/", &[])))
    }

    /// Answers until the process ends, which ends the runs that were started here.
    pub fn serve(self) -> Result<()> {
        self.console.runs.keep_looking()?;
        Ok(server::serve(self.listener, self.console)?)
    }
}

impl Console {
    /// The address of a route. The token is in every one, since a cookie would go to every other
    /// port of this machine too.
    fn link(&self, route: &str, fields: &[(&str, &str)]) -> String {
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.append_pair("token", self.token.as_str()).extend_pairs(fields);
        format!("{route}?{}", query.finish())
    }
}

/// A page that panicked must not take the others with it.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// Tells one version of a file from another, for as long as this process lives.
fn fingerprint(contents: &[u8]) -> String {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    format!("{:016x}", BuildHasherDefault::<DefaultHasher>::default().hash_one(contents))
}
