//! The home of a run that recovers, in the cases that the simulation has found or is slow to reach.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use sng_store::Taping;
use sng_wire::control::{self, Links, Setup};
use sng_wire::frame::{Op, Outcome};
use sng_wire::journal::{Enlist, Journaling, Order, Report, Role, TapeRequest};
use tsh_node::connection::Peer;
use tsh_node::disk::Volume;
use zerocopy::IntoBytes;

use crate::disk::{Drive, Image, Platter};
use crate::support::{AMPLE_MEMORY, frame};
use crate::world::{Member, READER, SPACE, WRITER, World, put};

/// Enough for a checkpoint to fall due.
pub const CHECKPOINT_TIME: Duration = Duration::from_millis(400);

/// One under `--journal`, unless it refuses these files.
pub fn home(image: Image) -> Result<(World, Rc<RefCell<Platter>>), String> {
    let platter = Rc::new(Platter::new(image, 0).into());
    Ok((home_with(Links::default(), &platter)?, platter))
}

pub fn home_with(links: Links, platter: &Rc<RefCell<Platter>>) -> Result<World, String> {
    let directory = Some("journal".into());
    let journaling = Some(Journaling { roles: vec![Role::Worker; 3], directory });
    let setup = Setup { journaling, links, ..World::setup(0) };
    World::with_disk(setup, AMPLE_MEMORY, Some(Box::new(Drive::new(platter))))
}

pub fn enlistment() -> Vec<u8> {
    let enlist = Enlist { attempt: 0.into(), thread: Enlist::NEW.into(), origin: 0.into() };
    frame(Op::Enlist, 0, 0, b"", enlist.as_bytes())
}

fn tape_request(member: &Member) -> Vec<u8> {
    let [member, attempt, thread] = [member.store().member(), 0, 0].map(Into::into);
    frame(Op::Tape, 0, 0, b"", TapeRequest { member, attempt, thread }.as_bytes())
}

impl World {
    pub fn enlist(&mut self, module: u32) -> Peer {
        let peer = self.join(module);
        assert_eq!(self.outcomes(peer, &enlistment()), [Outcome::Done]);
        peer
    }

    pub fn member_with_tape(&mut self, module: u32) -> (Peer, Member) {
        let (peer, mut member) = (self.enlist(module), self.member(module));
        self.lend_tape(peer, &mut member, Taping::Calls);
        (peer, member)
    }

    pub fn lend_tape(&mut self, peer: Peer, member: &mut Member, taping: Taping) {
        let tape = self.call(peer, &tape_request(member)).remove(0).body.try_into().unwrap();
        member.port.journal_on(u64::from_le_bytes(tape), taping).unwrap();
    }

    /// The takes and puts in the journals of the module that the order is about.
    pub fn effects(&mut self, order: Order) -> u64 {
        self.node.journal(order, &mut self.peers);
        self.settle();
        match self.node.take_reports().pop() {
            Some(control::Report::Journal(Report::Standing(_, standing))) => {
                standing.threads.values().map(|it| it.effects).sum()
            }
            other => panic!("{other:?} is no standing"),
        }
    }

    /// Has the checkpoint that is due saved.
    pub fn save(&mut self) {
        self.settle();
        self.node.journal(Order::Seal(String::new()), &mut self.peers);
        (0..20).for_each(|_| self.settle());
    }
}

#[test]
fn a_process_whose_end_overtakes_its_request_for_a_tape_can_be_replaced() {
    let mut world = home(Image::new()).unwrap().0;
    let (peer, member) = world.member_with_tape(WRITER);
    world.close(member.peer);
    world.feed(peer, &tape_request(&member));
    assert_eq!(world.effects(Order::Replace { module: WRITER, attempt: 1 }), 0);
}

/// Three checkpoints, each after one more put. A large read lies in a file of calls.
fn three_checkpoints() -> Image {
    let (mut world, platter) = home(Image::new()).unwrap();
    let (writer, reader) = (world.enlist(WRITER), world.enlist(READER));
    world.call(writer, &put("B", &vec![1; 64 << 10]));
    world.call(reader, &frame(Op::Read, 0, SPACE, b"B", b""));
    world.call(reader, &frame(Op::Clear, 0, SPACE, b"", b""));
    for name in ["t1", "t2", "t3"] {
        world.call(writer, &put(name, b""));
        world.pass(CHECKPOINT_TIME);
        world.save();
    }
    platter.borrow_mut().cut_power()
}

/// How many of those puts a run goes on from.
fn resumed(
    image: &Image,
    volume: Volume,
    damage: impl FnOnce(&mut Vec<u8>),
) -> Result<u64, String> {
    let mut image = image.clone();
    damage(image.entry(volume).or_default());
    let mut world = home(image)?.0;
    let tuples = world.status(SPACE).items;
    assert_eq!(world.effects(Order::Review(WRITER)), 1 + tuples);
    Ok(tuples)
}

fn damaged(file: &str) -> String {
    format!("the journal's file `{file}` is damaged. Remove the directory to start afresh")
}

#[test]
fn a_run_resumes_from_before_any_damage_to_its_checkpoints_or_is_refused() {
    let (image, mut outcomes) = (three_checkpoints(), Vec::new());
    for at in 0..image[&Volume::State].len() {
        let cut = resumed(&image, Volume::State, |it| it.truncate(at));
        assert_eq!(resumed(&image, Volume::State, |it| it[at] ^= 1 << (at % 8)), cut, "{at}");
        outcomes.push(cut);
    }
    outcomes.dedup();
    outcomes.push(resumed(&image, Volume::State, |it| it.extend_from_within(..)));
    assert_eq!(outcomes, [Err(damaged("state")), Ok(1), Ok(2), Ok(3)]);
    assert_eq!(resumed(&image, Volume::Floor, |it| it.extend(3_u64.to_le_bytes())), Ok(3));
    assert_eq!(resumed(&image, Volume::Floor, |it| it.extend(4_u64.to_le_bytes())), outcomes[0]);
}

#[test]
fn damage_to_a_file_of_calls_is_refused_by_name() {
    let (image, calls) = (three_checkpoints(), Volume::Calls(0));
    let refusal = Err(damaged("calls-0"));
    assert_eq!(resumed(&image, calls, |it| it[0] ^= 1), refusal);
    assert_eq!(resumed(&image, calls, |it| it.truncate(it.len() - 1)), refusal);
    assert_eq!(resumed(&image, calls, |it| it.push(0)), Ok(3));
}
