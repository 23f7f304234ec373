//! Every byte gets through a chain of pipes once, whichever of its modules dies.

use super::{printed, prun, recoveries, survives_every_gap};
use crate::routes::Route;
use crate::support::{Sandbox, run};

fn pipeline() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.compile("recovery/pipeline");
    sandbox.write(
        "app.csl",
        "configuration: app; m: writer = pipeline (p1 = writer) -> f: lower (type = pipe)
         -> m: middle = pipeline (p1 = middle) -> f: upper (type = pipe)
         -> m: reader = pipeline (p1 = reader);",
    );
    sandbox
}

fn messages(count: usize) -> String {
    (0..count).map(|number| format!("MESSAGE {number}\n")).collect()
}

#[test]
fn each_module_of_a_pipeline_may_die_in_any_gap() {
    let sandbox = pipeline();
    for (victim, gaps) in [("writer", 4), ("middle", 12), ("reader", 15)] {
        let words = format!("COUNT=2 VICTIM={victim}");
        assert_eq!(survives_every_gap(&sandbox, &words, &messages(2)), gaps, "{victim}");
    }
}

#[test]
fn all_of_them_may_die_at_any_instant() {
    let (sandbox, mut deaths) = (pipeline(), 0);
    for route in Route::ALL {
        for mode in ["", "--stateless"] {
            let words = format!("--max-crashes 99 COUNT=100 FUSE=100 {mode}");
            let finished = run(&mut prun(&sandbox, route, &words)).succeeds();
            assert!(printed(&finished) == messages(100), "{route:?} {mode}: {finished:?}");
            deaths += recoveries(&finished);
        }
    }
    assert!(deaths > 8, "{deaths}");
}
