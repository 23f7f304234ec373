//! `addhost` and `shosts`: the commands that look hosts up and add their lines.

use sng_hosts::edit::{self, Added, NewHost};
use sng_plan::Slots;

use super::flags::FileFlag;
use crate::commands::output::print;

#[derive(clap::Args)]
pub struct Addhost {
    /// The host's name or address, or LOGIN@HOST
    host: String,
    /// The user to log in as [default: your own login]
    login: Option<String>,
    /// Give the host this many lines, or a slot for each core, in place of any that it has
    #[arg(long, value_name = "N|cores")]
    slots: Option<Slots>,
    /// Has no effect; old scripts pass it
    #[arg(short = 'f')]
    _force: bool,
    #[command(flatten)]
    target: FileFlag,
}

impl Addhost {
    pub fn run(mut self) -> anyhow::Result<()> {
        if let (Some((login, host)), None) = (self.host.rsplit_once('@'), &self.login) {
            (self.login, self.host) = (Some(login.into()), host.into());
        }
        let new = NewHost { host: self.host, login: self.login, slots: self.slots };
        let (host, added) = new.add_to(&self.target.file())?;
        let (name, address) = (host.name, host.address);
        print(|out| match added {
            Added::Line => writeln!(out, "added {name} ({address})"),
            Added::Selection => writeln!(out, "selected {name} again"),
            Added::Slots(slots) => writeln!(out, "{name} ({address}) has slots={slots}"),
        })
    }
}

#[derive(clap::Args)]
pub struct Shosts {
    /// `default` for this machine's network, an address for its network (the first three
    /// numbers), or a shorter prefix such as 10.1
    #[arg(value_name = "default|ADDRESS", default_value = "default")]
    networks: Vec<String>,
    /// Delete the hosts that the file has now
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    target: FileFlag,
}

impl Shosts {
    pub fn run(self) -> anyhow::Result<()> {
        let added = edit::add_networks(&self.target.file(), &self.networks, self.replace)?;
        print(|out| match added.is_empty() {
            true => writeln!(out, "every such host is listed already"),
            false => {
                added.iter().try_for_each(|h| writeln!(out, "added {} ({})", h.name, h.address))
            }
        })
    }
}
