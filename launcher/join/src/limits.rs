//! The limits on joining. `docs/limits.md` lists them for users.

use std::time::Duration;

/// The connections to a run's door that have yet to prove the key. Further ones wait to be accepted.
pub const STRANGERS: usize = 256;

/// The addresses in a join file. A host that has more lists its first.
pub const ADDRESSES: usize = 32;

/// How long a call waits for any of them to answer. A launcher may be suspended, or busy with others.
pub const CALLING_TIME: Duration = Duration::from_secs(20);
