//! The Synergy client library.
