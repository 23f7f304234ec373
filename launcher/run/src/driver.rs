//! Carries out the supervisor's actions, and brings it events.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use crate::Outcome;
use crate::debugging::{Offer, Tell};
use crate::display::Display;
use crate::entrance::Entrance;
use crate::inbox::{Inbox, Mail, Marker};
use crate::input::Feed;
use crate::journal::Keeper;
use crate::limits::FROZEN_TIME;
use crate::stock::Stock;
use crate::stream::AgentStream;
use crate::supervisor::{Action, Event, Supervisor};

pub struct Driver {
    /// By host.
    pub streams: HashMap<usize, AgentStream>,
    pub stock: Stock,
    pub display: Display,
    pub feed: Feed,
    pub keeper: Option<Keeper>,
    pub offers: Vec<Offer>,
    pub entrance: Option<Entrance>,
    pub inbox: Inbox,
    pub events: Receiver<Mail>,
}

impl Driver {
    /// Serves the run that is listed under `id`, to its end.
    pub fn serve(&mut self, supervisor: &mut Supervisor, id: &str) -> Outcome {
        let mut marker: Option<Marker> = None;
        loop {
            // Input that is at hand goes first, or it could reach a replacement out of turn.
            let mut input = None;
            for action in supervisor.take_actions() {
                match action {
                    Action::Send(host, order) => {
                        if let Some(stream) = self.streams.get(&host) {
                            stream.send(order);
                        }
                    }
                    Action::Upload(host, transfer, digest) => {
                        let contents = self.stock.reader(&digest);
                        if let Some((stream, contents)) = self.streams.get(&host).zip(contents) {
                            stream.upload(transfer, contents);
                        }
                    }
                    Action::Offer(job, tickets) => {
                        let tell: Tell = Arc::new(self.inbox.poster(Event::Debugging));
                        self.offers.extend(Offer::make(&job, id, &tickets, &tell));
                    }
                    Action::Invite(venue) => {
                        let opened = self.entrance.as_mut().map(|it| it.open(venue, &self.inbox));
                        if let Some(Err(error)) = opened {
                            self.inbox.post(Event::CannotInvite(error));
                        }
                    }
                    Action::CloseDoor => self.entrance = None,
                    Action::Answer(verdict) => {
                        let entrance = self.entrance.as_mut();
                        self.streams
                            .extend(entrance.and_then(|it| it.answer(verdict, &self.inbox)));
                    }
                    Action::Show(show) => self.display.show(show, marker.clone()),
                    Action::ReadInput => input = self.feed.ask(),
                    Action::RewindInput => {
                        input = None;
                        self.feed.rewind();
                    }
                    Action::Journal(request) => {
                        if let Some(keeper) = &self.keeper {
                            keeper.ask(request);
                        }
                    }
                    Action::HangUp(host) => {
                        self.streams.remove(&host).iter().for_each(AgentStream::hang_up);
                    }
                    Action::Return(outcome) => {
                        self.streams.values().for_each(AgentStream::hang_up);
                        return outcome;
                    }
                }
            }
            if let Some(marker) = marker.take() {
                self.streams.values().for_each(|stream| stream.mark(marker.clone()));
            }
            let (deadline, before) = (supervisor.deadline(), Instant::now());
            let event;
            (event, marker) = match input {
                Some(input) => (Event::Input(input), None),
                None => self.next_event(deadline),
            };
            let now = Instant::now();
            if let Some(late) =
                deadline.map(|it| now - it.max(before)).filter(|&it| it > FROZEN_TIME)
            {
                supervisor.handle(Event::Thawed(late), now);
            }
            supervisor.handle(event, now);
        }
    }

    fn next_event(&mut self, deadline: Option<Instant>) -> (Event, Option<Marker>) {
        let left = |deadline: Instant| deadline.saturating_duration_since(Instant::now());
        match self.events.recv_timeout(deadline.map_or(Duration::MAX, left)) {
            Ok(Mail::Event(event, marker)) => (event, marker),
            Ok(Mail::Input(read)) => {
                (self.feed.take(read).map_or(Event::Timer, Event::Input), None)
            }
            Ok(Mail::Knock(offer, session)) => {
                let Some(entrance) = &mut self.entrance else { return (Event::Timer, None) };
                entrance.caller = Some(session);
                (Event::Knock(offer), None)
            }
            Err(_) => (Event::Timer, None),
        }
    }
}
