//! Relays between real hosts.

use super::lab::Lab;
use crate::library::app::csl;
use crate::running::fixture::{SUM, farm};

#[test]
fn a_broadcast_value_crosses_the_link_once_for_each_host() {
    /// The program's four values of 1 MiB, each of which three workers on a host read twice.
    const VALUES: u64 = 4 << 20;
    let bench = farm();
    bench.compile("library/ordering");
    let Some(lab) = Lab::up(2, &[], bench) else { return };
    lab.run("sng prun app --batch --per-host 3").succeeds().prints(SUM);

    lab.write("console", "app.csl", csl("ordering", "broadcast", "read_each_value_twice"));
    let received = || -> Vec<u64> {
        let bytes = |host: String| lab.root(&host, "awk '/eth0:/ { print $2 }' /proc/net/dev");
        lab.nodes().map(|host| bytes(host).trim().parse().unwrap()).collect()
    };
    let run = |flags| {
        lab.run(&format!("sng prun app --per-host 3 {flags}")).succeeds().prints("broadcast passed")
    };
    // The first run also sends the program.
    run("");
    for flags in ["", "--batch"] {
        let before = received();
        run(flags);
        for (after, before) in received().into_iter().zip(before) {
            assert!((VALUES..VALUES * 3 / 2).contains(&(after - before)), "{}", after - before);
        }
    }
}
