use serde_json::Value;
use sng_perf::tune::{Attribute, Knob, Limits, Outcome, Search, Tuning};
use sng_record::Profile;

use crate::SHAPES;
use crate::farm::Farm;

const LIMITS: Limits = Limits { runs: 15, budget: 600.0, timeout: None };

fn factor(current: u64) -> Knob {
    Knob { attribute: Attribute::Factor, module: None, range: 1..=2000, current }
}

type Ran = (Outcome, Option<Profile>);

const HUNG: Ran = (Outcome::Overdue, None);

/// Also returns the time spent.
fn search(knobs: &[Knob], limits: Limits, mut run: impl FnMut(&[u64]) -> Ran) -> (Tuning, f64) {
    let (mut search, mut spent) = (Search::new(knobs.to_vec(), limits), 0.0);
    while let Some(order) = search.next(spent) {
        let ran = run(&order.setting);
        let (took, (outcome, profile)) = match ran.0 {
            Outcome::Done(time) if time <= order.limit => (time, ran),
            Outcome::Failed(_) => (0.1, ran),
            _ => (order.limit, HUNG),
        };
        spent += took;
        search.record(&order, &outcome, profile.as_ref());
    }
    (search.result("app", spent), spent)
}

fn done((time, profile): (f64, Profile)) -> Ran {
    (Outcome::Done(time), Some(profile))
}

fn timed(time: f64) -> Ran {
    (Outcome::Done(time), None)
}

fn sweep(farm: &Farm, chunks: impl Iterator<Item = u64>) -> f64 {
    chunks.map(|chunk| farm.exact(chunk).0).fold(f64::INFINITY, f64::min)
}

#[test]
fn fifteen_noisy_runs_come_within_five_percent_of_a_full_sweep() {
    let mut misses = Vec::new();
    for (shape, seed) in
        SHAPES.into_iter().flat_map(|shape| [2, 9, 27].into_iter().map(move |it| (shape, it)))
    {
        let mut random = fastrand::Rng::with_seed(seed);
        let per_task = [0.004, 0.02, 0.0005, 0.06][usize::try_from(seed % 4).unwrap()];
        let farm = Farm { noise: 0.03, per_task, ..Farm::new(shape, seed) };
        let current = [1, 2000, 20][random.usize(..3)];
        let (tuning, _) =
            search(&[factor(current)], LIMITS, |it| done(farm.run(it[0], &mut random)));
        assert!(tuning.json()["runs"].as_u64().unwrap() <= 15);
        let loss = farm.exact(tuning.best().unwrap()[0]).0 / sweep(&farm, 1..=2000);
        if loss > 1.05 {
            misses.push(format!("{shape}, seed {seed}: {loss}\n{tuning}"));
        }
    }
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

#[test]
fn a_factor_that_is_no_chunk_size_is_found_without_the_model() {
    let farm = Farm::new("skewed", 0);
    let chunk = |tasks: u64| 2000u64.div_ceil(tasks);
    let (tuning, _) = search(&[factor(1)], LIMITS, |it| done(farm.exact(chunk(it[0]))));
    assert!(
        farm.exact(chunk(tuning.best().unwrap()[0])).0 < sweep(&farm, (1..=2000).map(chunk)) * 1.05
    );
    assert!(!tuning.html().contains("the model"));
}

#[test]
fn crashes_and_hangs_are_bad_and_the_search_goes_on() {
    let farm = Farm { per_task: 0.05, ..Farm::new("even", 0) };
    let (tuning, spent) =
        search(&[factor(1000)], Limits { budget: 120.0, ..LIMITS }, |it| match it[0] {
            500.. => HUNG,
            100.. => (Outcome::Failed("<b>crashed</b>".into()), None),
            chunk => done(farm.exact(chunk)),
        });
    assert!(farm.exact(tuning.best().unwrap()[0]).0 < sweep(&farm, 1..100) * 1.05, "{tuning}");
    assert!(spent <= 120.0 && tuning.to_string().contains("factor 1000, did not complete"));
    assert!(tuning.html().contains("&lt;b&gt;crashed"));
}

#[test]
fn the_budget_holds_even_when_nothing_works() {
    for budget in [0.5, 3.0, 10.0] {
        let limits = Limits { budget, ..LIMITS };
        assert!(search(&[factor(1)], limits, |_| timed(1.0)).1 <= budget);
        let (tuning, spent) = search(&[factor(1)], limits, |_| HUNG);
        assert!(spent <= budget && tuning.json()["best"] == Value::Null);
        assert!(tuning.html().contains("No setting"));
    }
}

#[test]
fn noise_alone_is_seldom_called_a_gain() {
    let claims = (0..100).filter(|&seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        let (tuning, _) = search(&[factor(20)], LIMITS, |_| timed(1.0 + 0.2 * random.f64()));
        tuning.json()["gain_is_clear"] == true
    });
    let claims = claims.count();
    assert!(claims <= 10, "{claims}");
}

#[test]
fn a_faster_current_setting_outside_the_range_is_kept() {
    let knob = Knob { range: 100..=200, ..factor(5) };
    let (tuning, _) = search(&[knob], LIMITS, |it| timed(1.0 + it[0] as f64 / 100.0));
    assert_eq!(tuning.best().unwrap(), &[100]);
    assert!(tuning.to_string().contains("outside the range, is faster: keep it"));
}

#[test]
fn several_knobs_are_searched_together() {
    let threshold = Knob { attribute: Attribute::Threshold, range: 1..=500, ..factor(1) };
    let workers = Knob { attribute: Attribute::Workers, range: 1..=64, ..factor(2) };
    let bowl = |value: u64, best: f64| 0.1 * (value as f64 / best).ln().powi(2);
    let time = |it: &[u64]| 1.0 + bowl(it[0], 120.0) + bowl(it[1], 3.0) + bowl(it[2], 20.0);
    let limits = Limits { runs: 35, ..LIMITS };
    let (tuning, _) = search(&[factor(1), threshold, workers], limits, |it| timed(time(it)));
    assert!(time(tuning.best().unwrap()) < 1.05, "{tuning}");
}

#[test]
fn the_model_fits_the_chunk_to_the_workers() {
    let workers = Knob { attribute: Attribute::Workers, range: 2..=24, ..factor(4) };
    let farm = |workers: u64| Farm {
        speeds: vec![1.0; workers.try_into().unwrap()],
        per_task: 0.03,
        ..Farm::new("even", 0)
    };
    let limits = Limits { runs: 25, ..LIMITS };
    let (tuning, _) = search(&[factor(10), workers], limits, |it| done(farm(it[1]).exact(it[0])));
    assert_eq!(tuning.best().unwrap(), &[84, 24], "{tuning}");
}
