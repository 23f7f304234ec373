//! The journals of `--ft`, under the calls that only the Rust API has.

use std::thread;

use lil::{Fetch, Put, Reply, Space};
use sng_wire::journal::Order;

use crate::daemon::{Daemon, READER, SPACE, WRITER};

/// Runs `work` as one attempt of a worker, in a thread that has ended when this returns.
fn attempt<T: Send + 'static>(daemon: &Daemon, number: u32, work: fn(&Space) -> T) -> T {
    let space = daemon.module_on(daemon.route, WRITER, Some(number)).space("space").unwrap();
    thread::spawn(move || work(&space)).join().unwrap()
}

pub fn a_replacement_sees_what_its_predecessor_saw_and_changes_nothing(mut daemon: Daemon) {
    fn work(space: &Space) -> Vec<Vec<u8>> {
        let mut seen = vec![space.read("operand").unwrap().value];
        seen.extend(space.try_get("late").unwrap().map(|it| it.value));
        seen.push(vec![(space.put("operand", b"second").unwrap() == Put::Replaced).into()]);
        let mut pipeline = space.pipeline().unwrap();
        for number in 0..3 {
            pipeline.fetch("t*", Fetch::GET).unwrap();
            pipeline.put(format!("r{number}"), b"").unwrap();
        }
        while let Some((_, reply)) = pipeline.reply().unwrap() {
            if let Reply::Tuple(tuple) = reply {
                seen.push(tuple.into_tuple().unwrap().name);
            }
        }
        drop(pipeline);
        space.clear().unwrap();
        seen
    }
    let master = daemon.module(9).space("space").unwrap();
    let put_all = |names: &[&str]| {
        names.iter().for_each(|name| _ = master.put(name, b"first").unwrap());
        master.read(names[0]).unwrap();
    };
    put_all(&["operand", "t1", "t2", "t3"]);
    let seen = attempt(&daemon, 0, work);
    assert_eq!((seen.len(), &seen[0][..], &seen[4][..]), (5, &b"first"[..], &b"t3"[..]));
    put_all(&["late", "t4"]);
    let before = daemon.status(SPACE);
    for number in 1..3 {
        let cuts = daemon.journal(Order::Fence(WRITER)).cuts();
        daemon.journal(Order::Rewind { module: WRITER, attempt: number, cuts });
        assert_eq!(attempt(&daemon, number, work), seen);
    }
    assert_eq!(daemon.status(SPACE), before);
    let standing = daemon.journal(Order::Retire(WRITER));
    assert_eq!((standing.threads[&0].unreplayed, standing.spoiled), (0, None));
}

pub fn a_call_that_overtakes_another_of_its_thread_spoils_the_journal(mut daemon: Daemon) {
    attempt(&daemon, 0, |space| {
        let mut pipeline = space.pipeline().unwrap();
        pipeline.put("first", b"").unwrap();
        space.put("second", b"").unwrap();
        while pipeline.reply().unwrap().is_some() {}
        drop(pipeline);
        assert_eq!(space.get("first").unwrap().name, b"first");
    });
    let spoiled = daemon.journal(Order::Fence(WRITER)).spoiled;
    assert_eq!(spoiled.unwrap(), "has overlapped two calls in one thread");
}

pub fn a_task_that_is_kept_for_its_name_overlaps_no_call(mut daemon: Daemon) {
    let master = daemon.module(READER).space("space").unwrap();
    let tasks: Vec<_> = (0..500_u16).map(|n| (format!("t{n}"), n.to_le_bytes())).collect();
    master.put_many(&tasks).unwrap();
    assert_eq!(master.count("*").unwrap(), 500);
    attempt(&daemon, 0, |space| {
        for _ in 0..500 {
            let (mut task, mut value) = (space.fetch("t*", Fetch::GET).unwrap().unwrap(), [0; 2]);
            value.chunks_mut(1).for_each(|byte| assert_eq!(task.read_into(byte).unwrap(), 1));
            space.put([b"r", task.name()].concat(), &value).unwrap();
        }
        space.count("*").unwrap();
    });
    for (name, value) in tasks {
        let result = master.get("r*").unwrap();
        assert_eq!((result.name, result.value), (format!("r{name}").into(), value.into()));
    }
    assert_eq!(daemon.journal(Order::Fence(WRITER)).spoiled, None);
}
