//! Timeouts, sizes, counts and waits, as a replacement sees them.

use super::{prun, recoveries};
use crate::routes::Route;
use crate::support::{Sandbox, run};

#[test]
fn a_replacement_is_told_what_its_predecessor_was() {
    let (sandbox, mut routes) = (Sandbox::new(), Route::ALL.into_iter().cycle());
    sandbox.compile("recovery/choosy");
    let csl = "configuration: app; m: master = choosy (p1 = master)
        -> f: tasks (type = ts), results, notes -> m: worker = choosy (type = slave);";
    sandbox.write("app.csl", csl);
    let dies_in = |gap: &usize| {
        let (route, words) = (routes.next().unwrap(), format!("-n 1 GAP={gap}"));
        println!("{route:?} {words}");
        recoveries(&run(&mut prun(&sandbox, route, &words)).succeeds().prints("correct")) == 1
    };
    assert!((0..).take_while(dies_in).count() > 40);
}
