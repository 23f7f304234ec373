//! Which host gets what.

use std::sync::Arc;

use sng_plan::{HostsFile, Options, Origin, PlacedKind, PlacementError, Plan, Pool, Slots};

use crate::parse;

const FARM: &str =
    "m: master -> f: in (type = ts) -> m: w (type = slave) -> f: out (type = ts) -> m: master;";

fn pool(hosts: &str) -> Pool {
    let file = HostsFile::parse("hosts", hosts.as_bytes()).unwrap();
    let lines = file.entries().map(|entry| (entry.host.clone(), entry.slots));
    Pool::new(Origin::HostsFile, Pool::console("here", 2), lines, |host| host.name == "here")
}

fn workers(count: usize) -> Options {
    Options { workers: Some(count), ..Options::default() }
}

fn plan(statements: &str, hosts: &str, options: &Options) -> Plan {
    Plan::new(&parse(statements), &pool(hosts), options).unwrap()
}

/// Each process and then each object, with its host.
fn layout(plan: &Plan) -> String {
    let processes = plan.processes.iter().map(|process| (&process.name, process.host));
    let all = processes.chain(plan.objects.iter().map(|object| (&object.name, object.host)));
    all.map(|(name, host)| format!("{name}@{}", plan.hosts[host].name))
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn workers_fill_the_slots_and_the_master_keeps_its_spaces_on_the_console() {
    let full = plan(FARM, "a\nhere\na\n", &Options::default());
    assert_eq!(layout(&full), "master@here w@a w1@here w2@a in@here out@here");
    assert_eq!((full.processors, full.hosts.len()), (3, 2));
    assert!(Arc::ptr_eq(&full.processes[1].module, &full.processes[3].module));
    let single = plan(FARM, "a\nb\n", &workers(1));
    assert_eq!(layout(&single), "master@here w@a in@here out@here");
    assert_eq!(single.used_hosts(), [0, 1]);
    assert_eq!(
        layout(&plan(FARM, "a:2\nb\n", &workers(4))),
        "master@here w@a w1@a w2@b w3@a in@here out@here"
    );
    let moved = Options { master_off_console: true, ..Options::default() };
    assert_eq!(layout(&plan(FARM, "here\na\n", &moved)), "master@a w@here w1@a in@a out@a");
}

#[test]
fn a_count_far_above_the_cores_may_be_a_port() {
    let warnings = |hosts, cores| {
        let mut pool = pool(hosts);
        pool.hosts[1].cores = cores;
        Plan::new(&parse(FARM), &pool, &workers(1)).unwrap().warnings
    };
    for (hosts, cores) in [("a:2222", None), ("a:2222", Some(256)), ("a:22", Some(8))] {
        assert!(warnings(hosts, cores)[0].contains(&format!("Is {} a port?", &hosts[2..])));
    }
    for (hosts, cores) in
        [("a:256", None), ("a:22", Some(24)), ("a:16", Some(1)), ("a:64", Some(16))]
    {
        assert_eq!(warnings(hosts, cores), [""; 0], "{hosts}");
    }
}

#[test]
fn per_host_replaces_the_slots_of_each_host() {
    let per_host = |slots| Options { per_host: Some(slots), ..Options::default() };
    assert_eq!(plan(FARM, "a:9\nb\na\n", &per_host(Slots::Count(3))).processors, 6);
    let mut pool = pool("here\na\n");
    let unknown = Plan::new(&parse(FARM), &pool, &per_host(Slots::Cores)).unwrap();
    assert!(unknown.processors == 3 && unknown.warnings[0].contains("cores of `a`"));
    pool.hosts[1].cores = Some(8);
    assert_eq!(Plan::new(&parse(FARM), &pool, &per_host(Slots::Cores)).unwrap().processors, 10);
}

#[test]
fn full_and_dead_hosts_are_passed_over() {
    let mut pool = pool("a:2\nb:2\nc\n");
    (pool.hosts[1].max_workers, pool.hosts[2].max_workers) = (Some(1), Some(3));
    pool.hosts[3].down = true;
    let place = |pool: &Pool, options| Plan::new(&parse(FARM), pool, &options);
    assert!(layout(&place(&pool, Options::default()).unwrap()).contains("w@a w1@b w2@b in"));
    assert!(layout(&place(&pool, workers(4)).unwrap()).contains("w@a w1@b w2@b w3@b in"));
    assert_eq!(
        place(&pool, workers(5)).unwrap_err(),
        PlacementError::NoRoom { room: 4, needed: 5 }
    );
    pool.hosts.iter_mut().for_each(|host| host.down = true);
    assert_eq!(place(&pool, workers(1)).unwrap_err(), PlacementError::NoSlots);
}

#[test]
fn exec_loc_finds_a_host_by_any_of_its_names() {
    let hosts = "127.0.0.2 a.lab tcp unix - none\nb\n";
    let placed = plan(
        "m: p (exec_loc = 127.0.0.2::/), q (exec_loc = A::/), r (exec_loc = b.lab::bin),
            s (exec_loc = localhost::/), t (exec_loc = a.other::/opt)
         -> f: x (exec_loc = b::data), y (exec_loc = gone::/d);",
        hosts,
        &Options::default(),
    );
    assert_eq!(layout(&placed), "p@a.lab q@a.lab r@b s@here t@a.lab x@b y@here");
    let directories: Vec<_> = placed
        .processes
        .iter()
        .map(|p| (p.module.directory().and_then(|it| it.to_str()), p.displaced))
        .collect();
    assert_eq!(
        directories[1..],
        [(None, false), (Some("bin"), false), (None, false), (Some("/opt"), true)]
    );
    assert!(placed.warnings[0].ends_with("`a.other`, `gone`"));
}

#[test]
fn p_is_always_the_number_of_copies() {
    let hosts =
        "127.0.0.2 a tcp unix - one\n127.0.0.3 b tcp unix - two\n127.0.0.4 c tcp unix - two\n";
    let located = |place: &str| {
        let plan = plan(&format!("m: w (type = slave {place});"), hosts, &Options::default());
        assert_eq!(plan.processors, plan.processes.len());
        layout(&plan)
    };
    assert_eq!(located(""), "w@a w1@b w2@c");
    assert_eq!(located("exec_loc = gone::/opt"), "w@a w1@b w2@c");
    assert_eq!(located("exec_loc = c::/"), "w@c w1@a w2@b");
    assert_eq!(located("exec_loc = c::/opt"), "w@c w1@b");
}

#[test]
fn names_are_unique_and_the_first_plain_module_gets_the_input() {
    let placed = plan("m: w (type = slave); m: w1, other;", "a:3\n", &Options::default());
    let named: Vec<_> = placed.processes.iter().map(|p| (p.name.as_str(), p.stdin)).collect();
    assert_eq!(
        named,
        [("w", false), ("w#1", false), ("w2", false), ("w1", true), ("other", false)]
    );
}

#[test]
fn a_pipe_lives_with_its_one_reader() {
    let statements = "m: source -> f: p (type = pipe) -> m: sink (type = slave);";
    let placed = plan(statements, "a\nb\n", &workers(1));
    assert_eq!(layout(&placed), "source@b sink@a p@a");
    assert_eq!(placed.objects[0].kind, PlacedKind::Pipe { writer: 0, reader: 1 });
    let error = Plan::new(&parse(statements), &pool("a\n"), &workers(2)).unwrap_err();
    assert!(error.to_string().contains("the slave `sink` runs as 2 copies"));
}

#[test]
fn a_reader_of_a_file_waits_for_its_other_writers() {
    let statements = "m: first -> f: x -> m: w (type = slave) -> f: x -> m: last;";
    let placed = plan(statements, "a:2\n", &Options::default());
    let waits: Vec<Vec<_>> = (0..4).map(|process| placed.waits_for(process).collect()).collect();
    assert_eq!(waits, [vec![], vec![0], vec![0], vec![0, 1, 2]]);
}
