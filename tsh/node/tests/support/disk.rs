//! A disk in memory, whose power can be cut. Only what a step of a saving has synced is sure to last.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io;
use std::rc::Rc;

use fastrand::Rng;
use tsh_node::disk::{Disk, Saving, Volume};

/// The files that a run finds.
pub type Image = BTreeMap<Volume, Vec<u8>>;

pub const FULL: &str = "the disk is full";

#[derive(Default)]
pub struct Platter {
    files: Image,
    /// So much of each is sure. The others may be missing altogether.
    synced: BTreeMap<Volume, usize>,
    /// These may come back.
    deleted: Image,
    /// The bytes that may still be written, if that is limited.
    pub room: Option<usize>,
    pub skips_syncs: bool,
    /// If present, it is given what a power cut would leave in and after each saving.
    pub history: Option<Vec<Image>>,
    random: Rng,
}

impl Platter {
    pub fn new(files: Image, seed: u64) -> Self {
        let synced = files.iter().map(|(&volume, bytes)| (volume, bytes.len())).collect();
        Self { files, synced, random: Rng::with_seed(seed), ..Self::default() }
    }

    /// What would be left, were the power cut now.
    pub fn cut_power(&mut self) -> Image {
        let (mut image, random) = (self.deleted.clone(), &mut self.random);
        image.retain(|_, _| random.bool());
        for (&volume, bytes) in &self.files {
            let Some(sure) = self.synced.get(&volume).copied().or(random.bool().then_some(0))
            else {
                continue;
            };
            let len = if random.bool() { bytes.len() } else { random.usize(sure..=bytes.len()) };
            let mut left = bytes[..len].to_vec();
            // A file's length may reach the disk before its blocks do.
            if random.u8(..3) == 0 {
                let start = random.usize(sure..=len);
                left[start..random.usize(start..=len)].fill(0);
            }
            image.insert(volume, left);
        }
        image
    }

    pub fn calls(&self) -> usize {
        self.files.keys().filter(|it| matches!(it, Volume::Calls(_))).count()
    }

    /// How many of so many bytes can be written.
    fn spend(&mut self, len: usize) -> usize {
        let granted = self.room.map_or(len, |it| it.min(len));
        self.room = self.room.map(|it| it - granted);
        granted
    }

    fn append(&mut self, volume: Volume, bytes: &[u8]) -> io::Result<()> {
        let len = self.spend(bytes.len());
        self.files.entry(volume).or_default().extend_from_slice(&bytes[..len]);
        if len == bytes.len() { Ok(()) } else { Err(io::Error::other(FULL)) }
    }

    fn replace(&mut self, volume: Volume, bytes: Vec<u8>) -> io::Result<()> {
        if self.spend(bytes.len()) < bytes.len() {
            return Err(io::Error::other(FULL));
        }
        self.files.insert(volume, bytes);
        self.sync(volume);
        Ok(())
    }

    fn sync(&mut self, volume: Volume) {
        self.synced.insert(volume, self.files[&volume].len());
    }

    fn remove(&mut self, calls: u64) {
        self.synced.remove(&Volume::Calls(calls));
        self.deleted.extend(self.files.remove_entry(&Volume::Calls(calls)));
    }

    fn remember(&mut self) {
        if let Some(mut history) = self.history.take() {
            history.push(self.cut_power());
            self.history = Some(history);
        }
    }

    /// Carries out one step of a saving. True after the last.
    fn advance(&mut self, saving: &Saving, step: u8) -> io::Result<bool> {
        match step {
            0 if self.skips_syncs => {}
            0 => saving.calls.iter().for_each(|&it| self.sync(Volume::Calls(it))),
            1 => {
                let mut record = Vec::new();
                saving.record.write_to(&mut record)?;
                match saving.is_snapshot {
                    true => self.replace(Volume::State, record)?,
                    false => self.append(Volume::State, &record)?,
                }
                if self.random.u8(..4) == 0 {
                    self.remember();
                }
            }
            2 => self.sync(Volume::State),
            3 => saving.floor.map_or(Ok(()), |it| self.replace(Volume::Floor, it.into()))?,
            _ => {
                saving.obsolete.iter().for_each(|&it| self.remove(it));
                self.remember();
            }
        }
        Ok(step > 3)
    }
}

/// The home's way to a platter. A saving goes on only while the home asks after it.
pub struct Drive {
    platter: Rc<RefCell<Platter>>,
    saving: Option<(Saving, u8)>,
}

impl Drive {
    pub fn new(platter: &Rc<RefCell<Platter>>) -> Self {
        Self { platter: platter.clone(), saving: None }
    }
}

impl Disk for Drive {
    fn list(&mut self) -> io::Result<Vec<(Volume, u64)>> {
        Ok(self
            .platter
            .borrow()
            .files
            .iter()
            .map(|(&it, bytes)| (it, bytes.len() as u64))
            .collect())
    }

    fn read(&mut self, volume: Volume, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let bytes = &self.platter.borrow().files[&volume];
        buffer.copy_from_slice(&bytes[offset.try_into().unwrap()..][..buffer.len()]);
        Ok(())
    }

    fn append(&mut self, calls: u64, bytes: &[u8]) -> io::Result<()> {
        self.platter.borrow_mut().append(Volume::Calls(calls), bytes)
    }

    fn remove(&mut self, calls: u64) {
        self.platter.borrow_mut().remove(calls);
    }

    fn save(&mut self, saving: Saving) {
        assert!(self.saving.replace((saving, 0)).is_none(), "two savings overlap");
    }

    fn saved(&mut self) -> Option<io::Result<()>> {
        let mut platter = self.platter.borrow_mut();
        while platter.random.u8(..3) > 0 {
            let (saving, step) = self.saving.take()?;
            match platter.advance(&saving, step) {
                Ok(false) => self.saving = Some((saving, step + 1)),
                result => return Some(result.map(drop)),
            }
        }
        None
    }
}

/// Flips a bit of one file, cuts it short, adds to it or deletes it.
pub fn damage(image: &mut Image, random: &mut Rng) {
    let Some(&volume) = random.choice(image.keys()) else { return };
    let bytes = image.get_mut(&volume).unwrap();
    let at = random.usize(..bytes.len().max(1));
    match random.u8(..8) {
        0 => _ = image.remove(&volume),
        1 => bytes.extend_from_within(at..),
        2..5 => bytes.truncate(at),
        _ => bytes.get_mut(at).into_iter().for_each(|it| *it ^= 1 << random.u8(..8)),
    }
}
