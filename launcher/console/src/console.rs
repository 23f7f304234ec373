//! What every page can draw on.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use sng_plan::{Application, Plan};

use crate::admission::Token;
use crate::directory::Directory;
use crate::graph::Layouts;
use crate::options::Options;
use crate::runs::Runs;
use crate::survey::Survey;

type Place = fn(&Application, &clap::ArgMatches) -> Result<Plan>;

/// What a console works on.
pub struct Settings {
    /// Where its CSL files and profiles are.
    pub directory: PathBuf,
    /// The port on loopback, or 0 for any.
    pub port: u16,
    /// The flags of `sng prun`, from which the form is made.
    pub prun: clap::Command,
    /// The file that `--hosts` named, as an absolute path.
    pub hosts: Option<PathBuf>,
    /// Where `sng prun` would put an application, given its flags.
    pub place: Place,
}

pub struct Console {
    pub token: Token,
    pub directory: Arc<Directory>,
    pub options: Options,
    pub hosts: Option<PathBuf>,
    pub place: Place,
    pub survey: Arc<Survey>,
    pub runs: Arc<Runs>,
    pub layouts: Layouts,
    pub sng: PathBuf,
}

impl Console {
    pub fn open(Settings { directory, prun, hosts, place, .. }: Settings) -> Result<Self> {
        let directory = Arc::new(Directory::open(&directory)?);
        Ok(Self {
            token: Token::random()?,
            runs: Runs::new(Arc::clone(&directory)),
            directory,
            options: Options::new(prun),
            hosts,
            place,
            survey: Arc::default(),
            layouts: Layouts::default(),
            sng: std::env::current_exe()?,
        })
    }

    /// The address of a route. The token is in every one, since a cookie would go to every other
    /// port of this machine too.
    pub fn link(&self, route: &str, fields: &[(&str, &str)]) -> String {
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.append_pair("token", self.token.as_str()).extend_pairs(fields);
        format!("{route}?{}", query.finish())
    }
}
