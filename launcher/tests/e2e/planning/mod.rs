//! `sng conf` and the host commands.
