//! Bytes of a run that have left this host's processes, and that the other side has yet to confirm.
//!
//! They are found by port, since the socket of a process that has ended still sends what it holds.

use std::fs;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};

/// The value of the `tr` column while the receiver has said that it has no room.
const WINDOW_PROBE_TIMER: u32 = 4;

/// The TCP connections that may yet bring a run's modules something.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Connections {
    /// They have one of these at either end: those of the run's daemons, on any host.
    pub ports: Vec<u16>,
    /// They lead to none of these, which are lost hosts'. The kernel keeps trying those for minutes.
    pub lost: Vec<IpAddr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Traffic {
    None,
    /// A daemon has stopped reading, as it does at its memory limit.
    HeldByDaemon,
    InFlight,
}

/// The most that is true of any of these connections.
pub fn on(connections: &Connections) -> Traffic {
    // A host without IPv6 lacks the second table.
    let tables =
        ["/proc/net/tcp", "/proc/net/tcp6"].iter().filter(|_| !connections.ports.is_empty());
    let tables: String = tables.filter_map(|path| fs::read_to_string(path).ok()).collect();
    tables.lines().filter_map(|line| of_socket(line, connections)).max().unwrap_or(Traffic::None)
}

/// Reads `NUMBER: LOCAL:PORT REMOTE:PORT STATE UNCONFIRMED:UNREAD TIMER:TICKS ...`.
fn of_socket(line: &str, Connections { ports, lost }: &Connections) -> Option<Traffic> {
    let words: Vec<_> = line.split([' ', ':']).filter(|word| !word.is_empty()).take(9).collect();
    let [_, _, local, host, remote, _, unconfirmed, _, timer] = words[..] else { return None };
    let number = |word| u32::from_str_radix(word, 16).ok();
    let is_daemon = |port| u16::from_str_radix(port, 16).is_ok_and(|port| ports.contains(&port));
    let is_lost = || address(host).is_some_and(|host| lost.contains(&host));
    if number(unconfirmed)? == 0 || !is_daemon(local) && !is_daemon(remote) || is_lost() {
        None
    } else if number(timer)? != WINDOW_PROBE_TIMER {
        Some(Traffic::InFlight)
    } else {
        // A module that is blocked on one object may well leave a pipe's messages unread.
        is_daemon(remote).then_some(Traffic::HeldByDaemon)
    }
}

/// Reads 32-bit words in hexadecimal, each in this machine's byte order.
fn address(digits: &str) -> Option<IpAddr> {
    let word = |at| u32::from_str_radix(digits.get(at..at + 8)?, 16).ok().map(u32::to_ne_bytes);
    let bytes = (0..digits.len()).step_by(8).map(word).collect::<Option<Vec<_>>>()?.concat();
    let v4 = <[u8; 4]>::try_from(&bytes[..]).map(IpAddr::from);
    v4.or(<[u8; 16]>::try_from(&bytes[..]).map(IpAddr::from)).ok().map(|it| it.to_canonical())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_runs_unconfirmed_bytes_count() {
        let socket = |queues, timer, port| {
            let line = format!("  12: 0100007F:0010 0100007F:0020 01 {queues} {timer}:00000014 0");
            of_socket(&line, &Connections { ports: vec![port], lost: Vec::new() })
        };
        assert_eq!(socket("00000000:00000050", "02", 32), None);
        assert_eq!(socket("0000001A:00000000", "01", 99), None);
        assert_eq!(socket("0000001A:00000000", "01", 16), Some(Traffic::InFlight));
        assert_eq!(socket("0000001A:00000000", "01", 32), Some(Traffic::InFlight));
        assert_eq!(socket("0000001A:00000000", "04", 16), None);
        assert_eq!(socket("0000001A:00000000", "04", 32), Some(Traffic::HeldByDaemon));
    }

    #[test]
    #[cfg(target_endian = "little")]
    fn addresses_are_read_as_the_kernel_prints_them() {
        for (digits, expected) in [
            ("02004D0A", "10.77.0.2"),
            ("0000000000000000FFFF000002004D0A", "10.77.0.2"),
            ("000000FD000000000000000001000000", "fd00::1"),
        ] {
            assert_eq!(address(digits), Some(expected.parse().unwrap()));
        }
    }
}
