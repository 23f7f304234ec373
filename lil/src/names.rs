//! Finding an object by the name that a program asks for.
//!
//! An exact name wins. Old programs count on names being cut short, so a sole prefix match in
//! either direction serves too, unless a wrong guess could destroy or mix up data.

use std::sync::OnceLock;

use sng_wire::ticket::{Access, Binding};

use crate::{Error, Result, fork};

/// The name that each object was first opened by, under the index of its first binding.
pub(crate) struct Names(Vec<OnceLock<String>>);

/// The binding that a name stands for.
#[derive(Debug, PartialEq)]
pub(crate) struct Match {
    pub(crate) index: usize,
    /// The name is inexact, and used for the first time.
    pub(crate) is_news: bool,
}

/// Synonyms give one object several bindings. This is the first.
pub(crate) fn first_binding(bindings: &[Binding], index: usize) -> usize {
    let target = |it: &Binding| (it.daemon, it.object, it.access);
    bindings.iter().position(|it| target(it) == target(&bindings[index])).unwrap_or(index)
}

impl Names {
    pub(crate) fn new(bindings: &[Binding]) -> Self {
        Self(bindings.iter().map(|_| OnceLock::new()).collect())
    }

    /// `writes` says whether a file would be opened for writing.
    pub(crate) fn resolve(
        &self,
        bindings: &[Binding],
        name: &str,
        writes: impl FnOnce() -> bool,
    ) -> Result<Match> {
        let exactly = |name: &str| bindings.iter().position(|it| it.name == name);
        let exact = exactly(name);
        let index = exact.map_or_else(|| nearest(bindings, name), Ok)?;
        let object = &bindings[index].name;
        let refusal =
            |reason| Error::InexactName { name: name.into(), object: object.clone(), reason };
        if exact.is_none() && bindings[index].access == Access::File && writes() {
            return Err(refusal("a file is opened for writing only by its exact name".into()));
        }
        let mut is_first = false;
        let first = fork::get_or_init(&self.0[first_binding(bindings, index)], || {
            is_first = true;
            name.into()
        });
        if first != name && (exact.is_none() || exactly(first).is_none()) {
            return Err(refusal(format!("this module has opened that object as {first:?}")));
        }
        Ok(Match { index, is_news: is_first && exact.is_none() })
    }
}

fn nearest(bindings: &[Binding], name: &str) -> Result<usize> {
    let is_near =
        |known: &str| !name.is_empty() && (known.starts_with(name) || name.starts_with(known));
    let near: Vec<_> = (0..bindings.len()).filter(|&at| is_near(&bindings[at].name)).collect();
    let is_one_with = |a, b| first_binding(bindings, a) == first_binding(bindings, b);
    let name = name.to_owned();
    match near[..] {
        [] => Err(Error::UnknownObject {
            name,
            known: bindings.iter().map(|it| it.name.clone()).collect(),
        }),
        [at, ..] if near.iter().all(|&other| is_one_with(at, other)) => Ok(at),
        _ => Err(Error::AmbiguousObject {
            name,
            candidates: near.iter().map(|&at| bindings[at].name.clone()).collect(),
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Opens the names in turn, each for writing if it ends with `!`, and tells how the last went.
    fn open(names: &str) -> Result<Match> {
        let bindings = [("out", 0), ("out1", 1), ("coordinates", 2), ("points", 2)];
        let bindings = bindings.map(|(name, object)| Binding {
            branch: None,
            name: name.into(),
            access: Access::File,
            daemon: 0,
            object,
        });
        let known = Names::new(&bindings);
        let open =
            |it: &str| known.resolve(&bindings, it.trim_end_matches('!'), || it.ends_with('!'));
        names.split(' ').map(open).reduce(|_, last| last).unwrap()
    }

    #[test]
    fn an_exact_name_wins_and_a_prefix_must_be_unique() {
        assert_eq!(open("out").unwrap(), Match { index: 0, is_news: false });
        assert_eq!(open("coordinate").unwrap(), Match { index: 2, is_news: true });
        assert_eq!(open("points_ts points_ts").unwrap(), Match { index: 3, is_news: false });
        assert!(matches!(open("out12"), Err(Error::AmbiguousObject { .. })));
        assert!(matches!(open("OUT"), Err(Error::UnknownObject { .. })));
        assert!(matches!(open(""), Err(Error::UnknownObject { .. })));
    }

    #[test]
    fn an_inexact_name_neither_writes_nor_is_one_of_two() {
        for names in
            ["coord!", "coordinates coord", "coord coordinates", "coord coo", "points coord"]
        {
            assert!(matches!(open(names), Err(Error::InexactName { .. })), "{names}");
        }
        for names in ["coordinates points!", "coord! coordinates!"] {
            assert!(open(names).is_ok(), "{names}");
        }
    }
}
