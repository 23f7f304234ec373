//! Driving the home of a run that recovers.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use sng_wire::frame::{HEADER_BYTES, Header, Op, Outcome};
use sng_wire::journal::{Asked, Call, Enlist, Enlisted, Entry, Order, Question, Replay, Step};
use tsh_node::Node;
use zerocopy::{FromBytes, IntoBytes};

use crate::daemon;
use crate::disk::{Drive, Image, Platter};
use crate::sockets::Sockets;

/// The calls that one replay is followed for.
const CALLS: usize = 200;

pub fn frame([code, flags, object]: [u8; 3], name: &[u8], body: &[u8]) -> Vec<u8> {
    let header = Header::new(code, 0, name.len(), body.len());
    [Header { flags, object: u32::from(object).into(), ..header }.as_bytes(), name, body].concat()
}

/// A `thread` of zero is a new one, and the others count from 1.
pub fn enlist([attempt, thread, origin]: [u8; 3]) -> Vec<u8> {
    let (attempt, thread) = (u32::from(attempt).into(), u32::from(thread).wrapping_sub(1).into());
    let enlist = Enlist { attempt, thread, origin: u64::from(origin).into() };
    frame([Op::Enlist as u8, 0, 0], b"", enlist.as_bytes())
}

/// One of any call and any answer, whose lengths are right.
pub fn entry([call, answer, text]: [u8; 3], data: &[u8]) -> Vec<u8> {
    let text = data.len().min((text % 4).into());
    let head = [1 + call % 16, 1 + answer % 6, text as u8, 0];
    let words = [(answer / 128).into(), (data.len() - text) as u32, (call / 16).into()];
    [&head, words.as_bytes(), data].concat()
}

pub fn obey(daemon: &mut Sockets<Node>, order: Order) {
    daemon.service.journal(order, &mut daemon.peers);
    daemon.pass(Duration::ZERO);
}

/// Has a checkpoint cut and saved, if there is anything to save.
pub fn save(daemon: &mut Sockets<Node>) {
    daemon.pass(Duration::from_millis(400));
    obey(daemon, Order::Seal(String::new()));
    (0..40).for_each(|_| daemon.pass(Duration::ZERO));
}

/// The body of the reply, unless the request is refused.
fn call(daemon: &mut Sockets<Node>, place: usize, request: &[u8]) -> Option<Vec<u8>> {
    daemon.feed(place, request);
    let reply = daemon.take(place, usize::MAX);
    (*reply.first()? != Outcome::Refused as u8).then(|| reply[HEADER_BYTES..].into())
}

/// Follows a journal by making each call that it wants, and a read between.
fn replay(daemon: &mut Sockets<Node>, place: usize, origin: u8) -> Option<()> {
    daemon::join(daemon, place);
    let enlisted =
        Enlisted::read_from_bytes(&call(daemon, place, &enlist([0, 0, origin]))?).ok()?;
    let (mut replay, mut wanted) = (Replay::new(&enlisted), (Call::Put, 0, Vec::new()));
    for turn in 0..CALLS {
        let question = Question { call: wanted.0, object: wanted.1, text: &wanted.2 };
        let question =
            if turn % 3 == 2 { Question { call: Call::Read, ..question } } else { question };
        match replay.answer(&Asked::new(question)).ok()? {
            Step::Feed(position) => {
                let excerpt = frame([Op::Excerpt as u8, 0, 0], b"", &position.to_le_bytes());
                let bytes = call(daemon, place, &excerpt)?;
                assert!(!bytes.is_empty(), "a journal is shorter than it was said to be");
                replay.feed(bytes.len()).copy_from_slice(&bytes);
            }
            Step::Live if replay.is_over() => break,
            Step::Live | Step::Miss => {}
            Step::Again if question.call == Call::Restore => _ = replay.take_commit(),
            _ => {
                let Entry { question, .. } = replay.entry().unwrap();
                wanted = (question.call, question.object, question.text.into());
            }
        }
    }
    call(daemon, place, &frame([Op::Replaying as u8, 0, 0], b"", b"")).map(drop)
}

/// Goes on from these files: it replays, works, saves and replaces. It fails if they are refused.
pub fn resume(image: Image) -> Result<(), String> {
    let platter = Rc::new(RefCell::new(Platter::new(image, 0)));
    let mut daemon = daemon::start_home(Drive::new(&platter), true)?;
    for module in 0..4 {
        for origin in [2, 1, 0] {
            replay(&mut daemon, module, origin);
        }
        for (op, name) in [(Op::Put, "t1"), (Op::Get, "t*")].repeat(2) {
            call(&mut daemon, module, &frame([op as u8, 0, 0], name.as_bytes(), b""));
        }
        call(
            &mut daemon,
            module,
            &frame([Op::Note as u8, 0, 0], b"", &entry([11, 0, 0], b"state")),
        );
        obey(&mut daemon, Order::Replace { module: module as u32, attempt: 1 });
    }
    save(&mut daemon);
    obey(&mut daemon, Order::Inspect);
    Ok(())
}
