//! The daemon that holds tuple spaces and pipes.
