//! `sng mp`, over HTTP and in a browser.
//!
//! A console lists other tests' runs too, so each test acts only on a name of its own.

mod browser;
mod clicking;
mod files;
mod guards;
mod runs;

use ureq::Agent;
use ureq::http::Response;

use crate::support::{SNG, Sandbox, Started, start, wait_until};

/// A running `sng mp`.
struct Console {
    process: Started,
    /// As it was printed.
    address: String,
}

#[derive(Debug)]
struct Answer {
    status: u16,
    text: String,
}

/// A client that takes any status as an answer, and asks no proxy.
fn client() -> Agent {
    Agent::config_builder().http_status_as_error(false).proxy(None).build().into()
}

impl Console {
    fn start(sandbox: &Sandbox, args: &[&str]) -> Self {
        // A shell that starts the tests in the background has them ignore SIGINT.
        let process =
            start(sandbox.command("env").args(["--default-signal=INT", SNG, "mp"]).args(args));
        wait_until("the console prints its address", || process.stdout().contains('\n'));
        Self { address: process.stdout().lines().next().unwrap().into(), process }
    }

    /// `route` may have a query.
    fn link(&self, route: &str) -> String {
        let (site, token) = self.address.split_once("/?").unwrap();
        format!("{site}{route}{}{token}", if route.contains('?') { "&" } else { "?" })
    }

    fn get(&self, route: &str) -> Answer {
        client().get(self.link(route)).call().unwrap().into()
    }

    fn post(&self, route: &str, form: &[(&str, &str)]) -> Answer {
        client().post(self.link(route)).send_form(form.iter().copied()).unwrap().into()
    }

    /// What a form must send to change what the page at `route` shows.
    fn version(&self, route: &str) -> String {
        self.get(route).between("name=\"version\" value=\"", "\"")
    }

    /// Runs a CSL file as it is, and returns the run's key.
    fn run(&self, file: &str, options: &[(&str, &str)]) -> String {
        let version = self.version(&format!("/application?file={file}"));
        let form = [options, &[("file", file), ("version", &version)]].concat();
        self.post("/start", &form).has(200, "").between(";run=", "\"")
    }

    fn await_text(&self, route: &str, text: &str) -> Answer {
        let mut answer = self.get(route);
        wait_until(&format!("{route} shows {text}"), || {
            answer.text.contains(text) || {
                std::thread::sleep(std::time::Duration::from_millis(50));
                answer = self.get(route);
                false
            }
        });
        answer
    }
}

impl From<Response<ureq::Body>> for Answer {
    fn from(mut response: Response<ureq::Body>) -> Self {
        let text = response.body_mut().with_config().limit(u64::MAX).read_to_string().unwrap();
        Self { status: response.status().as_u16(), text }
    }
}

impl Answer {
    #[track_caller]
    fn has(self, status: u16, text: &str) -> Self {
        assert!(self.status == status && self.text.contains(text), "no {text:?} in {self:?}");
        self
    }

    #[track_caller]
    fn between(&self, before: &str, after: &str) -> String {
        let found = self.text.split_once(before).and_then(|(_, rest)| rest.split_once(after));
        assert!(found.is_some(), "no {before:?} in {self:?}");
        found.unwrap().0.into()
    }
}
