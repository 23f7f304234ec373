//! The times that the daemon samples, each between two that the test takes around it.

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use crate::daemon::{Daemon, PIPE, READER, SPACE, WRITER};

const WAIT: Duration = Duration::from_millis(60);
const TASK: Duration = Duration::from_millis(20);

pub fn a_getters_wait_and_its_task_are_timed_apart(daemon: Daemon) {
    let (putter, getter) = (daemon.space(), daemon.module(READER).space("space").unwrap());
    let put = || assert!(putter.put("task", b"").is_ok());
    are_timed_apart(daemon, SPACE, put, || assert!(getter.get("task").is_ok()));
}

pub fn a_pipe_readers_wait_and_its_task_are_timed_apart(daemon: Daemon) {
    let writer = daemon.module(WRITER).pipe_writer("pipe").unwrap();
    let reader = daemon.module(READER).pipe_reader("pipe").unwrap();
    let send = || assert!(writer.send(b"x").is_ok());
    are_timed_apart(daemon, PIPE, send, || assert!(reader.receive().is_ok()));
}

fn are_timed_apart(mut daemon: Daemon, object: usize, give: impl Fn(), take: impl Fn() + Sync) {
    let (start, (has_worked, worked)) = (Instant::now(), mpsc::channel());
    let (longest_wait, longest_task) = thread::scope(|scope| {
        scope.spawn(|| {
            take();
            let longest_wait = start.elapsed();
            thread::sleep(TASK);
            has_worked.send(longest_wait).unwrap();
            take();
        });
        daemon.wait_until(object, |status| status.waiting.len() == 1);
        thread::sleep(WAIT);
        let given = Instant::now();
        give();
        let longest_wait = worked.recv().unwrap();
        daemon.wait_until(object, |status| status.waiting.len() == 1);
        let longest_task = given.elapsed();
        give();
        (longest_wait, longest_task)
    });
    // An object's first wait and first task are always sampled.
    let times = || daemon.times.iter().filter(|it| it.object == object);
    let firsts = [times().find_map(|it| it.waits.first()), times().find_map(|it| it.tasks.first())];
    let [wait, task] = firsts.map(|sample| Duration::from_nanos(sample.unwrap().1));
    assert!((WAIT..=longest_wait).contains(&wait), "{wait:?} of at most {longest_wait:?}");
    assert!((TASK..=longest_task).contains(&task), "{task:?} of at most {longest_task:?}");
}
