//! What the three forms say alike.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::sync::Arc;

use sng_plan::{PlacedKind, Plan, Process};

/// The processes of each module, in the application's order.
pub fn modules(plan: &Plan) -> impl Iterator<Item = &[Process]> {
    plan.processes.chunk_by(|one, next| Arc::ptr_eq(&one.module, &next.module))
}

pub fn kind_name(kind: &PlacedKind) -> &'static str {
    match kind {
        PlacedKind::Space => "space",
        PlacedKind::Pipe { .. } => "pipe",
        PlacedKind::File { .. } => "file",
    }
}

/// An absolute name stands as given.
pub fn joined(directory: Option<&OsStr>, name: &OsStr) -> OsString {
    Path::new(directory.unwrap_or_default()).join(name).into()
}

pub fn file_path(kind: &PlacedKind) -> Option<OsString> {
    match kind {
        PlacedKind::File { physical, directory, .. } => {
            Some(joined(directory.as_deref(), physical))
        }
        _ => None,
    }
}
