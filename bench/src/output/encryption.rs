//! What encryption costs on a link, in a sentence.

use super::tables::way;
use crate::results::{Driver, Encryption, Results, Verdict};
use crate::statistics::FEWEST_REPEATS;
use crate::units::{bandwidth, size, time};

/// From this size on, a call's time says more as a bandwidth.
const LARGE_BYTES: usize = 64 << 10;

/// Of two drivers, it speaks of the one that runs use.
pub(super) fn sentence(results: &Results) -> Option<String> {
    let costs = &results.encryption;
    let link = &costs.iter().find(|it| it.case.io == Driver::Uring).or(costs.first())?.case;
    let mut costs: Vec<_> = costs.iter().filter(|it| it.case.io == link.io).collect();
    // Each size is left with its slower direction, as a link's bandwidth is.
    let length = |it: &Encryption| it.plain_us + it.encrypted_us;
    costs.sort_by(|a, b| bytes(a).cmp(&bytes(b)).then(length(b).total_cmp(&length(a))));
    costs.dedup_by_key(|it| bytes(it));
    if costs.iter().any(|it| it.verdict == Verdict::TooFewRepeats) {
        return Some(format!("It takes {FEWEST_REPEATS} repeats to tell what encryption costs."));
    }
    let slowed = costs.iter().filter(|it| it.verdict == Verdict::Worse);
    let (effects, advice) = match Vec::from_iter(slowed)[..] {
        [] => {
            let sizes = Vec::from_iter(costs.iter().map(|it| size(bytes(it)))).join(" or ");
            let effect = format!("costs no more than the noise for tuples of {sizes}");
            (vec![effect], "nothing here calls for --no-encrypt")
        }
        ref slowed => {
            let advice = match slowed.iter().all(|it| bytes(it) >= LARGE_BYTES) {
                true => "--no-encrypt would help with large tuples, on a network that you trust",
                false => "--no-encrypt would help, on a network that you trust",
            };
            (costs.iter().map(|it| effect(it)).collect(), advice)
        }
    };
    let way = way(results, link.host.as_deref()?, link.transport);
    Some(format!("Encryption {way} {}, so {advice}.", effects.join(" and ")))
}

fn bytes(cost: &Encryption) -> usize {
    cost.case.traffic.bytes
}

fn effect(cost: &Encryption) -> String {
    let size = size(bytes(cost));
    if cost.verdict != Verdict::Worse {
        format!("costs a call of {size} no more than the noise")
    } else if bytes(cost) < LARGE_BYTES {
        format!("adds {} to a call of {size}", time(cost.encrypted_us - cost.plain_us))
    } else {
        let [plain, encrypted] =
            [cost.plain_us, cost.encrypted_us].map(|it| bandwidth(bytes(cost) as f64 / it));
        format!("slows tuples of {size} from {plain} to {encrypted}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::encryption::costs;
    use crate::samples::{link, results};

    /// Without encryption, a tuple call takes 100 us and the link carries 1,000 MB/s.
    fn said(added_us: f64, mb_per_s: f64, noise: &[f64]) -> String {
        let sweep = link("a", 90.0 + added_us, mb_per_s, noise);
        let encryption = costs(&sweep, &link("a", 90.0, 1000.0, noise)[4..]);
        sentence(&Results { encryption, ..results(sweep) }).unwrap()
    }

    #[test]
    fn a_cost_is_given_as_time_for_a_small_call_and_as_bandwidth_for_a_large_one() {
        assert_eq!(
            said(50.0, 500.0, &[1.0; 3]),
            "Encryption from a to home adds 49.9 us to a call of 64 B and slows tuples of 1 MiB from \
             911 MB/s to 465 MB/s, so --no-encrypt would help, on a network that you trust."
        );
        let large = said(0.0, 500.0, &[1.0; 3]);
        assert!(large.contains("costs a call of 64 B no more than the noise and slows"), "{large}");
        assert!(large.contains("--no-encrypt would help with large tuples"), "{large}");
    }

    #[test]
    fn noise_a_gain_and_too_few_repeats_are_no_reason_to_stop_encrypting() {
        let nothing = "Encryption from a to home costs no more than the noise for tuples of 64 B \
                       or 1 MiB, so nothing here calls for --no-encrypt.";
        assert_eq!(said(30.0, 800.0, &[0.6, 1.0, 1.5]), nothing);
        assert_eq!(said(-50.0, 2000.0, &[1.0; 3]), nothing);
        assert!(said(50.0, 500.0, &[1.0; 2]).starts_with("It takes 3 repeats"));
    }
}
