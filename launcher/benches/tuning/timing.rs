//! Interleaved rounds, and their medians.

use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow};

/// Long enough for one run to start its workers before the next does.
const STAGGER: Duration = Duration::from_millis(50);

/// Measures all cases at once. They sleep, so they hardly disturb each other once started.
pub fn side_by_side<T: Sync, R: Send>(
    cases: &[T],
    measure: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let measure = &measure;
    thread::scope(|scope| {
        let start = |case| {
            thread::sleep(STAGGER);
            scope.spawn(move || measure(case))
        };
        let running: Vec<_> = cases.iter().map(start).collect();
        running.into_iter().map(|it| it.join().map_err(|_| anyhow!("a run panicked"))?).collect()
    })
}

/// One case's figures, from the least to the greatest.
#[derive(Clone, Default)]
pub struct Figures(Vec<f64>);

impl Figures {
    pub fn median(&self) -> f64 {
        self.0[self.0.len() / 2]
    }

    /// The median, and half the range against it.
    pub fn show(&self, decimals: usize) -> String {
        let half_range = (self.0[self.0.len() - 1] - self.0[0]) / 2.0 / self.median();
        format!("{:.decimals$} ±{:.0}%", self.median(), half_range * 100.0)
    }
}

/// Each case's figures, where a round gives one for every case.
pub fn rounds(count: usize, round: impl Fn() -> Result<Vec<f64>>) -> Result<Vec<Figures>> {
    let mut all = Vec::new();
    for _ in 0..count {
        let figures = round()?;
        all.resize(figures.len(), Figures::default());
        all.iter_mut().zip(figures).for_each(|(all, figure)| all.0.push(figure));
    }
    all.iter_mut().for_each(|figures| figures.0.sort_by(f64::total_cmp));
    Ok(all)
}
