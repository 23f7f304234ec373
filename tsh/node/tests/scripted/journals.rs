//! The home of a run that recovers, in the cases that the simulation has found or is slow to reach.

use std::cell::RefCell;
use std::rc::Rc;

use sng_wire::control::{self, Setup};
use sng_wire::frame::{Op, Outcome};
use sng_wire::journal::{Enlist, Journaling, Order, Report, Role, TapeRequest};
use tsh_node::connection::Peer;
use zerocopy::IntoBytes;

use crate::disk::{Drive, Platter};
use crate::support::{AMPLE_MEMORY, frame};
use crate::world::{WRITER, World};

fn home(platter: &Rc<RefCell<Platter>>, is_durable: bool) -> Result<World, String> {
    let directory = is_durable.then(|| "journal".into());
    let journaling = Some(Journaling { roles: vec![Role::Worker; 3], directory });
    let setup = Setup { journaling, ..World::setup(0) };
    World::with_disk(setup, AMPLE_MEMORY, Some(Box::new(Drive::new(platter))))
}

impl World {
    fn enlist(&mut self, module: u32) -> Peer {
        let enlist = Enlist { attempt: 0.into(), thread: Enlist::NEW.into(), origin: 0.into() };
        let peer = self.join(module);
        let request = frame(Op::Enlist, 0, 0, b"", enlist.as_bytes());
        assert_eq!(self.outcomes(peer, &request), [Outcome::Done]);
        peer
    }

    fn order(&mut self, order: Order) -> Vec<control::Report> {
        self.node.journal(order, &mut self.peers);
        self.settle();
        self.node.take_reports()
    }
}

#[test]
fn a_process_whose_end_overtakes_its_request_for_a_tape_can_be_replaced() {
    let mut world = home(&Rc::default(), false).unwrap();
    let (peer, member) = (world.enlist(WRITER), world.member(WRITER));
    let asked =
        TapeRequest { member: member.store().member().into(), attempt: 0.into(), thread: 0.into() };
    let request = frame(Op::Tape, 0, 0, b"", asked.as_bytes());
    assert_eq!(world.outcomes(peer, &request), [Outcome::Tuple]);
    world.close(member.peer);
    world.feed(peer, &request);
    let reports = world.order(Order::Replace { module: WRITER, attempt: 1 });
    assert!(matches!(reports[..], [control::Report::Journal(Report::Standing(WRITER, _))]));
}
