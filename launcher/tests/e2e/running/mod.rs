//! `sng prun` on one machine.
