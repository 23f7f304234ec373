//! Every contest, in the order of the tables.

mod auto;
mod batch;
mod examples;
mod executor;
mod farms;
mod files;
mod growth;
mod joining;
mod languages;
mod latency;
mod lengths;
mod map;
mod memory;
mod network;
mod pipes;
mod recording;
mod recovery;
mod resuming;
mod schedules;
mod shapes;
mod sharing;
mod sizes;
mod start;
mod tuning;
mod tuples;
mod watching;

use crate::contest::Section;

pub fn all() -> Vec<Section> {
    let space = vec![
        tuples::pipelined(),
        tuples::large(),
        tuples::get_among_tuples(),
        tuples::get_among_waiters(),
    ];
    let memory =
        vec![memory::tuples(), files::growth(), pipes::large_growth(), pipes::small_growth()];
    let mut streams = vec![files::read(), files::copy_lines(), pipes::large(), pipes::small()];
    streams.extend(pipes::against_kernel());
    let mut farms_across = batch::across();
    farms_across.push(network::exact_calls());
    let sections = [
        ("Farms in shared memory", shapes::all()),
        ("Task size", sizes::all()),
        ("Empty tasks", farms::against_redis()),
        ("Peers that batch", vec![batch::on_loopback(), farms::hardest()]),
        ("Task length", vec![lengths::in_memory(), lengths::metg()]),
        ("Latency", vec![latency::call(), start::trivial_run()]),
        ("One space", space),
        ("Files and pipes", streams),
        ("Memory", memory),
        ("Recording", recording::all()),
        ("Watching", watching::all()),
        ("Recovery", recovery::all()),
        ("Resuming", resuming::all()),
        ("Other languages", languages::all()),
        ("Python's executor", executor::all()),
        ("A command for each item", map::all()),
        ("Examples", vec![examples::speed_up()]),
        ("Work sharing", vec![sharing::queens()]),
        ("Schedules", schedules::all()),
        ("Chunks that tune themselves", auto::all()),
        ("Tuning", tuning::all()),
        ("Farms across hosts", farms_across),
        ("Task size across hosts", sizes::across()),
        ("Across hosts", vec![network::link(), network::broadcast(), network::start()]),
        ("Joining", vec![joining::first_task(), joining::crowd()]),
        ("Workers for one space", vec![growth::feeding()]),
        ("Growth", vec![growth::workers(), growth::hosts(), growth::drivers(), growth::launcher()]),
    ];
    sections.map(|(title, contests)| Section { title, contests }).into()
}
