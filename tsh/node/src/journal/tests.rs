use super::*;

const MODULE: u32 = 1;

fn enlist(journals: &mut Journals, attempt: u32, role: u64) -> Option<JournalId> {
    let enlist = Enlist { attempt: attempt.into(), thread: Enlist::NEW.into(), role: role.into() };
    journals.enlist(MODULE, enlist).map(|(_, id)| id)
}

/// Makes puts of these names, and says of each whether it is `l`ive, `d`ropped or a departure, `!`.
fn put(journals: &mut Journals, id: JournalId, names: &[&str]) -> String {
    let fate = |name: &&str| match journals.consult(
        id,
        Call::Put,
        Question::of_name(0, name.as_bytes()),
    ) {
        Replay::Live => {
            journals.put(id, name.as_bytes(), b"", false);
            'l'
        }
        Replay::Again(_) => 'd',
        Replay::Departs(_) => '!',
    };
    names.iter().map(fate).collect()
}

fn replayed(threads: u64, before: &[&str], after: &[&str]) -> String {
    let journals = &mut Journals::new(usize::MAX);
    let ids: Vec<_> = (2..2 + threads).filter_map(|role| enlist(journals, 0, role)).collect();
    put(journals, ids[0], before);
    journals.fence(MODULE);
    assert!(enlist(journals, 0, 2).is_none());
    journals.rewind(MODULE, 1, &[]);
    assert!(enlist(journals, 0, 2).is_none() && enlist(journals, 1, 2) == Some(ids[0]));
    put(journals, ids[0], after)
}

#[test]
fn a_put_may_change_its_name_but_not_its_turn_or_its_thread() {
    assert_eq!(replayed(1, &["hello7", "a"], &["hello8", "a", "b"]), "ddl");
    assert_eq!(replayed(1, &["a"], &["b", "c", "a"]), "dl!");
    assert_eq!(replayed(2, &["a"], &["b"]), "!");
}

#[test]
fn polling_takes_no_memory_and_a_value_that_many_read_counts_once() {
    let journals = &mut Journals::new(usize::MAX);
    let operand =
        Tuple::Spilled { name: (*b"operand").into(), value: vec![0; 100_000].into(), version: 1 };
    for role in 2..10 {
        let id = enlist(journals, 0, role).unwrap();
        for (pattern, seen) in [(b"a", None), (b"b", Some(&operand))].repeat(1000) {
            journals.consult(
                id,
                Call::Fetch { room: usize::MAX },
                Question::of_fetch(0, pattern, false, false),
            );
            journals.record(id, Event::Saw(seen.cloned()));
        }
    }
    assert_eq!(journals.memory(), 100_000 + 8 * 2 * 128);
    journals.retire(MODULE);
    assert_eq!(journals.memory(), 0);
}

#[test]
fn one_thread_too_many_drops_the_journals_once() {
    let journals = &mut Journals::new(usize::MAX);
    for thread in 0..JOURNALED_THREADS + 9 {
        let id = enlist(journals, 0, 2).unwrap();
        assert_eq!(put(journals, id, &["a"]), "l");
        assert_eq!(journals.reports.len(), usize::from(thread >= JOURNALED_THREADS));
    }
    assert_eq!((journals.memory(), journals.journals.len()), (0, JOURNALED_THREADS as usize + 1));
}
