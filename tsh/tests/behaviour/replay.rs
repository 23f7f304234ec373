//! Replays by the real library, from the journals of a real daemon.

use std::path::Path;
use std::thread;
use std::time::Duration;

use lil::{Error, Fetch, Module, Put, Reply, Space};
use sng_wire::control::{Io, Order};
use sng_wire::journal::{Journaling, Role};

use crate::daemon::{Daemon, PIPE, READER, Route, SPACE, WRITER};
use crate::{bytes, model};

/// It feeds the others, and is never replaced.
const MASTER: u32 = 2;

const MOMENT: Duration = Duration::from_millis(2);

fn start(route: Route, role: Role, directory: Option<&Path>) -> Daemon {
    let journaling = Journaling { roles: vec![role; 6], directory: directory.map(Into::into) };
    Daemon::with_journals(Io::Epoll, route, Some(journaling)).unwrap()
}

fn on_each_route(role: Role, test: impl Fn(&mut Daemon)) {
    for route in [Route::Local, Route::Tcp, Route::Cached] {
        test(&mut start(route, role, None));
    }
}

/// Runs `work` for a module, in a thread that has ended when this returns.
fn run<T: Send>(daemon: &Daemon, module: u32, work: impl FnOnce(&Module, &Space) -> T + Send) -> T {
    let module = daemon.module(module);
    let work = move || work(&module, &module.space("space").unwrap());
    thread::scope(|scope| scope.spawn(work).join().unwrap())
}

fn supply(daemon: &Daemon, tuples: &[(&str, &[u8])]) {
    run(daemon, MASTER, |_, space| space.put_many(tuples).unwrap());
}

/// Runs `work`, and then twice more as a replacement, though the space has changed by then.
fn repeat<T: Send + PartialEq + std::fmt::Debug>(
    daemon: &mut Daemon,
    module: u32,
    work: impl Fn(&Module, &Space) -> T + Sync,
) -> T {
    let seen = run(daemon, module, &work);
    supply(daemon, &[("late", b"late"), ("operand", b"late"), ("t9", b"late")]);
    let before = [SPACE, PIPE].map(|it| daemon.status(it));
    for _ in 0..2 {
        assert_eq!(daemon.replace(module).spoiled, None);
        assert_eq!(run(daemon, module, &work), seen);
        assert!(daemon.review(module).threads.values().all(|it| it.unreplayed == 0));
    }
    assert_eq!([SPACE, PIPE].map(|it| daemon.status(it)), before);
    seen
}

/// The bytes that a replacement would have to repeat.
fn journal_bytes(daemon: &mut Daemon, module: u32) -> u64 {
    daemon.replace(module);
    daemon.review(module).threads.values().map(|it| it.unreplayed).sum()
}

fn spilled_bytes(directory: &Path) -> u64 {
    let files = std::fs::read_dir(directory).unwrap().map(Result::unwrap);
    let calls = files.filter(|it| it.file_name().to_string_lossy().starts_with("calls-"));
    calls.map(|it| it.metadata().map_or(0, |it| it.len())).sum()
}

#[test]
fn random_programs_agree_with_a_model_while_they_are_journaled() {
    use Route::*;
    model::check(start(Cached, Role::Worker, None), &[Local, Local, Tcp, Cached]);
}

#[test]
fn plain_calls_and_a_pipeline_are_answered_as_before_and_change_nothing() {
    on_each_route(Role::Master, |daemon| {
        supply(daemon, &[("operand", b"first"), ("t1", b""), ("t2", b"")]);
        let seen = repeat(daemon, WRITER, |_, space| {
            let mut seen = vec![space.read("operand").unwrap().value];
            assert_eq!(space.try_get("late").unwrap(), None);
            assert_eq!(space.put("operand", b"second").unwrap(), Put::Replaced);
            let mut pipeline = space.pipeline().unwrap();
            // The last fetch waits for the put behind it.
            (0..3).for_each(|_| _ = pipeline.fetch("t*", Fetch::GET).unwrap());
            pipeline.put("t3", b"").unwrap();
            while let Some((_, reply)) = pipeline.reply().unwrap() {
                if let Reply::Tuple(tuple) = reply {
                    seen.push(tuple.into_tuple().unwrap().name);
                }
            }
            space.clear().unwrap();
            seen
        });
        assert_eq!(seen, [&b"first"[..], b"t1", b"t2", b"t3"]);
    });
}

