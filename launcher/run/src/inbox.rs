//! The queue in which every thread of a run leaves its events.

use std::io;
use std::sync::mpsc::{self, Receiver, Sender};

use sng_join::{Offer, Session};

use crate::supervisor::Event;

/// Follows an event's actions down each queue. Its receiver learns when all copies are dropped.
pub type Marker = Sender<()>;

pub enum Mail {
    Event(Event, Option<Marker>),
    /// Standard input, which the supervisor hears of only once it has been kept.
    Input(io::Result<Vec<u8>>),
    /// A host that asks to join, whose connection the supervisor never sees.
    Knock(Offer, Box<Session>),
}

#[derive(Clone)]
pub struct Inbox(Sender<Mail>);

impl Inbox {
    pub fn new() -> (Self, Receiver<Mail>) {
        let (sender, receiver) = mpsc::channel();
        (Self(sender), receiver)
    }

    pub fn post(&self, event: Event) {
        self.send(Mail::Event(event, None));
    }

    pub fn send(&self, mail: Mail) {
        let _ = self.0.send(mail);
    }

    /// For a thread that knows nothing of the supervisor.
    pub fn poster<T>(&self, event: fn(T) -> Event) -> impl Fn(T) + Send + Sync + use<T> {
        let inbox = self.clone();
        move |news| inbox.post(event(news))
    }
}
