//! The runs that a name on the command line stands for.

use std::io;

use sng_watch::{self as watch, Summary};

/// The run with this id, or else those of this application.
pub fn matching(wanted: Option<&str>) -> io::Result<Vec<Summary>> {
    let mut runs = watch::list()?;
    match wanted {
        Some(id) if runs.iter().any(|run| run.id == id) => runs.retain(|run| run.id == id),
        Some(name) => {
            let stem = name.strip_suffix(".csl").unwrap_or(name);
            runs.retain(|run| !stem.is_empty() && [name, stem].contains(&&*run.application));
        }
        None => {}
    }
    Ok(runs)
}

pub fn no_such_run(wanted: Option<&str>) -> String {
    let wanted = wanted.unwrap_or_default();
    let runs = watch::list().unwrap_or_default();
    let nameless = runs.iter().filter(|run| run.application.is_empty());
    let advice = match &Vec::from_iter(nameless.map(|run| run.id.as_str()))[..] {
        [] => "`sng pcheck` lists your runs".into(),
        ids => format!("one that is stopped goes by its id alone: {}", ids.join(", ")),
    };
    format!("you have no run called {wanted:?} on this machine; {advice}")
}
