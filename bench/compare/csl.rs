//! The applications that the comparison runs, as CSL, and the flags that it gives them.

/// Flags of `prun`.
pub const PLAIN: &[&str] = &[];
pub const TCP: &[&str] = &["--transport", "tcp"];
pub const BATCH: &[&str] = &["--batch"];
pub const BATCH_TCP: &[&str] = &["--batch", "--transport", "tcp"];

/// Flags as a table shows them.
pub fn describe(flags: &[&str]) -> String {
    if flags.is_empty() { "No flag".into() } else { format!("`{}`", flags.join(" ")) }
}

/// A module's CSL item, with arguments split at blanks.
pub fn module(name: &str, program: &str, args: &str) -> String {
    format!("m: {name} = {program} ({})", attributes(args))
}

/// The same for a module that runs as one copy for each worker.
pub fn slave(name: &str, program: &str, args: &str) -> String {
    format!("m: {name} = {program} (type = slave {})", attributes(args))
}

fn attributes(args: &str) -> String {
    args.split_whitespace().zip(1..).map(|(arg, place)| format!("p{place} = \"{arg}\" ")).collect()
}

/// The CSL of a master and its workers. `args` is given a role.
pub fn chain(program: &str, args: impl Fn(&str) -> String) -> String {
    let master = module("master", program, &args("master"));
    let worker = slave("worker", program, &args("worker"));
    format!("{master} -> f: tasks (type = ts) -> {worker} -> f: results (type = ts) -> m: master;")
}
