//! Tuple spaces and pipes, without I/O.