#[test]
fn so_are_calls_on_many_tuples_and_counts() {
    on_each_route(Role::Master, |daemon| {
        let seen = repeat(daemon, WRITER, |_, space| {
            space.put_many(&[("t1", "a"), ("t2", "b"), ("t3", "c")]).unwrap();
            let many = |most| space.get_many("t*", most, Some(MOMENT)).unwrap().len() as u64;
            let count = || space.count("t*").unwrap();
            [count(), many(2), count(), many(5), many(1), space.waiters("t1").unwrap(), count()]
        });
        assert_eq!(seen, [3, 2, 1, 1, 0, 0, 0]);
    });
}

#[test]
fn so_are_loans_and_buffers_of_every_size() {
    on_each_route(Role::Master, |daemon| {
        repeat(daemon, WRITER, |_, space| {
            for len in [0, 100, 9000, 40_000, 70_000, 600_000] {
                let mut buffer = space.reserve(len).unwrap();
                buffer.copy_from_slice(&bytes(len));
                buffer.put("operand").unwrap();
                for how in [Fetch::READ, Fetch::READ, Fetch::GET] {
                    assert!(*space.borrow("operand", how).unwrap().unwrap() == bytes(len), "{len}");
                }
            }
        });
    });
}

#[test]
fn so_are_tuples_that_are_cut_or_do_not_fit() {
    on_each_route(Role::Worker, |daemon| {
        repeat(daemon, WRITER, |_, space| {
            for len in [100, 20_000] {
                space.put("t1", &bytes(len)).unwrap();
                for how in [Fetch::READ, Fetch::GET] {
                    let refused = space.fetch("t*", how.fitting(10)).map(drop);
                    assert!(matches!(refused, Err(Error::DoesNotFit { size, .. }) if size == len));
                    let cut = space.fetch("t*", how.at_most(10)).unwrap().unwrap();
                    assert_eq!(cut.into_tuple().unwrap().value, bytes(len)[..10]);
                }
            }
        });
    });
}

#[test]
fn so_are_waits_and_timeouts() {
    on_each_route(Role::Master, |daemon| {
        supply(daemon, &[("ready", b"")]);
        repeat(daemon, READER, |module, space| {
            let pipe = module.pipe_reader("pipe").unwrap();
            assert_eq!(space.get_timeout("late", MOMENT).unwrap(), None);
            assert_eq!(space.read_timeout("late", MOMENT).unwrap(), None);
            assert!(matches!(pipe.receive_timeout(MOMENT), Err(Error::TimedOut)));
            let watches = [space.watch("late"), pipe.watch(), space.watch("ready")];
            assert_eq!(lil::wait(&watches[..2], Some(MOMENT)).unwrap(), None);
            assert_eq!(lil::wait(&watches, None).unwrap(), Some(2));
            space.get("ready").unwrap();
        });
    });
}

#[test]
fn so_are_both_ends_of_a_pipe() {
    const LENGTHS: [usize; 6] = [5, 0, 300, 9000, 70_000, 1];
    on_each_route(Role::Master, |daemon| {
        repeat(daemon, WRITER, |module, _| {
            let pipe = module.pipe_writer("pipe").unwrap();
            LENGTHS.into_iter().for_each(|len| pipe.send(&bytes(len)).unwrap());
            pipe.close().unwrap();
        });
        let seen = repeat(daemon, READER, |module, _| {
            let (pipe, mut buffer) = (module.pipe_reader("pipe").unwrap(), [0; 4000]);
            let next = || pipe.receive_into(&mut buffer).unwrap().map(|it| buffer[..it].to_vec());
            Vec::from_iter(std::iter::from_fn(next))
        });
        assert!(seen.concat() == LENGTHS.map(bytes).concat());
        assert_eq!(seen.len(), 4 + 3 + 18);
    });
}

