//! A farm that is played on a made-up clock. Times are nanoseconds.

use sng_record::{
    Calls, Distribution, Histogram, Host, Module, Object, ObjectKind, Operation, Profile, Role,
    Run, Span, Tasks, Thread,
};

pub const US: u64 = 1000;
pub const MS: u64 = 1000 * US;

/// What a call takes, with one more for each byte.
const CALL: u64 = 20 * US;

const TASKS: usize = 0;
const RESULTS: usize = 1;

/// In each round the master puts all the tasks, and then takes their results.
#[derive(Clone, Copy, Debug, Default)]
pub struct Farm {
    pub workers: usize,
    pub rounds: u64,
    /// In a round.
    pub tasks: u64,
    pub task: u64,
    /// What a round's last task takes on top of that.
    pub last: u64,
    /// Reads that miss, in each task.
    pub looks: u64,
    /// Of a task, and of a result.
    pub bytes: u64,
    /// The master's own work: at first, for each task, for each result, and at last.
    pub head: u64,
    pub per_task: u64,
    pub per_result: u64,
    pub tail: u64,
}

#[derive(Clone, Default)]
struct Timeline(Vec<Span>);

impl Timeline {
    fn now(&self) -> u64 {
        self.0.last().map_or(0, Span::end_ns)
    }

    fn pass(&mut self, span: Span) -> u64 {
        self.0.push(Span { start_ns: self.now(), ..span });
        self.now()
    }

    fn compute(&mut self, computing_ns: u64) {
        self.pass(Span { computing_ns, ..Span::default() });
    }

    /// A call that is held until `ready`. Returns when it ends.
    fn call(&mut self, ready: u64, transfer_ns: u64) -> u64 {
        self.pass(Span { waiting_ns: ready.saturating_sub(self.now()), ..Span::default() });
        self.pass(Span { transfer_ns, ..Span::default() })
    }
}

impl Farm {
    pub fn profile(&self) -> Profile {
        let (master, workers) = self.play();
        let run = Run { wall_ns: master.now(), processors: self.workers, ..Run::default() };
        let module = |role, tasks, Timeline(timeline)| Module {
            role,
            threads: vec![Thread { tasks, timeline }],
            ..Module::default()
        };
        let workers = workers.into_iter().map(|worker| {
            let (count, times) = (worker.0.len() as u64, worker.0.iter().map(|it| (it.task_ns, 1)));
            let tasks = Tasks { object: TASKS, count, times: distribution(times) };
            module(Role::Slave, (count > 0).then_some(tasks), worker)
        });
        let space = |name: &str| Object { name: name.into(), kind: ObjectKind::Space, host: 0 };
        Profile {
            run,
            hosts: vec![Host { cores: self.workers + 1, ..Host::default() }],
            objects: ["tasks", "results"].map(space).into(),
            modules: [module(Role::Master, None, master)].into_iter().chain(workers).collect(),
            calls: self.calls(),
        }
    }

    fn play(&self) -> (Timeline, Vec<Timeline>) {
        let (mut master, mut workers) =
            (Timeline::default(), vec![Timeline::default(); self.workers]);
        master.compute(self.head);
        for _ in 0..self.rounds {
            let mut results = Vec::from_iter((1..=self.tasks).map(|number| {
                master.compute(self.per_task);
                let ready = master.call(0, CALL + self.bytes);
                let worker = workers.iter_mut().min_by_key(|it| it.now()).unwrap();
                self.work(worker, ready, self.task + self.last * u64::from(number == self.tasks))
            }));
            results.sort_unstable();
            for ready in results {
                master.call(ready, CALL + self.bytes);
                master.compute(self.per_result);
            }
        }
        master.compute(self.tail);
        (master, workers)
    }

    /// Does a task that was put at `ready`, and returns when its result is.
    fn work(&self, worker: &mut Timeline, ready: u64, computing_ns: u64) -> u64 {
        let get = CALL + self.bytes;
        let transfer_ns = self.looks * CALL + CALL + self.bytes;
        let task_ns = computing_ns + transfer_ns;
        let task = Span { computing_ns, transfer_ns, tasks: 1, task_ns, ..Span::default() };
        if worker.0.is_empty() {
            // A worker's timeline begins with its first task.
            worker.0.push(Span { start_ns: ready + get, ..task });
            return worker.now();
        }
        let waiting_ns = ready.saturating_sub(worker.now());
        worker.pass(Span { waiting_ns, transfer_ns: get + transfer_ns, ..task })
    }

    fn calls(&self) -> Vec<Calls> {
        let calls = |operation, object, per_task: u64, bytes: u64| {
            let count = self.rounds * self.tasks * per_task;
            let times = distribution([(CALL + bytes, count)]);
            Calls {
                operation,
                object: Some(object),
                host: 0,
                size_class: bytes.next_power_of_two(),
                count,
                bytes: count * bytes,
                timed: count,
                latency: times.clone(),
                transfer: times,
            }
        };
        let moves = [TASKS, RESULTS].into_iter().flat_map(|object| {
            [Operation::Put, Operation::Get].map(|it| calls(it, object, 1, self.bytes))
        });
        let looks = (self.looks > 0).then(|| calls(Operation::Miss, TASKS, self.looks, 0));
        moves.chain(looks).collect()
    }
}

fn distribution(counts: impl IntoIterator<Item = (u64, u64)>) -> Distribution {
    let mut times = Histogram::default();
    counts.into_iter().for_each(|(time, count)| times.record(time, count));
    (&times).into()
}
