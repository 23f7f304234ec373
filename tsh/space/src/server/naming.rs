//! Naming the spare spaces of a run that has no CSL file, as its programs open them.

use sng_wire::control::Report;

use super::State;
use super::admission::Refusal;
use super::clients::send_value;
use super::requests::Requests;
use crate::decoder::Frame;

/// A name must be one that the run's CSL file could hold.
fn word(name: &[u8]) -> Option<&str> {
    let is_allowed = |character: char| character.is_alphanumeric() || "+$%/._-".contains(character);
    str::from_utf8(name).ok().filter(|name| !name.is_empty() && name.chars().all(is_allowed))
}

impl State {
    fn number_of(&mut self, name: &[u8]) -> Result<usize, Refusal> {
        let name = word(name).ok_or_else(|| {
            let name = name.escape_ascii();
            format!("\"{name}\" cannot name a space; use letters, digits and + $ % / . _ -")
        })?;
        let number = self.named;
        if let Some(known) = self.objects[..number].iter().position(|object| object.name == name) {
            return Ok(known);
        }
        let spare = self.objects.get_mut(number).ok_or_else(|| {
            format!("{name:?} would be one more than the {number} spaces of a run with no CSL file; write one")
        })?;
        spare.name = name.into();
        self.named += 1;
        self.reports.push(Report::Named(name.into()));
        Ok(number)
    }
}

impl Requests<'_> {
    /// It is not journaled: asking again gives the same answer.
    pub(super) fn name_space(&mut self, frame: &Frame<'_>) -> Result<(), Refusal> {
        let number = (self.state.number_of(frame.name)? as u64).to_le_bytes();
        send_value(self.caller(&frame.header), b"", &number.to_vec().into(), self.peers);
        Ok(())
    }
}
