//! Times on the command line.

/// Over three centuries, and still a `Duration`.
const LONGEST_SECONDS: f64 = 1e10;

pub fn seconds(text: &str) -> Result<f64, String> {
    let text = text.trim();
    let spelled = || text.parse().ok().map(|it: jiff::SignedDuration| it.as_secs_f64());
    let seconds = text.parse().ok().or_else(spelled);
    let seconds = seconds.filter(|it| (0.0..=LONGEST_SECONDS).contains(it)).map(f64::abs);
    seconds.ok_or("expected seconds, or a time such as 50us, 1.5ms, 90s, 10m or 2h".into())
}

pub fn positive_seconds(text: &str) -> Result<f64, String> {
    Some(seconds(text)?).filter(|it| *it >= 1e-9).ok_or("expected a time above zero".into())
}
