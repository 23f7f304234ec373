//! A tuple's name.

use std::rc::Rc;

/// Stands before and after a name. No name holds it, so "starts with" and "ends with" become
/// "contains".
pub(super) const EDGE: u8 = 0;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Name(Rc<[u8]>);

impl Name {
    pub(super) fn new(name: &[u8]) -> Self {
        Self([&[EDGE], name, &[EDGE]].concat().into())
    }

    pub(super) fn bare(&self) -> &[u8] {
        &self.0[1..self.0.len() - 1]
    }

    pub(super) fn edged(&self) -> &[u8] {
        &self.0
    }
}
