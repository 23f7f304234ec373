use fastrand::Rng;

use super::*;
use crate::classic::matching::TRIALS;

fn empty(rule: Rule) -> Store {
    Store::new(rule, Budget::new(usize::MAX))
}

fn put(store: &mut Store, name: &str, priority: u16, value: usize) -> Vec<Waiter> {
    let (name, value) = (Name::new(name.as_bytes()), value.to_string().into());
    let _charge = store.budget.charge(1).unwrap();
    let placed = store.place(Tuple { name, priority, value, _charge });
    store.offer(placed)
}

fn value(placed: &Placed) -> usize {
    str::from_utf8(&placed.tuple.value).unwrap().parse().unwrap()
}

fn address(number: usize) -> SocketAddr {
    ([127, 0, 0, 1], number.try_into().unwrap()).into()
}

/// The same rules, by scanning two lists.
#[derive(Default)]
struct Model {
    tuples: Vec<(Name, u16, usize)>,
    waiters: Vec<(Pattern, Waiter)>,
}

impl Model {
    fn put(&mut self, name: Name, priority: u16, value: usize) -> Vec<Waiter> {
        let mut is_taken = false;
        let wakes = |(pattern, waiter): &mut (Pattern, Waiter)| {
            let wakes = !is_taken && pattern.matches(&name);
            is_taken |= wakes && waiter.takes;
            wakes
        };
        let woken = self.waiters.extract_if(.., wakes).map(|(_, waiter)| waiter).collect();
        match self.tuples.iter_mut().find(|tuple| tuple.0 == name) {
            Some(tuple) => *tuple = (name, priority, value),
            None if is_taken => {}
            None => self.tuples.push((name, priority, value)),
        }
        woken
    }

    fn fetch(&mut self, pattern: &Pattern, takes: bool) -> Option<usize> {
        let matching = (0..self.tuples.len()).filter(|&at| pattern.matches(&self.tuples[at].0));
        let best = matching.min_by_key(|&at| Reverse(self.tuples[at].1))?;
        Some(if takes { self.tuples.remove(best).2 } else { self.tuples[best].2 })
    }
}

#[test]
fn agrees_with_a_scanning_model() {
    for (rule, specials) in [(Rule::Wildcard, ["*", "*", "?"]), (Rule::Regex, ["^", "$", ".*"])] {
        let (mut store, mut model, mut random) = (empty(rule), Model::default(), Rng::with_seed(3));
        let parts = [&["a", "b", "c", "a_rather_long_part"][..], &specials].concat();
        let (mut hits, mut woken) = (0, 0);
        for step in 1..10_000 {
            let is_put = random.bool();
            let parts = if is_put { &parts[..4] } else { &parts };
            let text: String =
                (0..random.usize(..4)).map(|_| *random.choice(parts).unwrap()).collect();
            if is_put {
                let priority = random.u16(..3);
                let expected = model.put(Name::new(text.as_bytes()), priority, step);
                assert_eq!(put(&mut store, &text, priority, step), expected, "step {step}");
                woken += expected.len();
                continue;
            }
            let waiter = Waiter { address: address(step), takes: random.bool() };
            let call_back = random.bool().then_some(waiter.address);
            let pattern = Pattern::new(rule, text.as_bytes()).unwrap();
            let found = store.fetch(text.as_bytes(), waiter.takes, call_back).ok();
            let expected = model.fetch(&pattern, waiter.takes);
            assert_eq!(found.as_ref().map(value), expected, "step {step}");
            hits += usize::from(found.is_some());
            if found.is_none() && call_back.is_some() {
                model.waiters.push((pattern, waiter));
            }
        }
        assert!(hits > 1000 && woken > 100, "{hits} hits, {woken} woken");
    }
}

#[test]
fn a_returning_tuple_regains_its_place_but_never_replaces_a_newer_value() {
    let mut store = empty(Rule::Wildcard);
    put(&mut store, "a", 0, 1);
    put(&mut store, "b", 0, 2);
    let first = store.fetch(b"a", true, None).unwrap();
    put(&mut store, "a", 0, 3);
    let second = store.fetch(b"a", true, None).unwrap();
    for order in [[&first, &second], [&second, &first]] {
        order.into_iter().for_each(|placed| drop(store.offer(placed.clone())));
        assert_eq!(value(&store.fetch(b"*", true, None).unwrap()), 3);
    }
}

/// `#` is the tuple's number. Half of the requests come before the puts, and half after.
#[test]
fn the_work_for_a_tuple_does_not_grow_with_the_job() {
    const TUPLES: usize = 3000;
    for (rule, pattern) in [
        (Rule::Wildcard, "C_row_#"),
        (Rule::Wildcard, "C*"),
        (Rule::Wildcard, "C_*_#"),
        (Rule::Regex, "C_row_#"),
        (Rule::Regex, "^C_row_#$"),
        (Rule::Regex, "C"),
        (Rule::Regex, "^[BC]"),
    ] {
        let mut store = empty(rule);
        let fetch = |store: &mut Store, number: usize| {
            let text = pattern.replace('#', &number.to_string());
            store.fetch(text.as_bytes(), true, Some(address(1))).is_ok()
        };
        TRIALS.set(0);
        (0..TUPLES).for_each(|at| drop(put(&mut store, &format!("A_row_{at}"), 9, at)));
        assert!((0..TUPLES / 2).all(|at| !fetch(&mut store, at)));
        let woken = (0..TUPLES).map(|at| put(&mut store, &format!("C_row_{at}"), 0, at).len());
        assert_eq!(woken.sum::<usize>(), TUPLES / 2);
        assert!((TUPLES / 2..TUPLES).all(|at| fetch(&mut store, at)));
        assert!(TRIALS.get() < 20 * TUPLES, "{pattern} tried {} names", TRIALS.get());
    }
}
