//! File objects, on both drivers and both kinds of socket.

mod daemon;
mod fixture;
mod programs;
