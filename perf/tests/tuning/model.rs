use sng_perf::Summary;
use sng_perf::model::{Fit, Forecast, Link, Model, Question, Sample, Unfit};

use crate::SHAPES;
use crate::farm::Farm;

const FREE: Link = Link { latency: 0.0, per_byte: 0.0 };

#[track_caller]
fn assert_near(found: f64, wanted: f64, share: f64) {
    assert!((found / wanted - 1.0).abs() <= share, "{found} is not near {wanted}");
}

fn sample(farm: &Farm, chunk: u64) -> Sample {
    let profile = farm.exact(chunk).1;
    Sample::new(&profile, &Summary::new(&profile)).unwrap()
}

fn fit(farm: &Farm, chunks: &[u64]) -> Fit {
    let samples: Vec<_> = chunks.iter().map(|&chunk| sample(farm, chunk)).collect();
    Fit::new(&samples.iter().collect::<Vec<_>>(), None).unwrap()
}

#[test]
fn costs_by_hand_add_up_as_on_paper() {
    let model = Model { serial: 10.0, ..Model::new(900, 90.0, FREE) };
    assert_near(model.amdahl(), 10.0, 1e-9);
    assert_near(model.time(9, 100), 20.0, 1e-9);
    // Nine tasks take eight workers two turns.
    assert_near(model.time(8, 100), 30.0, 1e-9);
    assert_eq!(model.useful_workers(Some(100)), Some(9));
    // 10 + 90 / P comes within 5% of 10.1 at 150.
    assert_near(model.useful_workers(None).unwrap() as f64, 150.0, 0.02);

    let rounds = Model { rounds: 3, sync: 1.0, disk: 2.0, ..model.clone() };
    assert_near(rounds.time(9, 100), 10.0 + 2.0 + 3.0 * 11.0, 1e-9);
    let chatty = Model { link: Link { latency: 0.05, ..FREE }, ..model.clone() };
    assert_near(chatty.time(9, 1), 30.0, 0.01);
    let link = Link { per_byte: 1e-6, ..FREE };
    assert_near(Model { link, bytes: 50e6, ..model.clone() }.time(900, 1), 60.1, 1e-6);
    assert_near(Model { link, shared_bytes: 1e6, ..model }.time(9, 100), 29.0, 1e-6);
}

#[test]
fn the_classic_chunk_counts_speeds_from_the_slowest() {
    let model = Model { speeds: vec![0.1, 0.2, 0.3], ..Model::new(600, 6.0, FREE) };
    assert_eq!([1, 3, 6].map(|workers| model.classic_chunk(workers)), [600, 100, 50]);
    assert_near(model.time(3, 100), 10.0, 1e-9);
}

#[test]
fn a_trillion_tasks_are_played_in_few_steps() {
    assert_near(Model::new(1 << 40, 64.0, FREE).time(64, 1), 1.0, 1e-6);
}

#[test]
fn two_runs_predict_other_workers_and_chunks() {
    for shape in SHAPES {
        let farm = Farm::new(shape, 1);
        let model = fit(&farm, &[5, 20]).model;
        assert_near(model.per_task, farm.per_task, 0.05);
        for (workers, chunk) in [(8, 1), (8, 70), (2, 10), (16, 2), (32, 35), (4, 1000)] {
            let speeds = farm.speeds.iter().copied().cycle().take(workers).collect();
            let measured = Farm { speeds, ..farm.clone() }.exact(chunk).0;
            assert_near(model.time(workers, chunk), measured, 0.15);
        }
    }
}

#[test]
fn a_master_that_falls_behind_is_no_serial_part() {
    let farm = Farm { per_result: 0.005, ..Farm::new("even", 0) };
    let model = fit(&farm, &[2, 4]).model;
    for chunk in [1, 10, 50] {
        assert_near(model.time(8, chunk), farm.exact(chunk).0, 0.1);
    }
}

#[test]
fn cheap_last_tasks_are_items_too() {
    let mut farm = Farm { per_task: 0.0, ..Farm::new("even", 0) };
    farm.costs[1200..].fill(1e-6);
    let fit = fit(&farm, &[20, 100]);
    assert_eq!((fit.knows_chunks, fit.model.items), (true, 2000));
}

#[test]
fn what_the_runs_cannot_show_is_said() {
    let farm = Farm::new("even", 0);
    let said = |fit: &Fit| Forecast::of_fit(fit, &Question::default()).to_string();
    assert!(said(&fit(&farm, &[20])).contains("A second profile"));

    let (mut fine, mut coarse) = (sample(&farm, 5), sample(&farm, 50));
    (fine.chunk, coarse.chunk) = (400, 40);
    let text = said(&Fit::new(&[&fine, &coarse], None).unwrap());
    assert!(text.contains("`factor` is not their size") && !text.contains("best chunk"), "{text}");

    let mut profile = farm.exact(20).1;
    profile.modules.truncate(1);
    assert!(matches!(Sample::new(&profile, &Summary::new(&profile)), Err(Unfit::NoFarm)));
}
