//! Timeouts, sizes, counts and waits, as a replacement sees them.

use super::survives_every_gap;
use crate::support::Sandbox;

#[test]
fn a_replacement_is_told_what_its_predecessor_was() {
    let sandbox = Sandbox::new();
    sandbox.compile("recovery/choosy");
    let csl = "configuration: app; m: master = choosy (p1 = master)
        -> f: tasks (type = ts), results, notes -> m: worker = choosy (type = slave);";
    sandbox.write("app.csl", csl);
    for words in ["-n 1 VICTIM=worker", "-n 1 VICTIM=worker --stateless"] {
        assert!(survives_every_gap(&sandbox, words, "correct\n") > 40);
    }
}
