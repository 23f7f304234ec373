//! The C library, as programs see it.
