//! Appends on a disk that makes its writers wait.

use super::{App, paths};
use crate::routes::Route;
use crate::support::{has, run, skip};

const WORKERS: usize = 8;
const LINES: usize = 100_000;

/// XFS takes writes without a thread, and gives up in mid-write where its write-back lags.
const THROTTLED: &str = r#"
    rm -f image; truncate -s 320M image; mkfs.xfs -q image; mount -o loop image disk
    settings=/sys/class/bdi/$(mountpoint -d disk)
    trap 'echo 0 >$settings/strict_limit; echo 100 >$settings/max_ratio; umount disk' EXIT
    echo 1 >"$settings/strict_limit"; echo 1000000 >"$settings/max_bytes"
    "$@"; cp disk/data data"#;

#[test]
fn appended_lines_stay_whole_on_a_disk_that_lags() {
    let app = App::new("careless_files", "");
    std::fs::create_dir(app.0.path("disk")).unwrap();
    if !has("mkfs.xfs") {
        return;
    }
    if !run(app.unshared(THROTTLED).args(["touch", "disk/data"])).status.success() {
        return skip("a throttled XFS needs root, a loop device and Linux 6.2");
    }
    let worker = format!("w = careless_files (p1 = write_all p2 = data p3 = a p4 = {LINES})");
    let others = (1..WORKERS).map(|number| format!(", w{number} = careless_files"));
    app.wire(&format!("m: {worker}{} -> f: data = disk/data", String::from_iter(others)));
    // The ring would tear a line in about one run of three.
    for path in paths(&[Route::Shared, Route::Tcp]).chain([("", Route::Shared); 4]) {
        app.play_within(THROTTLED, path).succeeds();
        let mut counts = vec![0; LINES];
        for line in app.0.read("data").lines() {
            let number = line.strip_prefix("000000000 ").filter(|it| it.len() == 89);
            counts[number.and_then(|it| it.parse::<usize>().ok()).expect("a whole line")] += 1;
        }
        assert!(counts.iter().all(|&count| count == WORKERS));
    }
}
