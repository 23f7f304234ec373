//! The routes. A `GET` changes nothing, and a `POST` answers a form.

mod application;
mod applications;
mod editor;
mod frame;
mod hosts;
mod output;
mod run;
mod runs;
mod start;

use anyhow::Result;

pub use self::frame::failure;
use crate::console::Console;
use crate::request::{Fields, Reply};

pub type Route = fn(&Console, &Fields) -> Result<Reply>;

pub fn route(method: &str, path: &str) -> Option<Route> {
    Some(match (method, path) {
        ("GET", "/") => runs::page,
        ("GET", "/run") => run::page,
        ("POST", "/run") => run::control,
        ("GET", "/output") => output::window,
        ("GET", "/output.txt") => output::whole,
        ("GET", "/applications") => applications::page,
        ("POST", "/applications") => applications::create,
        ("GET", "/report") => applications::report,
        ("GET", "/application") => application::page,
        ("POST", "/check") => application::check,
        ("POST", "/save") => application::save,
        ("POST", "/start") => start::start,
        ("GET", "/hosts") => hosts::page,
        ("POST", "/hosts") => hosts::choose,
        ("POST", "/survey") => hosts::survey,
        ("GET", "/asset") => frame::asset,
        _ => return None,
    })
}
