//! What bounds an agent's memory and waits.

use std::time::Duration;

/// Bytes in one frame, or in one line from a daemon. A longer one ends the connection.
pub(crate) const FRAME_BYTES: usize = 64 << 20;

/// Bytes that may precede the greeting, such as a login script's chatter.
pub const BANNER_BYTES: usize = 64 << 10;

/// Output that an agent may have sent and the launcher not yet shown. Past it, modules wait.
pub const OUTPUT_WINDOW: usize = 256 << 10;

/// Bytes in a line of output that is sure to arrive whole. A longer one is passed on in pieces.
pub(crate) const LINE_BYTES: usize = 1 << 20;

/// Bytes in all of a host's unfinished lines. Past it, they too are passed on in pieces.
pub(crate) const UNFINISHED_BYTES: usize = 64 << 20;

/// Bytes in one read from a pipe or a socket.
pub const READ_BYTES: usize = 64 << 10;

/// Pieces of a staged file that wait to be written. Past it, the agent reads no further.
pub(crate) const WAITING_PIECES: usize = 64;

/// Modules started between two looks at the launcher's orders.
pub(crate) const STARTS_PER_TURN: usize = 16;

/// Descriptors that an agent or a daemon needs besides those for modules.
pub const SPARE_DESCRIPTORS: u64 = 32;

/// How long an unfinished line must rest to count as a prompt.
pub(crate) const PROMPT_TIME: Duration = Duration::from_millis(30);

/// How long a daemon may take to complete its writes and exit. Then it is killed.
pub(crate) const FINISH_TIME: Duration = Duration::from_secs(60);

/// Between two looks at the process group of a module that has ended.
pub(crate) const GROUP_POLL_TIME: Duration = Duration::from_millis(50);

/// Before another look at a thread that was caught running, and may only have been polling.
pub(crate) const LOOK_AGAIN_TIME: Duration = Duration::from_millis(2);

/// Such looks in one inspection, which holds up the agent. Past it, the host counts as moving.
pub(crate) const LOOKS_AT_A_HOST: u32 = 50;

/// Such looks at each process that a module has left behind. Past it, the process counts as busy.
pub(crate) const LOOKS_AT_A_LEFTOVER: u32 = 3;

/// Characters of a command line that a message quotes.
pub(crate) const COMMAND_CHARACTERS: usize = 200;

/// How long a scheduler's signal may take to reach all of a job. The launcher waits so long before it
/// passes one on.
pub const SPREAD_TIME: Duration = Duration::from_millis(500);

/// For so long, news of a signal from elsewhere is taken for news of the same one.
pub const ECHO_TIME: Duration = Duration::from_secs(5);

/// Bytes of a script that are searched for its traps.
pub(crate) const SCRIPT_BYTES: u64 = 64 << 10;

/// Beats in a row that the other side may miss. Then its host counts as lost.
pub const BEATS_MISSED: u32 = 4;

/// How long one address of a daemon may take to connect, and again to answer.
pub const PROBE_TIME: Duration = Duration::from_secs(8);

/// How long an address is tried alone, before the next likeliest is tried too.
pub(crate) const HEAD_START: Duration = Duration::from_millis(200);

const _: () = assert!(LINE_BYTES + READ_BYTES < FRAME_BYTES);

/// How long a host's speed is measured.
pub(crate) const SPEED_TIME: Duration = Duration::from_millis(50);

/// From which a new key's port is drawn. Linux gives out none of them by itself.
pub(crate) const STANDING_PORTS: std::ops::Range<u16> = 20_000..32_000;

/// Bytes in a key's file.
pub(crate) const KEY_FILE_BYTES: u64 = 4096;

/// Bytes in a standing agent's first line.
pub(crate) const GREETING_BYTES: u64 = 1024;

/// Addresses that one host's key is made for. At further ones, runs do not use its agent.
pub(crate) const HOST_ADDRESSES: usize = 16;

// An IPv6 address and its comma take up to 40 bytes, and the rest of the line under 128.
const _: () = assert!(HOST_ADDRESSES as u64 * 40 + 128 < GREETING_BYTES);

/// How long a standing agent and its client wait for each other's greeting, and again for the
/// proof of the key.
pub(crate) const GREETING_TIME: Duration = Duration::from_secs(10);

/// Connections to a standing agent that have yet to prove the key. Further ones are closed.
pub(crate) const STRANGERS: usize = 256;
