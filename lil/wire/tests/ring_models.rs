//! The ring's two ends, under every interleaving and reordering that loom can find.
#![allow(clippy::unwrap_used, reason = "a failed unwrap is a failed test")]

use std::sync::Arc;
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, SeqCst};

use loom::sync::atomic::{AtomicU8, AtomicU64, fence};
use loom::sync::mpsc;
use loom::thread;
use sng_wire::frame::{HEADER_BYTES, Header, Outcome};
use sng_wire::ring::{Attention, ClientEnd, DaemonEnd, Memory, Want, Word};
use zerocopy::IntoBytes;

/// Lanes of `N` bytes. The bytes are relaxed atomics, so one that is read too soon is an old one.
#[derive(Clone)]
struct Model<const N: usize> {
    words: Arc<[AtomicU64]>,
    bytes: Arc<[AtomicU8]>,
}

impl<const N: usize> Memory for Model<N> {
    const LANE_BYTES: usize = N;

    fn load(&self, word: Word, order: Ordering) -> u64 {
        self.words[word as usize].load(order)
    }

    fn store(&self, word: Word, value: u64, order: Ordering) {
        self.words[word as usize].store(value, order);
    }

    fn swap(&self, word: Word, value: u64) -> u64 {
        self.words[word as usize].swap(value, AcqRel)
    }

    fn swap_if(&self, word: Word, expected: u64, value: u64) -> bool {
        self.words[word as usize].compare_exchange(expected, value, AcqRel, Acquire).is_ok()
    }

    fn fence(&self) {
        fence(SeqCst);
    }

    fn write(&self, offset: usize, bytes: &[u8]) {
        for (cell, &byte) in self.bytes[offset..].iter().zip(bytes) {
            // Each store multiplies the interleavings, and the tuples differ in few bytes.
            if cell.load(Relaxed) != byte {
                cell.store(byte, Relaxed);
            }
        }
    }

    fn read(&self, offset: usize, buffer: &mut [u8]) {
        for (cell, byte) in self.bytes[offset..].iter().zip(buffer) {
            *byte = cell.load(Relaxed);
        }
    }
}

fn ring<const N: usize>() -> (ClientEnd<Model<N>>, DaemonEnd<Model<N>>) {
    let memory = Model {
        words: (0..Word::COUNT).map(|_| AtomicU64::new(0)).collect(),
        bytes: (0..3 * N).map(|_| AtomicU8::new(0)).collect(),
    };
    (ClientEnd::new(memory.clone()), DaemonEnd::new(memory))
}

/// `LOOM_MAX_PREEMPTIONS` searches deeper.
fn model(test: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(3);
    builder.check(test);
}

/// One more than a lane of two holds, so that the writer waits for room and wraps.
const MESSAGE: [u8; 3] = [1, 2, 3];

/// A lost wake-up leaves both threads on their bells, which loom reports as a deadlock.
#[test]
fn requests_reach_a_daemon_that_parks_from_a_client_that_sleeps_for_room() {
    model(|| {
        let (mut client, mut daemon) = ring::<2>();
        let ((wake_daemon, daemon_bell), (wake_client, client_bell)) =
            (mpsc::channel(), mpsc::channel());
        let module = thread::spawn(move || {
            let mut unsent = &MESSAGE[..];
            while !unsent.is_empty() {
                unsent = &unsent[client.write(unsent).unwrap()..];
                if client.announce(false) {
                    wake_daemon.send(()).unwrap();
                }
                if !unsent.is_empty() && client.may_sleep(Want::Room).unwrap() {
                    client_bell.recv().unwrap();
                }
            }
            client_bell
        });
        let mut received = Vec::new();
        while received.len() < MESSAGE.len() {
            daemon.attend(Attention::Parked);
            if daemon.poll().unwrap() == 0 {
                daemon_bell.recv().unwrap();
            } else if daemon.read(usize::MAX, &mut received) > 0 && daemon.must_wake(Want::Room) {
                wake_client.send(()).unwrap();
            }
        }
        assert_eq!(received, MESSAGE);
        drop(module.join().unwrap());
    });
}

/// A napping daemon would look again by itself, but a client that waits must not depend on that.
#[test]
fn replies_reach_a_client_that_sleeps_from_a_daemon_that_naps_for_room() {
    model(|| {
        let (mut client, mut daemon) = ring::<2>();
        let ((wake_daemon, daemon_bell), (wake_client, client_bell)) =
            (mpsc::channel(), mpsc::channel());
        let module = thread::spawn(move || {
            let (mut received, mut filled) = ([0; MESSAGE.len()], 0);
            while filled < received.len() {
                let count = client.read(&mut received[filled..]).unwrap();
                filled += count;
                if count == 0 && client.announce(true) {
                    wake_daemon.send(()).unwrap();
                }
                if count == 0 && client.may_sleep(Want::Reply).unwrap() {
                    client_bell.recv().unwrap();
                }
            }
            assert_eq!(received, MESSAGE);
            client_bell
        });
        let mut unsent = &MESSAGE[..];
        while !unsent.is_empty() {
            daemon.attend(Attention::Napping);
            let count = daemon.write(unsent).unwrap();
            unsent = &unsent[count..];
            if count == 0 {
                daemon_bell.recv().unwrap();
            } else if daemon.must_wake(Want::Reply) {
                wake_client.send(()).unwrap();
            }
        }
        drop(module.join().unwrap());
    });
}

const TUPLE_BYTES: usize = HEADER_BYTES + 2;

/// Its name and its value are both the byte `number`.
fn tuple(number: u8) -> Vec<u8> {
    [Header::new(Outcome::Tuple as u8, 0, 1, 1).as_bytes(), &[number; 2]].concat()
}

fn claim_twice<const N: usize>(mut client: ClientEnd<Model<N>>) -> thread::JoinHandle<Vec<u8>> {
    thread::spawn(move || {
        let mut bytes = Vec::new();
        let claim = |_| {
            let name_len = client.claim(usize::MAX, &mut bytes, |_| true)?;
            assert_eq!((name_len, &bytes[..]), (1, &[bytes[0]; 2][..]), "a tuple is torn");
            Some(bytes[0])
        };
        (0..2).filter_map(claim).collect()
    })
}

#[test]
fn a_dealt_tuple_is_claimed_or_recalled_and_never_both() {
    model(|| {
        let (client, mut daemon) = ring::<{ 2 * TUPLE_BYTES }>();
        daemon.deal(&tuple(1)).unwrap();
        let module = claim_twice(client);
        daemon.deal(&tuple(2)).unwrap();
        let seen = daemon.new_claims().unwrap().unwrap_or(0);
        let position = daemon.recall();
        let claimed = module.join().unwrap();
        assert!([1, 2].starts_with(&claimed) && seen <= position);
        assert_eq!(position, (claimed.len() * TUPLE_BYTES) as u64);
    });
}

#[test]
fn a_claim_never_yields_the_bytes_that_were_dealt_over_a_recalled_tuple() {
    model(|| {
        let (client, mut daemon) = ring::<TUPLE_BYTES>();
        daemon.deal(&tuple(1)).unwrap();
        let module = claim_twice(client);
        let mut gone = Vec::from_iter((daemon.recall() > 0).then_some(1));
        daemon.deal(&tuple(2)).unwrap();
        gone.extend((daemon.recall() > TUPLE_BYTES as u64).then_some(2));
        assert_eq!(module.join().unwrap(), gone);
    });
}
