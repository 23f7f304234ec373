//! `fah` itself, through the Rust client and through literal bytes.

use std::fs;
use std::io::{BufRead, ErrorKind, Read, Seek, SeekFrom, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::thread;

use nix::sys::signal::{Signal, kill};
use nix::sys::stat::Mode;
use nix::unistd::mkfifo;
use sng_wire::control::{Io, Order, Report};
use sng_wire::handshake::{Greeting, Hello, Versions};
use zerocopy::{FromBytes, IntoBytes};

use super::fixture::{Daemon, each_driver};
use crate::support::{SNG, Sandbox, run, wait_until};

const MIB: u32 = 1 << 20;

fn frame(code: u8, flags: u8, length: u32, value: u64, body: &[u8]) -> Vec<u8> {
    [&[code, flags, 0, 0][..], &length.to_le_bytes(), &value.to_le_bytes(), body].concat()
}

/// The next reply's code and body.
fn reply(stream: &mut UnixStream) -> (u8, Vec<u8>) {
    let mut header = [0; 16];
    stream.read_exact(&mut header).unwrap();
    let mut body = vec![0; u32::from_le_bytes(header[4..8].try_into().unwrap()) as usize];
    stream.read_exact(&mut body).unwrap();
    (header[0], body)
}

/// All that comes until the daemon hangs up.
fn rest(stream: &mut UnixStream) -> Vec<u8> {
    let mut bytes = Vec::new();
    let _ = stream.read_to_end(&mut bytes);
    bytes
}

fn assert_serves(daemon: &Daemon) {
    let mut file = daemon.module().file("other", "w+").unwrap();
    file.write_all(b"still here").unwrap();
    file.rewind().unwrap();
    assert_eq!(std::io::read_to_string(&mut file).unwrap(), "still here");
    file.close().unwrap();
}

#[test]
fn the_bytes_are_as_documented() {
    each_driver(|io| {
        let mut daemon = Daemon::start(io);
        let path = daemon.sandbox.path("other").display().to_string();
        let mut stream = daemon.join();
        let requests = [
            frame(1, 0, 4, 1, b"w+\0m"),
            frame(6, 0, 0, 0, b""),
            frame(3, 1, 5, 2, b"hello"),
            frame(2, 0, 99, 3, b""),
            frame(2, 0, 99, 7, b""),
            frame(4, 0, 0, 0, b""),
            frame(5, 0, 0, 0, b""),
        ];
        stream.write_all(&requests.concat()).unwrap();
        let done = |value| frame(128, 0, 0, value, b"");
        let replies = [
            frame(128, 14, path.len().try_into().unwrap(), 0, path.as_bytes()),
            done(7),
            [frame(130, 0, 4, 0, b"ello"), done(0)].concat(),
            [frame(130, 0, 0, 0, b""), done(0)].concat(),
            done(7),
            done(0),
        ];
        assert_eq!(rest(&mut stream), replies.concat());
        let status = daemon.status();
        let counts = &status.objects[1];
        assert_eq!((counts.bytes, counts.bytes_in, counts.bytes_out), (7, 5, 4));
        assert_eq!(status.joined, [5]);
        daemon.finish();
    });
}

#[test]
fn a_bad_request_harms_only_its_own_connection() {
    each_driver(|io| {
        let daemon = Daemon::start(io);
        daemon.sandbox.write("data", "kept");
        let mut stream = daemon.join();
        stream.write_all(&frame(1, 0, 1, 2, b"r")).unwrap();
        assert_eq!(reply(&mut stream), (129, b"the run has no file numbered 2".into()));

        for last in [frame(99, 0, 0, 0, b""), frame(2, 0, MIB + 1, 0, b"")] {
            let mut stream = daemon.join();
            let (open, write) = (frame(1, 0, 1, 0, b"r"), frame(3, 1, 1, 0, b"x"));
            stream.write_all(&[open, frame(2, 0, 9, u64::MAX, b""), write].concat()).unwrap();
            assert_eq!([(); 3].map(|()| reply(&mut stream).0), [128, 129, 129]);
            stream.write_all(&last).unwrap();
            assert_eq!(rest(&mut stream), b"");
        }
        assert_eq!(daemon.sandbox.read("data"), "kept");
        assert_serves(&daemon);
        daemon.finish();
    });
}

#[test]
fn only_a_client_with_the_secret_and_a_common_version_is_served() {
    let mut silent = Vec::new();
    each_driver(|io| {
        let mut daemon = Daemon::start(io);
        let idler = daemon.connect();
        let mut ticket = daemon.ticket();
        ticket.secret = [8; 32].into();
        let error = lil::Module::with_ticket(ticket).unwrap().file("data", "w").err().unwrap();
        assert!(error.to_string().contains("the secret is wrong"), "{error}");
        assert!(!daemon.sandbox.path("data").exists());
        assert_eq!(daemon.status().joined, [0; 0]);

        let mut stream = daemon.connect();
        let greeting = Greeting::read_from_io(&mut stream).unwrap();
        let future = Versions { oldest: 900, newest: 901 };
        let hello = Hello::new(&greeting, &daemon.secret, 3, future, [0; 16]);
        stream.write_all(hello.as_bytes()).unwrap();
        assert_eq!(rest(&mut stream).len(), 36);
        let report = daemon.report();
        assert!(
            matches!(report, Report::Incompatible { module: 3, versions } if versions == future)
        );
        silent.push((daemon, idler));
    });
    for (daemon, mut idler) in silent {
        assert_eq!(rest(&mut idler).len(), size_of::<Greeting>());
        assert_serves(&daemon);
    }
}

#[test]
fn a_truncation_during_a_send_voids_those_bytes() {
    each_driver(|io| {
        let daemon = Daemon::start(io);
        daemon.sandbox.write("data", vec![b'x'; 32 << 20]);
        let mut stream = daemon.join();
        // Backwards, so that nothing is mapped ahead.
        let reads = (0..32).rev().flat_map(|at| frame(2, 0, MIB, at << 20, b""));
        stream
            .write_all(&frame(1, 0, 1, 0, b"r").into_iter().chain(reads).collect::<Vec<_>>())
            .unwrap();
        assert_eq!(reply(&mut stream).0, 128);

        // The socket fills, which leaves the daemon in the middle of a mapping.
        let (pid, path) = (daemon.process.pid(), daemon.sandbox.path("data"));
        wait_until("the daemon is stopped in a send", || {
            kill(pid, Signal::SIGCONT).unwrap();
            wait_until("it sleeps", || daemon.inspect("stat").contains(") S "));
            kill(pid, Signal::SIGSTOP).unwrap();
            wait_until("it stops", || daemon.inspect("stat").contains(") T "));
            daemon.inspect("maps").lines().any(|line| line.ends_with("/data"))
        });
        fs::File::options().write(true).open(path).unwrap().set_len(100).unwrap();
        kill(pid, Signal::SIGCONT).unwrap();
        assert_serves(&daemon);

        let answers = [(); 32].map(|()| (reply(&mut stream).1, reply(&mut stream).0));
        let (void, valid): (Vec<_>, Vec<_>) = answers.iter().partition(|answer| answer.1 == 131);
        assert_eq!(void.len(), 1);
        assert!(valid.iter().all(|(bytes, code)| *code == 128 && !bytes.contains(&0)));
        assert_eq!((answers[30].0.len(), answers[31].0.len()), (0, 100));
        daemon.finish();
    });
}

#[test]
fn a_reader_of_a_truncated_file_gets_true_bytes_and_then_the_end() {
    each_driver(|io| {
        let daemon = Daemon::start(io);
        for kept in [0, (10 << 20) + 300_001, (17 << 20) + 5] {
            daemon.sandbox.write("data", vec![b'x'; 32 << 20]);
            let mut file = daemon.module().file("data", "r").unwrap();
            let mut bytes = vec![0; 10 << 20];
            file.read_exact(&mut bytes).unwrap();
            let path = daemon.sandbox.path("data");
            fs::File::options().write(true).open(path).unwrap().set_len(kept).unwrap();
            file.read_to_end(&mut bytes).unwrap();
            assert!((kept..18 << 20).contains(&(bytes.len() as u64)), "{}", bytes.len());
            assert!(!bytes.contains(&0));
        }
        daemon.finish();
    });
}

#[test]
fn a_long_read_gets_every_byte_whatever_the_size_of_its_calls() {
    let words: Vec<u32> = (0..9_000_001).collect();
    each_driver(|io| {
        let daemon = Daemon::start(io);
        daemon.sandbox.write("data", words.as_bytes());
        for size in [5_003, 700_001, 1 << 20] {
            let mut file = daemon.module().file("data", "r").unwrap();
            let mut buffer = vec![0; size];
            for piece in words.as_bytes().chunks(size) {
                file.read_exact(&mut buffer[..piece.len()]).unwrap();
                assert!(buffer.starts_with(piece));
            }
            assert_eq!(file.read(&mut buffer).unwrap(), 0);
        }
    });
}

#[test]
fn clients_that_wait_for_a_fifo_stall_nobody() {
    each_driver(|io| {
        let mut daemon = Daemon::start(io);
        mkfifo(&daemon.sandbox.path("data"), Mode::S_IRWXU).unwrap();
        let module = daemon.module();
        // More than the threads that one file may occupy.
        let crowd = [(); 12].map(|()| daemon.join()).map(|mut stream| {
            stream.write_all(&frame(1, 0, 1, 0, b"w")).unwrap();
            stream
        });
        assert_serves(&daemon);
        let mut reader = module.file("data", "r").unwrap();
        assert_eq!(reader.stream_position().unwrap_err().kind(), ErrorKind::NotSeekable);
        let crowd = crowd.map(|mut stream| (reply(&mut stream).0, stream));
        assert!(crowd.iter().all(|(code, _)| *code == 128));

        let reader = thread::spawn(move || reader.lines().map(Result::unwrap).collect::<Vec<_>>());
        let mut writer = module.file("data", "w").unwrap();
        writer.write_all(b"first\n").and_then(|()| writer.flush()).unwrap();
        wait_until("the line is read", || daemon.status().objects[0].bytes_out == 6);
        assert_serves(&daemon);
        writer.write_all("more\n".repeat(100_000).as_bytes()).unwrap();
        drop((writer, crowd));
        let lines = reader.join().unwrap();
        assert_eq!((lines.len(), &*lines[0], &*lines[100_000]), (100_001, "first", "more"));
        daemon.finish();
    });
}

#[test]
fn out_of_descriptors_an_open_fails_and_later_works() {
    // An open file takes two, so the last goes to its connection under one limit and to the file
    // under the other.
    run_out_of_descriptors(40);
    run_out_of_descriptors(41);
}

fn run_out_of_descriptors(limit: usize) {
    let limited = |sandbox: &Sandbox| {
        let mut command = sandbox.command("sh");
        command.args(["-c", &format!("ulimit -n {limit} && exec \"$0\" fah --managed"), SNG]);
        command
    };
    each_driver(|io| {
        let daemon = Daemon::start_by(limited, io);
        let (module, mut files) = (daemon.module(), Vec::new());
        let refusal = |files: &mut Vec<_>| loop {
            match module.file("data", "a") {
                Ok(file) => files.push(file),
                Err(error) => break error.to_string(),
            }
        };
        assert!(refusal(&mut files).ends_with("/data: Too many open files"));
        // Idle connections take the last descriptors, one by one, and then the spare.
        let idlers = [(); 8].map(|()| daemon.connect());
        files[0].write_all(b"x").and_then(|()| files[0].flush()).unwrap();
        wait_until("the daemon rests", || daemon.inspect("stat").contains(") S "));
        drop(idlers);
        assert!(refusal(&mut files).ends_with("/data: Too many open files"));
        files.into_iter().for_each(|file| file.close().unwrap());
        assert_serves(&daemon);
        daemon.finish();
    });
}

#[test]
fn a_dropped_file_is_flushed_and_a_failure_then_is_a_loss() {
    each_driver(|io| {
        let mut daemon = Daemon::start(io);
        let module = daemon.module();
        let mut file = module.file("data", "w").unwrap();
        assert_eq!(file.seek(SeekFrom::Start(2)).unwrap(), 2);
        file.write_all(b"kept").unwrap();
        drop(file);
        assert_eq!(daemon.sandbox.read("data"), "\0\0kept");

        std::os::unix::fs::symlink("/dev/full", daemon.sandbox.path("other")).unwrap();
        let mut file = module.file("other", "w").unwrap();
        file.write_all(b"lost").unwrap();
        drop(file);
        let Report::Lost(5, text) = daemon.order(&Order::Audit(5)) else { panic!("no loss") };
        assert!(text.starts_with("lost output: cannot write /"), "{text}");
        assert!(matches!(daemon.report(), Report::Audited(5)));

        let mut file = module.file("other", "w").unwrap();
        file.write_all(b"told").unwrap();
        assert_eq!(file.flush().unwrap_err().kind(), ErrorKind::StorageFull);
        drop(file);
        assert!(matches!(daemon.order(&Order::Finish), Report::Lost(5, _)));
        assert!(matches!(daemon.report(), Report::Finished(_)));
    });
}

#[test]
fn the_daemon_ends_with_its_agent_and_its_clients_are_told() {
    each_driver(|io| {
        let daemon = Daemon::start(io);
        mkfifo(&daemon.sandbox.path("data"), Mode::S_IRWXU).unwrap();
        let mut reader = daemon.module().file("data", "r").unwrap();
        let mut writer = daemon.module().file("other", "w").unwrap();
        let reader = thread::spawn(move || reader.read(&mut [0]).unwrap_err().to_string());
        writer.write_all(b"held").unwrap();
        daemon.control.shutdown(Shutdown::Both).unwrap();
        daemon.process.finish().succeeds();
        assert!(reader.join().unwrap().contains("lost the connection"));
        assert!(matches!(writer.close(), Err(lil::Error::Lost(_))));
    });
}

#[test]
fn where_io_uring_is_refused_it_says_why_and_uses_epoll_unless_forced() {
    let refused = |sandbox: &Sandbox| {
        sandbox.compile("running/refuse_uring");
        let mut command = sandbox.command(sandbox.path("refuse_uring"));
        command.args([&nix::libc::EPERM.to_string(), SNG, "fah", "--managed"]);
        command
    };
    let Report::Ready(ready) = Daemon::attempt(refused, None).1 else { panic!("not ready") };
    assert_eq!(ready.io, Io::Epoll);
    assert!(ready.fallback.unwrap().contains("os error"));
    let forced = Daemon::attempt(refused, Some(Io::Uring)).1;
    assert!(matches!(forced, Report::Failed(why) if why.contains("io_uring")));
    assert_serves(&Daemon::start_by(refused, Io::Epoll));
}

#[test]
fn ten_times_the_data_takes_no_more_memory() {
    let build = Sandbox::new();
    build.compile("files/scenes");
    each_driver(|io| {
        let daemon = Daemon::start(io);
        let mut ticket = daemon.ticket();
        ticket.args = vec!["flat_memory".into(), daemon.process.pid().to_string()];
        let mut program = build.command(build.path("scenes"));
        run(program.env(sng_wire::ticket::VARIABLE, ticket.encode().unwrap())).succeeds();
    });
}

/// The ring's writes do not count as those of a system call.
#[test]
fn appends_stay_off_the_ring() {
    each_driver(|io| {
        let daemon = Daemon::start(io);
        let mut file = daemon.module().file("data", "a").unwrap();
        file.write_all(&vec![b'x'; 1 << 20]).unwrap();
        file.close().unwrap();
        assert!(sng_wire::resources::field(&daemon.inspect("io"), "wchar:").unwrap() >= 1 << 20);
        daemon.finish();
    });
}
