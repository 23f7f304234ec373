//! Numbers as people read them.

/// Three significant digits, with no zeros at the end of a fraction.
pub fn number(value: f64) -> String {
    let decimals = [99.95, 9.995, 0.9995, 0.1].iter().take_while(|&&it| value.abs() < it).count();
    let text = format!("{value:.decimals$}");
    if decimals == 0 { text } else { text.trim_end_matches('0').trim_end_matches('.').into() }
}

/// A time given in seconds, such as `1.25 ms`.
pub fn time(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "us"), (1e-9, "ns")];
    match units.iter().find(|(unit, _)| seconds.abs() >= unit * 0.9995) {
        Some((unit, name)) => format!("{} {name}", number(seconds / unit)),
        None => "0".into(),
    }
}

/// A long time given in seconds, such as `1:02:03`.
pub fn clock(seconds: f64) -> String {
    let seconds = std::time::Duration::try_from_secs_f64(seconds).unwrap_or_default().as_secs();
    format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

/// A moment in this machine's time zone, such as `Mar 07 14:30`.
pub fn local_time(since_1970: u64) -> String {
    let time = jiff::Timestamp::from_second(since_1970.cast_signed()).unwrap_or_default();
    time.to_zoned(jiff::tz::TimeZone::system()).strftime("%b %d %H:%M").to_string()
}

/// A size, such as `4 KiB`.
pub fn bytes(bytes: f64) -> String {
    let (mut value, mut unit) = (bytes, "B");
    for next in ["KiB", "MiB", "GiB", "TiB"] {
        if value >= 1024.0 {
            (value, unit) = (value / 1024.0, next);
        }
    }
    format!("{} {unit}", number(value))
}

/// A whole number, such as `12,345`.
pub fn count(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", self::count(count / 1000), count % 1000),
    }
}

/// A number of things, such as `1 task` or `2 tasks`.
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// A fraction of 1, such as `37%`.
pub fn percent(fraction: f64) -> String {
    format!("{:.0}%", fraction * 100.0)
}

/// Nanoseconds as seconds.
pub fn seconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1e9
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_three_digits_and_take_the_nearest_unit() {
        assert_eq!(
            [0.0, 0.05, 1.5, 100.0, 1234.4].map(number),
            ["0", "0.05", "1.5", "100", "1234"]
        );
        assert_eq!([0.0, 12.34e-6, 0.99999, 90.0].map(time), ["0", "12.3 us", "1 s", "90 s"]);
        assert_eq!([64.0, 4096.0, 1.5e6].map(bytes), ["64 B", "4 KiB", "1.43 MiB"]);
        assert_eq!([999, 10_002_003].map(count), ["999", "10,002,003"]);
    }
}
