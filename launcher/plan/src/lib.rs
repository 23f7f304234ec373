//! CSL files, host files and placement. Nothing here does I/O.
//!
//! This crate is internal to `sng`: any release may change its interface.
//!
//! ```
//! use sng_plan::{Application, Options, Plan, Pool};
//!
//! let csl = "configuration: farm;
//!            m: master -> f: tasks (type = ts) -> m: worker = crunch (type = slave);";
//! let application = Application::parse("farm.csl", csl.as_bytes())?;
//! let plan = Plan::new(&application, &Pool::local("laptop", 2), &Options::default())?;
//! let names: Vec<_> = plan.processes.iter().map(|process| &process.name).collect();
//! assert_eq!(names, ["master", "worker", "worker1"]);
//! assert_eq!(plan.processes[2].module.program, "crunch");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod application;
mod csl;
mod diagnostic;
mod hosts;
pub mod limits;
mod overrides;
mod placement;
mod plan;
mod pool;

pub use application::{Access, Application, Binding, Kind, Location, Module, Object};
pub use csl::csl_string;
pub use diagnostic::{Diagnostic, quoted};
pub use hosts::{Entry, HostsFile, check_address};
pub use overrides::Override;
pub use placement::{Home, Options, PlacementError};
pub use plan::{Placed, PlacedKind, Plan, Process};
pub use pool::{Allotment, CONSOLE, Host, Origin, Pool, Slots};
