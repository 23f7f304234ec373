//! What the supervisor hears of a debug run.

use std::io;
use std::sync::Arc;

/// What a debug run learns of its modules.
#[derive(Debug)]
pub enum News {
    /// Their files are written, or else why not.
    Offered(io::Result<()>),
    /// A process has connected as this module.
    Joined { module: u32, pid: u32 },
    /// Every such process has ended.
    Left { module: u32 },
}

/// Passes news on, from any thread.
pub type Tell = Arc<dyn Fn(News) + Send + Sync>;
