//! Runs across test hosts.
