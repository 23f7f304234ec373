//! `--batch` through the real library, with modules on two other hosts and on the home.

use std::thread;

use lil::{Error, Fetch, Space};
use sng_wire::control::Io;

use crate::daemon::{Daemon, READER, Route, SPACE, WRITER};

const TASKS: usize = 20_000;

fn on_both_drivers(test: fn(Daemon)) {
    [Io::Uring, Io::Epoll]
        .into_iter()
        .filter_map(|io| Daemon::start(io, Route::Batched))
        .for_each(test);
}

fn space(daemon: &Daemon, route: Route, module: u32) -> Space {
    daemon.module_on(route, module).space("space").unwrap()
}

fn name(number: usize) -> String {
    format!("t{number}")
}

fn number_of(tuple: &lil::Tuple) -> usize {
    str::from_utf8(&tuple.name[1..]).unwrap().parse().unwrap()
}

/// Puts tasks on the home, and takes some from another host, until the next ones are dealt to that.
/// Returns both spaces, and the next task's number.
fn with_tuples_dealt(daemon: &Daemon) -> (Space, Space, usize) {
    let (home, far) = (space(daemon, Route::Local, 9), space(daemon, Route::Batched, 0));
    (0..TASKS).for_each(|number| _ = home.put(name(number), b"old").unwrap());
    let is_dealt = |&number: &usize| {
        assert_eq!(number_of(&far.get("t*").unwrap()), number);
        // Only a tuple that is on this host can be taken at once.
        far.take_at_once(b"t*", 3, |_, _| ()).is_some()
    };
    let last = (0..TASKS / 2).find(is_dealt).expect("nothing is dealt");
    (home, far, last + 2)
}

#[test]
fn a_dealt_tuple_is_still_in_its_space() {
    let checks: [fn(&Space, usize); 6] = [
        |space, next| assert_eq!(space.count("t*").unwrap(), (TASKS - next) as u64),
        |space, next| assert_eq!(number_of(&space.read("t*").unwrap()), next),
        |space, next| assert_eq!(number_of(&space.read("*").unwrap()), next),
        |space, next| assert!(space.try_read(name(next)).unwrap().is_some()),
        |space, next| assert!(space.try_read(name(next - 1)).unwrap().is_none()),
        |space, _| assert_eq!(lil::wait(&[space.watch("t*")], None).unwrap(), Some(0)),
    ];
    for (check, route) in
        checks.into_iter().flat_map(|it| [(it, Route::Local), (it, Route::Batched)])
    {
        let Some(daemon) = Daemon::start(Io::Epoll, Route::Batched) else { return };
        let (_, far, next) = with_tuples_dealt(&daemon);
        check(&space(&daemon, route, 1), next);
        assert_eq!(number_of(&far.get("t*").unwrap()), next);
    }
}

#[test]
fn an_overwrite_of_a_dealt_tuple_keeps_its_place_whoever_makes_it() {
    for writer in 0..3 {
        let Some(daemon) = Daemon::start(Io::Epoll, Route::Batched) else { return };
        let (home, far, next) = with_tuples_dealt(&daemon);
        let other = space(&daemon, Route::Batched, 1);
        let writer = [&home, &far, &other][writer];
        writer.put(name(next), b"new").unwrap();
        // A call to the same home is behind the put, and the taker's own need not even be made.
        if std::ptr::eq(writer, &other) {
            assert_eq!(other.try_read("none").unwrap(), None);
        }
        let tuple = far.get("t*").unwrap();
        assert_eq!((number_of(&tuple), &tuple.value[..]), (next, &b"new"[..]));
        assert_eq!(home.count("*").unwrap(), (TASKS - next - 1) as u64);
    }
}

#[test]
fn a_clear_and_a_get_by_name_reach_dealt_tuples_and_a_misfit_stays() {
    on_both_drivers(|daemon| {
        let (home, far, next) = with_tuples_dealt(&daemon);
        assert!(matches!(
            far.fetch("t*", Fetch::GET.fitting(2)),
            Err(Error::DoesNotFit { size: 3, .. })
        ));
        assert!(home.try_get(name(next)).unwrap().is_some());
        assert_eq!(number_of(&far.get("t*").unwrap()), next + 1);
        home.clear().unwrap();
        assert_eq!(far.try_get("t*").unwrap(), None);
    });
}

#[test]
fn an_idle_taker_gets_every_task_that_a_busy_host_holds() {
    on_both_drivers(|daemon| {
        let (_, _busy, next) = with_tuples_dealt(&daemon);
        let idle = space(&daemon, Route::Batched, 1);
        let mut taken = Vec::from_iter((next..TASKS).map(|_| number_of(&idle.get("t*").unwrap())));
        taken.sort_unstable();
        assert!(taken.into_iter().eq(next..TASKS));
    });
}

#[test]
fn tasks_of_every_size_are_taken_once() {
    on_both_drivers(|mut daemon| {
        let value = |number: usize| {
            number.to_le_bytes().repeat(
                [1, 9, 300, 1][number % 4] + usize::from(number.is_multiple_of(499)) * 20_000,
            )
        };
        let routes = [Route::Batched, Route::Batched, Route::Local];
        let take_all = |space: Space| {
            let tuples = std::iter::repeat_with(|| space.get("*").unwrap())
                .take_while(|it| it.name[0] == b't');
            Vec::from_iter(
                tuples
                    .inspect(|it| assert!(it.value == value(number_of(it))))
                    .map(|it| number_of(&it)),
            )
        };
        let mut taken = thread::scope(|scope| {
            let takers = Vec::from_iter((0..).zip(routes).map(|(module, route)| {
                let space = space(&daemon, route, module);
                scope.spawn(move || take_all(space))
            }));
            let master = space(&daemon, Route::Batched, 4);
            (0..TASKS).for_each(|number| _ = master.put(name(number), &value(number)).unwrap());
            (0..routes.len())
                .for_each(|number| _ = master.put(format!("end{number}"), b"").unwrap());
            Vec::from_iter(takers.into_iter().flat_map(|it| it.join().unwrap()))
        });
        taken.sort_unstable();
        assert!(taken.into_iter().eq(0..TASKS));
        daemon.wait_until(SPACE, |status| {
            status.items == 0 && status.takes == (TASKS + routes.len()) as u64
        });
    });
}

#[test]
fn a_message_to_the_same_home_is_behind_the_puts_before_it() {
    on_both_drivers(|daemon| {
        let (writer, reader) = (daemon.module(WRITER), daemon.module_on(Route::Local, READER));
        let (far, near) = (writer.space("space").unwrap(), reader.space("space").unwrap());
        let (out, back) =
            (writer.pipe_writer("pipe").unwrap(), reader.pipe_reader("pipe").unwrap());
        for number in 0..500 {
            far.put(name(number), b"").unwrap();
            out.send(b"put").unwrap();
            back.receive().unwrap();
            assert!(near.try_get(name(number)).unwrap().is_some());
        }
    });
}
