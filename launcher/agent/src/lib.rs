//! One host of a run: its daemons, its modules and their output.
