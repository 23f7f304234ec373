//! Who has written a file in this run, and what of that is missing from it.

use std::collections::BTreeMap;
use std::ops::Range;

#[derive(Default)]
pub(crate) struct History {
    /// By module, since the file was last emptied.
    writers: BTreeMap<u32, Writer>,
    /// How often it has been emptied, and the last module to do so.
    emptyings: u64,
    emptied_by: (u32, String),
    /// Each module's latest mark, which its replacement takes over.
    marks: BTreeMap<u32, u64>,
    losses: BTreeMap<u32, Loss>,
}

#[derive(Default)]
struct Writer {
    name: String,
    opens: usize,
    has_written: bool,
}

struct Loss {
    /// It follows the module's name.
    text: String,
    /// Writing these bytes again makes it good. Without them, only starting the file afresh does.
    missing: Option<Range<u64>>,
}

/// A module whose work would go if the file were emptied.
#[derive(Debug, PartialEq)]
pub(crate) struct Rival {
    pub(crate) name: String,
    pub(crate) is_writing: bool,
}

impl History {
    /// Of the modules that are copies of the one that asks.
    pub(crate) fn rival(&self, is_copy: impl Fn(u32) -> bool) -> Option<Rival> {
        let copies = self.writers.iter().filter(|(module, _)| is_copy(**module)).map(|it| it.1);
        let first = copies.filter(|it| it.opens > 0 || it.has_written).max_by_key(|it| it.opens)?;
        Some(Rival { name: first.name.clone(), is_writing: first.opens > 0 })
    }

    /// Notes an open for writing.
    pub(crate) fn opened(&mut self, module: u32, name: &str, empties: bool) {
        if empties {
            self.writers.retain(|_, writer| writer.opens > 0);
            self.losses.remove(&module);
            (self.emptyings, self.emptied_by) = (self.emptyings + 1, (module, name.into()));
        }
        let writer = self.writers.entry(module).or_default();
        (writer.name, writer.opens) = (name.into(), writer.opens + 1);
    }

    /// For [`Self::emptied_since`].
    pub(crate) fn mark(&mut self, module: u32) -> u64 {
        self.marks.insert(module, self.emptyings);
        self.emptyings
    }

    /// A module that has made none opened the file before the run was resumed.
    pub(crate) fn last_mark(&self, module: u32) -> u64 {
        self.marks.get(&module).copied().unwrap_or(0)
    }

    pub(crate) fn closed(&mut self, module: u32) {
        self.writers.entry(module).and_modify(|writer| writer.opens -= 1);
    }

    /// The other module that has emptied the file since `mark`, if one has.
    pub(crate) fn emptied_since(&self, mark: u64, module: u32) -> Option<&str> {
        let (by, name) = &self.emptied_by;
        (self.emptyings != mark && *by != module).then_some(name)
    }

    /// `bytes` is where they went, unless the kernel chose that.
    pub(crate) fn wrote(&mut self, module: u32, bytes: Option<Range<u64>>) {
        self.writers.entry(module).and_modify(|writer| writer.has_written = true);
        let missing = self.losses.get_mut(&module).and_then(|loss| loss.missing.as_mut());
        if let Some((missing, bytes)) = missing.zip(bytes).filter(|(a, b)| b.contains(&a.start)) {
            missing.start = bytes.end;
            if missing.is_empty() {
                self.losses.remove(&module);
            }
        }
    }

    /// The first cause is kept.
    pub(crate) fn lost(&mut self, module: u32, text: String, missing: Option<Range<u64>>) {
        let loss = self.losses.entry(module).or_insert(Loss { text, missing: missing.clone() });
        let span = |(a, b): (Range<u64>, Range<u64>)| a.start.min(b.start)..a.end.max(b.end);
        loss.missing = loss.missing.take().zip(missing).map(span);
    }

    pub(crate) fn take_losses(&mut self, chosen: impl Fn(u32) -> bool) -> Vec<(u32, String)> {
        let losses = self.losses.extract_if(.., |&module, _| chosen(module));
        losses.map(|(module, loss)| (module, loss.text)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_is_in_the_way_while_it_has_the_file_open_or_has_written_to_it() {
        let mut history = History::default();
        let rival = |history: &History| history.rival(|it| it == 1).map(|it| it.is_writing);
        history.opened(1, "worker1", false);
        assert_eq!(rival(&history), Some(true));
        history.closed(1);
        assert_eq!(rival(&history), None);
        history.opened(1, "worker1", false);
        history.wrote(1, None);
        history.closed(1);
        assert_eq!((rival(&history), history.rival(|it| it == 2)), (Some(false), None));
        history.opened(0, "master", true);
        assert_eq!(rival(&history), None);
    }

    #[test]
    fn a_loss_is_made_good_only_by_writing_all_of_it_again() {
        let is_left_after = |missing: &[Option<Range<u64>>], writes: &[Option<Range<u64>>]| {
            let mut history = History::default();
            missing.iter().for_each(|it| history.lost(1, "full".into(), it.clone()));
            writes.iter().for_each(|it| history.wrote(1, it.clone()));
            !history.take_losses(|_| true).is_empty()
        };
        let gap = [Some(10..20), Some(20..30)];
        assert!(!is_left_after(&gap, &[Some(0..15), Some(15..30)]));
        assert!(is_left_after(&gap, &[Some(0..29)]) && is_left_after(&gap, &[Some(11..99), None]));
        assert!(is_left_after(&[None, Some(0..1)], &[Some(0..99)]));
    }
}
