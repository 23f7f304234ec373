//! Any bytes as the files of `--journal`: as they are, or as changes to a real journal, whose
//! checksums are then made right. The home refuses them, or goes on from them.
#![no_main]

#[allow(dead_code, reason = "other targets use more of it")]
#[path = "support/daemon.rs"]
mod daemon;
#[allow(dead_code, reason = "the simulation uses more of it")]
#[path = "../tsh/node/tests/support/disk.rs"]
mod disk;
#[path = "support/journals.rs"]
mod journals;
#[path = "support/sockets.rs"]
mod sockets;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::LazyLock;

use disk::{Drive, Image, Platter};
use journals::{enlist, entry, frame};
use sng_wire::frame::Op;
use tsh_node::disk::Volume;
use twox_hash::XxHash3_64;

const MAGIC: &[u8] = b"sng-journal 1\n";

/// Two checkpoints of a run with tuples, messages, skipped tasks, a commit and a file of calls.
static SAMPLE: LazyLock<Image> = LazyLock::new(|| {
    let platter = Rc::new(RefCell::new(Platter::new(Image::new(), 0)));
    let mut daemon = daemon::start_home(Drive::new(&platter), true).unwrap();
    let call = |op: Op, name: &str, body: &[u8]| frame([op as u8, 0, 0], name.as_bytes(), body);
    let note = |number| call(Op::Note, "", &entry([number, 0, 0], &[1; 20]));
    for module in 0..3 {
        daemon::join(&mut daemon, module);
        daemon.feed(module, &enlist([0, 0, 0]));
    }
    daemon.feed(0, &call(Op::Put, "B", &vec![0; 64 << 10]));
    daemon.feed(1, &[call(Op::Read, "B", b""), note(10), note(11)].concat());
    daemon.feed(0, &call(Op::Put, "B", b"b"));
    for _ in 0..2 {
        let tasks = ["t1", "t2", "t3"].map(|name| call(Op::Put, name, b"task")).concat();
        daemon.feed(0, &[tasks, frame([Op::Send as u8, 0, 2], b"", b"m"), note(14)].concat());
        let task = [call(Op::Read, "B", b""), call(Op::Get, "t*", b""), call(Op::Put, "r", b"")];
        daemon.feed(2, &task.concat().repeat(2));
        journals::save(&mut daemon);
    }
    let image = platter.borrow_mut().cut_power();
    assert!(parts(&image[&Volume::State]).len() == 4 && image.len() == 2);
    image
});

/// The outline and the data of each record.
fn parts(state: &[u8]) -> Vec<Vec<u8>> {
    let (mut rest, mut parts) = (&state[MAGIC.len()..], Vec::new());
    while let Some(lengths) = rest.split_off(..16) {
        for len in lengths.as_chunks().0.iter().map(|it| usize::from_le_bytes(*it)) {
            parts.push(rest.split_off(..len).unwrap().into());
        }
        rest = &rest[8..];
    }
    parts
}

/// The reverse.
fn state(parts: &[Vec<u8>]) -> Vec<u8> {
    let (mut state, mut start) = (MAGIC.to_vec(), 0);
    for record in parts.chunks(2) {
        state.extend(record.iter().flat_map(|it| it.len().to_le_bytes()));
        state.extend(record.concat());
        state.extend(XxHash3_64::oneshot_with_seed(start as u64, &state[start..]).to_le_bytes());
        start = state.len();
    }
    state
}

libfuzzer_sys::fuzz_target!(|changes: Vec<([u8; 3], &[u8])>| {
    let mut image = SAMPLE.clone();
    let (mut parts, mut raw) = (parts(&image[&Volume::State]), Image::new());
    for ([what, at, removed], bytes) in changes {
        let volume = [Volume::State, Volume::Floor, Volume::Calls(at.into())];
        if let Some(&volume) = volume.get(usize::from(255 - what)) {
            raw.insert(volume, bytes.into());
            continue;
        }
        let part = &mut parts[usize::from(what % 4)];
        let start = (usize::from(what / 4 % 4) << 8 | usize::from(at)) % (part.len() + 1);
        let removed = if removed < 128 { bytes.len() } else { (removed % 8).into() };
        part.splice(start..part.len().min(start + removed), bytes.iter().copied());
    }
    image.insert(Volume::State, state(&parts));
    image.extend(raw);
    let _ = journals::resume(image);
});
