//! Who holds the run suspended. It goes on once none of them does.

use std::collections::BTreeSet;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holder {
    User,
    /// A scheduler is about to stop all of this host's processes, or has.
    Host(usize),
}

#[derive(Default)]
pub struct Suspension(BTreeSet<Holder>);

impl Suspension {
    /// Returns what the hosts are to be told, if anything: whether the run is suspended.
    pub fn set(&mut self, holder: Holder, holds: bool) -> Option<bool> {
        let has_changed = if holds { self.0.insert(holder) } else { self.0.remove(&holder) };
        // The hosts are told at the first hold and after the last. A scheduler that lets go has also
        // continued the modules that the user had stopped.
        let others = self.0.iter().filter(|&&it| it != holder && it != Holder::User).count();
        (holder == Holder::User || has_changed && others == 0).then_some(!self.0.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::Holder::{Host, User};
    use super::*;

    #[test]
    fn a_run_goes_on_when_the_last_holder_lets_go() {
        let mut suspension = Suspension::default();
        let steps = [
            (Host(1), false, None),
            (Host(1), true, Some(true)),
            (Host(2), true, None),
            (User, false, Some(true)),
            (Host(1), false, None),
            (Host(2), false, Some(false)),
            (User, true, Some(true)),
            (Host(2), true, Some(true)),
            (Host(2), false, Some(true)),
            (User, false, Some(false)),
        ];
        for (step, (holder, holds, told)) in steps.into_iter().enumerate() {
            assert_eq!(suspension.set(holder, holds), told, "step {step}");
        }
    }
}
