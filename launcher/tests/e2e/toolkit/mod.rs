//! `sng cc`, `sng install`, `sng demo` and the examples.
