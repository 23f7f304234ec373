// What `sng prun` would do for an example in the documentation: a real daemon, and a ticket.
// The module has the spaces `tasks` and `results`, and a pipe to itself from `out` to `in`.
{
    use std::io::{BufRead, BufReader, Write};

    use sng_wire::control::{self, Io, Kind, Object, Report, Setup};

    let secret = sng_wire::Secret::random().unwrap();
    let pipe = Kind::Pipe { writer: 0, reader: 0 };
    let objects = [("tasks", Kind::Space), ("results", Kind::Space), ("pipe", pipe)];
    let setup = Setup {
        io: Some(Io::Epoll),
        objects: objects.map(|(name, kind)| Object { name: name.into(), kind }).into(),
        ..Setup::new(secret.clone(), 0)
    };
    let (mut ours, theirs) = std::os::unix::net::UnixStream::pair().unwrap();
    ours.write_all(&control::line(&setup)).unwrap();
    std::thread::spawn(move || tsh::serve_run(theirs));
    let line = BufReader::new(&ours).lines().next().unwrap().unwrap();
    assert!(matches!(serde_json::from_str(&line), Ok(Report::Ready(_))), "{line}");
    std::mem::forget(ours);

    let bindings = [
        ("tasks", "space", 0),
        ("results", "space", 1),
        ("out", "pipe_writer", 2),
        ("in", "pipe_reader", 2),
    ];
    let bindings = bindings.map(|(name, access, object)| {
        serde_json::json!({"name": name, "access": access, "daemon": 0, "object": object})
    });
    let ticket = serde_json::json!({
        "format": 1, "secret": secret, "module": 0, "name": "example", "processors": 1,
        "factor": 0, "threshold": 1, "debug": 0, "args": [], "objects": bindings,
        "rank": 0, "batch": false, "spare_spaces": false,
        "daemons": [sng_wire::net::Endpoint::local(&secret, 0)],
    });
    // SAFETY: the daemon, on the only other thread, does not read the environment from C.
    unsafe { std::env::set_var(sng_wire::ticket::VARIABLE, ticket.to_string()) };
}
