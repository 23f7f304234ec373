//! The run's three programs.
//!
//! The feeder and the workers decide by the clock, and by what input has come. A replacement could not
//! repeat that, so each commits what it has decided before it puts anything.

mod collector;
mod feeder;
mod lingering;
mod process;
mod signals;
mod spawner;
mod worker;

use std::ffi::OsString;

use anyhow::{Context, Result, bail};
use lil::Module;

use crate::application::{COLLECTOR, FEEDER, WORKER};
use crate::settings::Settings;

/// Is one of the modules. `arguments` are those after [`MODULE_COMMAND`](crate::MODULE_COMMAND).
pub fn serve(arguments: &[OsString]) -> Result<()> {
    let (name, settings) = arguments.split_first().context("no module is named")?;
    let settings =
        Settings::from_arguments(settings).context("the settings are not this build's")?;
    let module = Module::join()?;
    match name.to_str() {
        Some(FEEDER) => feeder::serve(module, settings.delimiter),
        Some(COLLECTOR) => collector::serve(module, settings.halt),
        Some(WORKER) => worker::serve(module, &settings),
        _ => bail!("no module is named {}", name.display()),
    }
}
