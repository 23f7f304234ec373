//! Requests that change no tuple: counts, notes for the journal, and giving up a wait.

use sng_wire::frame::{Op, Outcome};

use super::State;
use super::clients::answer;
use super::objects::Held;
use super::requests::Requests;
use crate::decoder::Frame;
use crate::journal::Event;
use crate::link::Payload;
use crate::space::{Form, Tuple};

impl Requests<'_> {
    /// The number goes as a nameless tuple, so that it is journaled and replayed as a read is.
    pub(super) fn inquire(&mut self, op: Op, index: usize, frame: &Frame<'_>) {
        let Held::Space(space) = &mut self.state.objects[index].held else { return };
        let number = match (op, frame.body.first_chunk()) {
            (Op::Count, _) => (space.count(frame.name) as u64).to_le_bytes(),
            (Op::Waiters, _) => (space.getters(frame.name) as u64).to_le_bytes(),
            (_, Some(&note)) => note,
            (_, None) => return answer(self.caller(&frame.header), Outcome::Miss, self.peers),
        };
        let (asker, tuple) =
            (self.asker(op, frame), Tuple::new(b"", Payload::Borrowed(&number), 0));
        self.state.clients.send_tuple(asker, index, tuple, self.peers);
    }

    /// Does nothing if the request has been answered, so that it has one answer either way.
    pub(super) fn cancel(&mut self, index: usize, frame: &Frame<'_>) {
        let caller = self.caller(&frame.header);
        let State { objects, clients, .. } = &mut *self.state;
        let form = match &mut objects[index].held {
            Held::Space(space) => {
                space.withdraw(frame.name, caller.peer, caller.tag).map(|it| it.form)
            }
            Held::Pipe(pipe) => pipe.withdraw(caller).then_some(Form::Notice),
        };
        let Some(form) = form else { return };
        objects[index].counts.timing.gives_up(self.peer);
        if form != Form::Notice {
            clients.record(self.peer, Event::Saw(None));
        }
        let client = clients.get(self.peer);
        client.waiting -= 1;
        client.hold.end(self.peer, self.peers);
        answer(caller, Outcome::Miss, self.peers);
    }
}
