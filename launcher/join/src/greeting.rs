//! A launcher's first line: `sng-join RUN RELEASE PROTOCOL`. It proves nothing.
//!
//! The first two words keep their meaning in every release.

use sng_agent::protocol::VERSION;

use crate::invitation::Invitation;

/// More than any release says.
pub const BYTES: u64 = 256;

/// What the run of this invitation says first, if it is of this release.
pub fn line(invitation: &Invitation) -> String {
    format!("{}{} {VERSION}\n", opening(invitation), env!("CARGO_PKG_VERSION"))
}

/// What it begins with in any release.
pub fn opening(invitation: &Invitation) -> String {
    format!("sng-join {} ", hex::encode(invitation.run))
}
