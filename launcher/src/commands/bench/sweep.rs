//! The flags that say what to measure.

use std::time::Duration;

use sng_bench::{Driver, Object, Pace, Settings, limits};

use crate::commands::times;

#[derive(clap::Args)]
#[command(next_help_heading = "What to measure")]
pub struct Sweep {
    /// Payloads, as a list or a range that doubles: 64,4k,1MiB or 64..1M [default: 64,4k,64k,1M]
    #[arg(long, value_name = "LIST", value_parser = sizes, allow_hyphen_values = true)]
    sizes: Option<List>,
    /// How many calls a client sends before it waits [default: 1,16]
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    #[arg(value_parser = |text: &str| counts(text, limits::DEPTH))]
    depths: Option<List>,
    /// How many clients call at once, spread over the hosts [default: 1,8]
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    #[arg(value_parser = |text: &str| counts(text, limits::CLIENTS))]
    clients: Option<List>,
    /// What they call [default: all]
    #[arg(long, value_name = "LIST", value_delimiter = ',', ignore_case = true)]
    objects: Vec<Kind>,
    /// The daemons' I/O driver [default: io_uring where it is allowed]
    #[arg(long, ignore_case = true)]
    io: Option<Io>,
    /// Make calls at these fixed rates a second, or at a ramp of rates up to saturation, and time
    /// each from when it was due. The other lists then default to tcp,tuple, 64, 1 and 1
    #[arg(long, value_name = "LIST|ramp", value_parser = pace, allow_hyphen_values = true)]
    rate: Option<Pace>,
    /// How often each measurement is taken
    #[arg(long, value_name = "N", default_value_t = 5)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(limits::REPEATS)))]
    repeats: u32,
    /// How long it runs each time [default: 60ms; 1s at fixed rates; 200ms in a ramp]
    #[arg(long, value_name = "TIME", value_parser = duration, allow_hyphen_values = true)]
    duration: Option<Duration>,
}

/// Ascending, with no number twice.
#[derive(Clone, Debug, Default, PartialEq)]
struct List(Vec<u64>);

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Kind {
    Tcp,
    #[value(alias = "tuples")]
    Tuple,
    #[value(alias = "pipes")]
    Pipe,
    #[value(alias = "files")]
    File,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Io {
    #[value(alias = "io_uring")]
    Uring,
    Epoll,
    Both,
}

impl Sweep {
    pub fn settings(self) -> Settings {
        let values = |list: Option<List>| {
            list.unwrap_or_default().0.into_iter().flat_map(usize::try_from).collect()
        };
        let objects = [Kind::Tcp, Kind::Tuple, Kind::Pipe, Kind::File].into_iter();
        let objects = objects.zip([Object::Tcp, Object::Tuple, Object::Pipe, Object::File]);
        Settings {
            objects: objects.filter(|it| self.objects.contains(&it.0)).map(|it| it.1).collect(),
            sizes: values(self.sizes),
            depths: values(self.depths),
            clients: values(self.clients),
            drivers: match self.io {
                None => Vec::new(),
                Some(Io::Uring) => vec![Driver::Uring],
                Some(Io::Epoll) => vec![Driver::Epoll],
                // Where io_uring is refused, something has been measured by then.
                Some(Io::Both) => vec![Driver::Epoll, Driver::Uring],
            },
            pace: self.rate.unwrap_or_default(),
            repeats: self.repeats,
            duration: self.duration,
        }
    }
}

/// Reads numbers from 1 to `most`, and ranges `LOW..HIGH` that double, between commas.
fn list(text: &str, most: u64, number: fn(&str) -> Option<u64>) -> Option<List> {
    let number = |text: &str| number(text.trim()).filter(|it| (1..=most).contains(it));
    let mut values = Vec::new();
    for item in text.split(',') {
        let (low, high) = item.split_once("..").unwrap_or((item, item));
        let (low, high) = number(low).zip(number(high)).filter(|(low, high)| low <= high)?;
        let doublings = std::iter::successors(Some(low), |it| Some(it * 2));
        values.extend(doublings.take_while(|&it| it < high).chain([high]));
    }
    values.sort_unstable();
    values.dedup();
    Some(List(values))
}

fn sizes(text: &str) -> Result<List, String> {
    list(text, limits::PAYLOAD_BYTES, |text| sng_run::parse_size(text).ok()).ok_or(format!(
        "expected sizes from 1 byte to {} MiB, as a list such as 64,4k,1MiB or a range such as 64..1M",
        limits::PAYLOAD_BYTES >> 20
    ))
}

fn counts(text: &str, most: u64) -> Result<List, String> {
    list(text, most, |text| text.parse().ok()).ok_or(format!(
        "expected numbers from 1 to {most}, as a list such as 1,16 or a range such as 1..64"
    ))
}

fn pace(text: &str) -> Result<Pace, String> {
    if text.eq_ignore_ascii_case("ramp") {
        return Ok(Pace::Ramp);
    }
    let rate = |text: &str| match text.strip_suffix(['k', 'K']) {
        Some(thousands) => thousands.parse::<u64>().ok()?.checked_mul(1000),
        None => text.parse().ok(),
    };
    list(text, limits::RATE, rate).map(|it| Pace::Fixed(it.0)).ok_or(format!(
        "expected `ramp`, or calls a second from 1 to {}, as a list such as 500,20k or a range \
         such as 1k..64k",
        limits::RATE
    ))
}

fn duration(text: &str) -> Result<Duration, String> {
    let duration = times::seconds(text).ok().map(Duration::from_secs_f64);
    let duration = duration.filter(|it| limits::DURATION.contains(it));
    duration.ok_or("expected a time from 1ms to 24h, such as 200ms or 5s".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_are_read_as_people_type_them() {
        assert_eq!(sizes("1MiB, 4k,64,4 KB"), Ok(List(vec![64, 4096, 1 << 20])));
        assert_eq!(sizes("1k..5k,1.5k"), Ok(List(vec![1024, 1536, 2048, 4096, 5120])));
        assert_eq!(pace("2k..8K,5"), Ok(Pace::Fixed(vec![5, 2000, 4000, 8000])));
        assert_eq!(
            ["0.25", "250ms"].map(duration),
            [(); 2].map(|()| Ok(Duration::from_millis(250)))
        );
    }
}
