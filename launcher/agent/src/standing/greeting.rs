//! An agent's first line: `sng-cid VERSION LABEL LOGIN NAME`. It proves nothing.
//!
//! Agents outlive upgrades. So the first three words keep their meaning, and the version rises with
//! any change to what follows, which has the user told to restart them.

use std::io::{BufRead, BufReader, Read};
use std::net::TcpStream;

use super::host_key::Name;
use super::timed::Timed;
use super::{Absence, HostKey};
use crate::limits::GREETING_BYTES;

pub const PROTOCOL: &str = "sng-cid 2";

pub struct Greeting {
    label: String,
    login: String,
    pub name: Name,
}

/// The line of an agent that runs as `login`.
pub fn line(key: &HostKey, login: &str) -> String {
    format!("{PROTOCOL} {} {} {}\n", key.label, hide(login, &key.label), key.name.0)
}

fn hide(login: &str, label: &str) -> String {
    let material = [label, login].concat();
    hex::encode(&blake3::derive_key("sng standing agent login 1", material.as_bytes())[..8])
}

impl Greeting {
    /// That of an agent whose user's key has this label.
    pub fn read(socket: &TcpStream, label: &str, port: u16) -> Result<Self, Absence> {
        let mut line = String::new();
        // An agent says no more until it is spoken to, so a buffer takes nothing from the handshake.
        let _ = BufReader::new(Timed::new(socket).take(GREETING_BYTES)).read_line(&mut line);
        // Its words may be quoted.
        let is_printable = |word: &&str| word.bytes().all(|byte| byte.is_ascii_graphic());
        let words: Vec<_> = line.split_whitespace().take_while(is_printable).collect();
        match words[..] {
            _ if words.get(2) != Some(&label) => Err(Absence::Foreign(port)),
            [_, _, _, login, name] if words[..2].join(" ") == PROTOCOL => {
                Ok(Self { label: label.into(), login: login.into(), name: Name(name.into()) })
            }
            _ => Err(Absence::OtherRelease),
        }
    }

    pub fn runs_as(&self, login: &str) -> bool {
        self.login == hide(login, &self.label)
    }
}
