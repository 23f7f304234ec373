//! One run: starting, supervising and ending it.
