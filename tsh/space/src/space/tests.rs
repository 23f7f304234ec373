use super::*;
use crate::limits::INDEXED_PATTERNS;
use crate::link::Payload;
use crate::pattern::tests::{naive, word};

type Pair = (Vec<u8>, Vec<u8>);

fn tuple(name: impl AsRef<[u8]>, value: &[u8]) -> Tuple {
    Tuple::new(name.as_ref(), Payload::Borrowed(value), 0)
}

fn pair(tuple: &Tuple) -> Pair {
    (tuple.name().to_vec(), tuple.value().to_vec())
}

fn store(space: &mut Space, name: impl AsRef<[u8]>) {
    space.put(tuple(name, b""), |_, _| panic!("nobody waits"));
}

/// The rules of a space, on two plain lists.
#[derive(Default)]
struct Model {
    tuples: Vec<Pair>,
    waiters: Vec<(Vec<u8>, Asker)>,
    delivered: Vec<(Asker, Pair)>,
}

impl Model {
    fn offer(&mut self, pair: &Pair) -> bool {
        while let Some(at) = self.waiters.iter().position(|(pattern, _)| naive(pattern, &pair.0)) {
            let (_, asker) = self.waiters.remove(at);
            self.delivered.push((asker, pair.clone()));
            if asker.takes {
                return true;
            }
        }
        false
    }

    fn put(&mut self, pair: Pair) -> bool {
        if let Some(old) = self.tuples.iter_mut().find(|old| old.0 == pair.0) {
            *old = pair;
            return true;
        }
        if !self.offer(&pair) {
            self.tuples.push(pair);
        }
        false
    }

    fn restore(&mut self, pair: Pair) {
        if self.tuples.iter().all(|old| old.0 != pair.0) && !self.offer(&pair) {
            self.tuples.insert(0, pair);
        }
    }

    fn fetch(&mut self, pattern: &[u8], take: bool) -> Option<Pair> {
        let at = self.tuples.iter().position(|(name, _)| naive(pattern, name))?;
        Some(if take { self.tuples.remove(at) } else { self.tuples[at].clone() })
    }
}

#[test]
fn behaves_like_a_plain_list() {
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut space, mut model) = (Space::default(), Model::default());
        // Some seeds keep the space full, and others keep it starved.
        let puts = random.u32(25..70);
        for tag in 0..1500 {
            let mut delivered = Vec::new();
            let deliver = |asker, tuple: Tuple| delivered.push((asker, pair(&tuple)));
            let new = tuple(word(&mut random, b"abc*", 4), &word(&mut random, b"xyz", 120));
            let peer = Peer::numbered(random.usize(..5));
            match random.u32(..100) {
                0 if random.u8(..4) == 0 => {
                    space.clear();
                    model.tuples.clear();
                }
                0..3 => {
                    space.cancel(peer);
                    model.waiters.retain(|(_, asker)| asker.peer != peer);
                }
                3..8 => {
                    model.restore(pair(&new));
                    space.restore(vec![new], deliver);
                }
                roll if roll < puts => {
                    assert_eq!(model.put(pair(&new)), space.put(new, deliver), "seed {seed}")
                }
                _ => {
                    let (pattern, takes) = (word(&mut random, b"abc**?", 4), random.u8(..3) > 0);
                    let found = space.fetch(&pattern, |_| takes);
                    assert_eq!(
                        found.as_ref().map(pair),
                        model.fetch(&pattern, takes),
                        "seed {seed}"
                    );
                    if found.is_none() && random.bool() {
                        let asker = Asker {
                            peer,
                            tag,
                            takes,
                            limit: usize::MAX,
                            form: Form::Cut,
                            refers: false,
                            maps: false,
                        };
                        space.wait(&pattern, asker);
                        model.waiters.push((pattern, asker));
                    }
                }
            }
            assert_eq!(delivered, std::mem::take(&mut model.delivered), "seed {seed}");
            assert_eq!(space.len(), model.tuples.len(), "seed {seed}");
        }
        assert_eq!(space.store.iter().map(|(_, it)| pair(it)).collect::<Vec<_>>(), model.tuples);
        assert_eq!(space.value_bytes(), model.tuples.iter().map(|it| it.1.len()).sum::<usize>());
        assert_eq!(space.waiters().count(), model.waiters.len());
    }
}

#[test]
fn a_pattern_scans_once() {
    let mut space = Space::default();
    (0..1000).for_each(|n| store(&mut space, format!("other{n}")));
    assert!(space.fetch(b"job*", |_| true).is_none());
    for n in 0..100 {
        store(&mut space, format!("more{n}"));
        store(&mut space, format!("job{n}"));
        assert_eq!(space.fetch(b"job*", |_| true).unwrap().name(), format!("job{n}").as_bytes());
    }
    assert_eq!(space.indexes.scanned, 1000);
}

#[test]
fn results_collected_in_order_by_one_off_patterns_cost_no_scan() {
    let mut space = Space::default();
    (0..1000).for_each(|n| store(&mut space, format!("r{n}_host")));
    (0..1000).for_each(|n| assert!(space.fetch(format!("r{n}_*").as_bytes(), |_| true).is_some()));
    assert_eq!(space.indexes.scanned, 0);
}

#[test]
fn an_index_stays_in_proportion_to_the_space() {
    let mut space = Space::default();
    assert!(space.fetch(b"t*", |_| true).is_none());
    for n in 0..300_000 {
        store(&mut space, format!("t{n}"));
        space.fetch(b"*", |_| true).unwrap();
    }
    assert!(space.indexes.size().1 <= 140_000, "an idle index collected dead entries");

    (0..300_000).for_each(|n| store(&mut space, format!("t{n}")));
    (0..300_000).for_each(|_| assert!(space.fetch(b"t*", |_| true).is_some()));
    assert!(space.indexes.size().1 <= 140_000, "an emptied space kept its index's memory");
    assert_eq!(space.cost(), 0);
}

#[test]
fn forgotten_patterns_still_find_their_tuples() {
    let mut space = Space::default();
    for n in 0..2 * INDEXED_PATTERNS {
        assert!(space.fetch(format!("p{n}_*").as_bytes(), |_| true).is_none());
    }
    assert!(space.indexes.size().0 <= INDEXED_PATTERNS);
    (0..20).for_each(|n| store(&mut space, format!("other{n}")));
    store(&mut space, "p0_x");
    assert_eq!(space.fetch(b"p0_*", |_| true).unwrap().name(), b"p0_x");
}
