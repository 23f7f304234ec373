//! A module that does to its ring whatever a string of bytes says, beside one that behaves.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;

use sng_wire::control::Report;
use sng_wire::frame::{Op, Outcome, flag};
use sng_wire::journal;
use sng_wire::ring::{LANE_BYTES, Memory, Word};

use super::connection::{Connection, Route, frame};
use super::network::{HOME, Network, PIPE_OWNER};

const PIPE: u32 = 2;

const WORDS: [Word; Word::COUNT] = {
    use Word::*;
    [
        RequestTail,
        RequestHead,
        ReplyTail,
        ReplyHead,
        DealTail,
        DealHead,
        Attention,
        DaemonCpu,
        Sleeper,
    ]
};

/// Carries out one instruction. It never waits, whatever has become of the ring.
fn misbehave(connection: &mut Connection, [kind, a, b, c]: [u8; 4]) {
    let Some((end, memory)) = &mut connection.ring else { return };
    let (word, number) = (WORDS[usize::from(a) % WORDS.len()], u16::from_le_bytes([b, c]));
    let name = &[b't', b'*', b][usize::from(c % 2)..=usize::from(c % 2 + a % 2)];
    match kind % 16 {
        0..3 => {
            for name in 0..a % 32 {
                _ = end.write(&frame(Op::Put, flag::QUIET, 0, &[b't', name], &vec![c; b.into()]));
            }
        }
        3..6 => _ = end.write(&frame(Op::Get, flag::AHEAD, 0, &b"t*"[usize::from(a < 9)..], b"")),
        6 => _ = end.claim(usize::MAX, &mut Vec::new(), |_| true),
        7 => _ = end.read(&mut vec![0; number.into()]),
        8 | 9 => {
            let body = &[b; 16][..[0, 4, 8, 16][usize::from(c / 4 % 4)]];
            let mut request =
                frame(Op::Put, 1 << (b % 8) >> 1 >> (c % 2), (c / 64).into(), name, body);
            request[0] = a / 2 % 20;
            _ = end.write(&request);
        }
        10 => _ = end.write(&frame(Op::Put, a & flag::QUIET, 0, name, &vec![0; number.into()])),
        11 => _ = end.write(&[a, b, c]),
        12 => {
            let nudged =
                memory.load(word, Relaxed).wrapping_add_signed(number.cast_signed().into());
            memory.store(word, nudged, Relaxed);
        }
        13 => memory.store(word, u64::from(b).rotate_right(c.into()), Relaxed),
        14 => memory.write(usize::from(a % 3) * LANE_BYTES + usize::from(number / 8), &[a, b, c]),
        _ => _ = end.may_sleep(sng_wire::ring::Want::Reply),
    }
    // The announcement would put a scribbled counter right.
    if matches!(kind % 16, 12 | 13) {
        connection.socket.send(&[0])
    } else {
        connection.announce(true)
    }
}

/// Uses the space that the scribbler has been dealt from, and a pipe that it has no right to.
async fn behave(connection: &mut Connection, round: u8) {
    let fetch = if round.is_multiple_of(4) { Op::Get } else { Op::Read };
    let found = connection.call(&frame(fetch, flag::NO_WAIT, 0, b"*", b"")).await.outcome;
    assert!(matches!(found, Outcome::Tuple | Outcome::Miss));
    let sent = connection.call(&frame(Op::Send, 0, PIPE, b"", &[round; 100])).await;
    let received = connection.call(&frame(Op::Receive, 0, PIPE, b"", b"")).await;
    assert_eq!((sent.outcome, received.body), (Outcome::Done, vec![round; 100]));
}

/// Panics if the scribbler harms the daemons or their other client.
pub fn play(script: &[u8]) {
    let Some((&setting, script)) = script.split_first() else { return };
    let mut network = Network::new(setting.into(), 1, 200_000);
    let route = Route::Ring { host: usize::from(setting % 2), is_lazy: setting % 4 < 2 };
    let (script, has_ended) = (script.as_chunks().0.to_vec(), Rc::new(Cell::new(false)));
    let rounds = u8::try_from(script.len() / 8).unwrap_or(u8::MAX);

    let (shared, ended) = (network.shared.clone(), has_ended.clone());
    network.spawn(async move {
        let mut connection = Connection::open(&shared, 1, route).await;
        for instruction in script {
            misbehave(&mut connection, instruction);
            for _ in 0..instruction[0] / 16 {
                shared.pause().await;
            }
        }
        shared.until(|| ended.get()).await;
    });
    let shared = network.shared.clone();
    network.spawn(async move {
        let mut connection = Connection::open(&shared, PIPE_OWNER, route).await;
        for round in 0..=rounds {
            behave(&mut connection, round).await;
        }
    });
    network.run(|_| {});
    assert!(network.programs[1].is_none(), "the other client is stuck");

    has_ended.set(true);
    network.run(|_| {});
    // Each clear may let in more of the scribbler's puts.
    while network.hosts[HOME].node.status().objects.iter().any(|it| it.items > 0) {
        let shared = network.shared.clone();
        network.spawn(async move {
            let mut connection = Connection::open(&shared, PIPE_OWNER, route).await;
            for object in 0..PIPE {
                connection.call(&frame(Op::Clear, 0, object, b"", b"")).await;
            }
        });
        network.run(|_| {});
        assert!(network.programs.iter().all(Option::is_none), "a clear is stuck");
    }
    // If it has enlisted, its journal outlives it until the launcher says otherwise.
    network.hosts[HOME].journal(&journal::Order::Retire(1));
    let home = &network.hosts[HOME].node;
    assert!(home.memory() == 0 && home.status().objects.iter().all(|it| it.waiting.is_empty()));
    for report in network.hosts.iter_mut().flat_map(|host| host.node.take_reports()) {
        assert!(
            matches!(&report, Report::Fault(line) if line.contains("put failed"))
                || matches!(report, Report::Journal(_)),
            "{report:?}"
        );
    }
}
