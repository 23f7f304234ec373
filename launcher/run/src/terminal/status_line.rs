//! The line of live progress.
//!
//! It is drawn on the row below the cursor, which stays where it was. So what the user types is
//! never overwritten, and erasing from the cursor down removes the line wherever Enter has left it.

use crate::Progress;

pub const ERASE: &str = "\x1b[J";

/// Down, scrolling if need be, and up again; save the cursor; down to the start of that row.
const ENTER: &str = "\x1bD\x1bM\x1b7\x1bD\r";
const RESTORE: &str = "\x1b8";

/// What to write to a terminal of this width.
pub fn draw(mut text: String, width: usize) -> String {
    // A line that wrapped could scroll the screen under the saved cursor.
    text.truncate(width.saturating_sub(1));
    format!("{ERASE}{ENTER}{text}{RESTORE}")
}

pub fn text(progress: &Progress) -> String {
    let Progress { elapsed, put, taken, messages, workers, busy } = *progress;
    let seconds = elapsed.as_secs();
    let mut text = format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    if put > 0 || messages == 0 {
        text += &format!("  tuples: {put} put, {taken} taken");
    }
    if messages > 0 {
        text += &format!("  messages: {messages}");
    }
    text + &format!("  workers: {busy} of {workers} busy")
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_line_gives_the_counts_and_fits_the_terminal() {
        let elapsed = Duration::from_secs(3725);
        let progress = Progress { elapsed, put: 90, taken: 80, messages: 0, workers: 4, busy: 3 };
        assert_eq!(text(&progress), "1:02:05  tuples: 90 put, 80 taken  workers: 3 of 4 busy");
        assert!(draw(text(&progress), 8).ends_with("\r1:02:05\x1b8"));
    }
}