#[test]
fn a_replacement_goes_on_from_the_last_commit() {
    on_each_route(Role::Worker, |daemon| {
        supply(daemon, &[("operand", b"7"), ("t1", b"a"), ("t2", b"b"), ("t3", b"c")]);
        let life = |last: usize| {
            move |module: &Module, space: &Space| {
                assert_eq!(space.get("operand").unwrap().value, b"7");
                let restored = module.restore().unwrap();
                let mut state = restored.clone().unwrap_or_default();
                while state.len() < last {
                    state.extend(space.get("t*").unwrap().value);
                    space.put(&state, b"").unwrap();
                    if state.len() < last {
                        module.commit(&state).unwrap();
                    }
                }
                restored
            }
        };
        for (last, restored) in [(1, None), (2, None), (3, Some("a")), (3, Some("ab"))] {
            assert_eq!(run(daemon, WRITER, life(last)), restored.map(Vec::from));
            daemon.replace(WRITER);
        }
        let status = daemon.status(SPACE);
        assert_eq!((status.names, status.puts), (["a", "ab", "abc"].map(String::from).into(), 7));
    });
}

#[test]
fn a_task_that_is_kept_for_its_name_is_skipped_like_any_other() {
    on_each_route(Role::Stateless, |daemon| {
        let tasks: Vec<_> = (0..300_u16).map(|n| (format!("t{n}"), n.to_le_bytes())).collect();
        run(daemon, MASTER, |_, space| space.put_many(&tasks).unwrap());
        // Each life but the first begins with the last task of the one before.
        for count in [100, 101, 101] {
            run(daemon, WRITER, |_, space| {
                for _ in 0..count {
                    let (mut task, mut value) =
                        (space.fetch("t*", Fetch::GET).unwrap().unwrap(), [0; 2]);
                    value.chunks_mut(1).for_each(|it| assert_eq!(task.read_into(it).unwrap(), 1));
                    space.put([b"r", task.name()].concat(), &value).unwrap();
                }
            });
            assert!(daemon.replace(WRITER).past.has_skipped_tasks);
        }
        let results = run(daemon, MASTER, |_, space| space.get_many("*", 999, None).unwrap());
        let expected = tasks.iter().map(|(name, value)| (format!("r{name}").into(), value.into()));
        assert!(results.into_iter().map(|it| (it.name, it.value)).eq(expected));
        assert_eq!(daemon.status(SPACE).puts, 600);
    });
}

#[test]
fn polls_are_counted_and_not_listed() {
    on_each_route(Role::Worker, |daemon| {
        supply(daemon, &[("flag", b"down")]);
        let work = |_: &Module, space: &Space| {
            for _ in 0..500 {
                assert_eq!(space.try_get("late").unwrap(), None);
                assert_eq!(space.read("flag").unwrap().value, b"down");
            }
            space.put("flag", b"up").unwrap();
        };
        repeat(daemon, WRITER, work);
        assert!((1..100).contains(&journal_bytes(daemon, WRITER)));
    });
}

#[test]
fn a_large_value_is_journaled_once_for_all_its_readers() {
    const LEN: usize = 1 << 20;
    for route in [Route::Local, Route::Cached] {
        let directory = tempfile::tempdir().unwrap();
        let mut daemon = start(route, Role::Worker, Some(directory.path()));
        let value = bytes(LEN);
        supply(&daemon, &[("matrix", &value)]);
        for module in [WRITER, READER, 3, 4] {
            repeat(&mut daemon, module, |_, space| {
                assert!(space.read("matrix").unwrap().value == value);
                space.put("done", b"").unwrap();
            });
        }
        assert_eq!(spilled_bytes(directory.path()) / LEN as u64, 1);
    }
}

#[test]
fn a_stateless_workers_journal_stays_level_and_goes_with_its_module() {
    // Each task is more than a journal keeps in memory.
    const LEN: usize = 5 << 20;
    let directory = tempfile::tempdir().unwrap();
    let mut daemon = start(Route::Local, Role::Stateless, Some(directory.path()));
    run(&daemon, MASTER, |_, space| {
        (0..6).for_each(|it| _ = space.put(format!("t{it}"), &vec![0; LEN]).unwrap());
    });
    run(&daemon, WRITER, |_, space| {
        for number in 0..6 {
            space.borrow("t*", Fetch::GET).unwrap();
            space.put(format!("r{number}"), b"").unwrap();
        }
    });
    let tasks_on_disk = || spilled_bytes(directory.path()) / LEN as u64;
    daemon.wait_until(SPACE, |_| tasks_on_disk() == 1);
    assert_eq!(journal_bytes(&mut daemon, WRITER) / LEN as u64, 1);
    daemon.order(&Order::ModuleEnded(WRITER));
    daemon.wait_until(SPACE, |_| spilled_bytes(directory.path()) == 0);
}
