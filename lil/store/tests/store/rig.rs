//! A store with a space and a pipe, and members that all live in this process.

use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use sng_shm::Region;
use sng_store::limits::LARGE_BYTES;
use sng_store::{
    Ask, Fetched, Found, Keeper, Locked, Patience, Port, Process, Room, Store, TapeReader, Value,
};

pub const SPACE: u32 = 0;
pub const PIPE: u32 = 1;

/// A memory limit that no test reaches by accident.
pub const AMPLE: u64 = 64 << 20;

pub const LARGE: usize = LARGE_BYTES + 100;

pub const READ: Ask = Ask { takes: false, ..Ask::GET };

/// A name and a value.
pub type Tuple = (String, Vec<u8>);

/// Counts the times that members have woken the daemon.
#[derive(Clone, Default)]
pub struct Bell(Arc<AtomicU32>);

impl Bell {
    pub fn has_rung(&self) -> bool {
        self.0.swap(0, Relaxed) > 0
    }
}

impl Process for Bell {
    fn ring(&self) {
        self.0.fetch_add(1, Relaxed);
    }
}

pub struct Rig {
    pub keeper: Keeper,
    /// The members' mapping.
    pub region: Arc<Region>,
    pub bell: Bell,
    /// The number of the last port's module.
    pub modules: u32,
    /// What [`Store::occupied`] says of a new store.
    pristine: u64,
}

impl Rig {
    pub fn new(limit: u64) -> Self {
        let mut keeper = Keeper::new(&[false, true], 2, limit).unwrap();
        let region = Arc::new(Region::open(keeper.admit(0).unwrap().1.as_fd()).unwrap());
        Self {
            pristine: keeper.store().occupied(),
            keeper,
            region,
            bell: Bell::default(),
            modules: 0,
        }
    }

    pub fn store(&self) -> &Arc<Store> {
        self.keeper.store()
    }

    /// A thread of a new member, in a module of its own.
    pub fn port(&mut self) -> Box<Port> {
        self.port_in(self.bell.clone())
    }

    pub fn port_in(&mut self, process: impl Process + 'static) -> Box<Port> {
        self.modules += 1;
        let member = self.keeper.admit(self.modules).unwrap().0;
        Port::new(
            Store::join(self.region.clone(), member, Box::new(process)).unwrap(),
            self.modules,
        )
    }

    /// An object, locked by the daemon.
    pub fn locked(&self, object: u32) -> Locked<'_> {
        Locked::new(self.store(), object).unwrap()
    }

    /// Takes all that an object holds.
    pub fn drain(&self, object: u32) -> Vec<Tuple> {
        let (mut locked, mut found) = (self.locked(object), Found::default());
        let next = || locked.fetch(b"*", Ask::GET, &mut found).unwrap().then(|| tuple_of(&found));
        std::iter::from_fn(next).collect()
    }

    /// The entries on the first tape, as the daemon finds them once their thread has ended.
    pub fn collect_tape(&self) -> Vec<Vec<u8>> {
        self.keeper.reap().unwrap();
        let (mut reader, mut entries) = (TapeReader::all(self.store()).remove(0), Vec::new());
        reader.collect(self.store(), &mut [0; _], |_, bytes| entries.push(bytes.into())).unwrap();
        entries
    }

    /// Checks that an empty store, with no loans out, has all its memory back.
    pub fn assert_nothing_is_left(&mut self) {
        for object in [SPACE, PIPE] {
            // This leaves exactly the smallest ring, and the one chunk that is being filled.
            self.locked(object).put(b"", Value::Bytes(b""), Room::Granted).unwrap();
            assert_eq!(self.drain(object).len(), 1);
            rebuild(&mut self.locked(object));
        }
        self.keeper.clear_up().unwrap();
        self.keeper.make_room().unwrap();
        self.keeper.relax();
        for status in self.keeper.status().unwrap() {
            assert_eq!((status.items, status.bytes, status.waiting.len()), (0, 0, 0));
        }
        assert_eq!(self.store().used(), 0, "the account");
        assert_eq!(self.store().occupied(), self.pristine + 2 * 64 * 1024, "the heap");
    }
}

/// Moves the entries to a new ring, which no caller can tell.
pub fn rebuild(locked: &mut Locked<'_>) {
    locked.restore(&[]).unwrap();
}

/// Bytes that differ all along from those of another `mark`, and from themselves when shifted.
pub fn value(mark: u64, len: usize) -> Vec<u8> {
    let mut period = [0; 251];
    fastrand::Rng::with_seed(mark).fill(&mut period);
    let mut bytes = period.repeat(len.div_ceil(period.len()));
    bytes.truncate(len);
    bytes
}

pub fn tuple_of(found: &Found) -> Tuple {
    (String::from_utf8_lossy(found.name()).into_owned(), found.value().to_vec())
}

pub fn put(port: &mut Port, name: &str, value: &[u8]) -> bool {
    port.put(SPACE, name.as_bytes(), Value::Bytes(value), Room::Ordinary).unwrap()
}

/// It keeps no loan.
pub fn fetch(
    port: &mut Port,
    object: u32,
    pattern: &str,
    ask: Ask,
    patience: Patience,
) -> Option<Tuple> {
    let fetched = port.fetch(object, pattern.as_bytes(), ask, patience).unwrap();
    let tuple = (fetched == Fetched::Found).then(|| tuple_of(&port.found));
    port.found.loan = None;
    tuple
}

/// A get that does not wait.
pub fn get(port: &mut Port, pattern: &str) -> Option<Tuple> {
    fetch(port, SPACE, pattern, Ask::GET, Patience::None)
}

/// Repeats a pattern that has no match, until this thread's gets by it take no lock.
pub fn warm_up(port: &mut Port, pattern: &str) {
    (0..8).for_each(|_| assert_eq!(get(port, pattern), None));
}
