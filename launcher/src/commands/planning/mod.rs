//! Commands on CSL files and host files.

mod add_hosts;
mod choose_hosts;
mod conf;
mod hosts_file;
mod placement;

use std::io::{self, Write};
use std::process::ExitCode;

pub use choose_hosts::Action;
pub use placement::{Placement, Planned};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check a CSL file, and print its graph and placement
    Conf(conf::Conf),
    /// Add a host to the hosts file
    Addhost(add_hosts::Addhost),
    /// Deselect or delete a host's line
    Delhost(choose_hosts::Delhost),
    /// Fill the hosts file from /etc/hosts
    Shosts(add_hosts::Shosts),
    /// List, select and deselect host lines
    Chosts(choose_hosts::Chosts),
    /// Delete host lines
    Dhosts(choose_hosts::Lines),
    /// Select host lines again
    Uhost(choose_hosts::Lines),
    /// Set the file-system tag of host lines
    Sfs(choose_hosts::Sfs),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let outcome = match self {
            Self::Conf(command) => return command.run(),
            Self::Addhost(command) => command.run(),
            Self::Delhost(command) => command.run(),
            Self::Shosts(command) => command.run(),
            Self::Chosts(command) => command.run(),
            Self::Dhosts(lines) => lines.apply(Action::Delete),
            Self::Uhost(lines) => lines.apply(Action::Select),
            Self::Sfs(command) => command.run(),
        };
        outcome.map(|()| ExitCode::SUCCESS)
    }
}

/// Writes a command's result. A reader that has seen enough, such as `head`, is no error.
pub(super) fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<()> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(anyhow::Error::new(error).context("cannot write the output"))
        }
        _ => Ok(()),
    }
}

/// Writes rows in columns. A very long cell shifts its own row, and does not widen the others.
pub(super) fn write_table<const N: usize>(
    out: &mut dyn Write,
    heading: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> io::Result<()> {
    const WIDEST: usize = 48;
    let rows: Vec<_> = std::iter::once(heading.map(String::from)).chain(rows).collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        let widths = rows.iter().map(|row| row[column].chars().count());
        widths.filter(|width| *width <= WIDEST).max().unwrap_or(0)
    });
    rows.iter().try_for_each(|row| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  "));
        writeln!(out, "{}", cells.collect::<String>().trim_end())
    })
}
