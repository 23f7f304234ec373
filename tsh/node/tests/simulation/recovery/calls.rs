//! A thread's calls on spaces and pipes, routed as `lil` routes them: journal, store, socket.

use std::rc::Rc;

use sng_store::pattern::is_exact;
use sng_store::{Ahead, Ask, Fetched, Form, Patience, Port, Value};
use sng_wire::frame::{Op, Outcome, flag};
use sng_wire::journal::{Answer, Asked, Call, Question};

use super::thread::{Answered, Thread};
use crate::support::{Reply, frame};
use crate::tally::Event;

pub const PIPE: u32 = 2;

/// How long a fetch waits.
#[derive(Clone, Copy, PartialEq)]
enum Waits {
    Never,
    /// Until it is cancelled, which is soon.
    Briefly,
    Endlessly,
}

impl Waits {
    fn patience(self) -> Patience {
        if self == Self::Endlessly { Patience::Endless } else { Patience::None }
    }
}

fn found(port: &Port) -> Answered {
    (Answer::Done, port.found.name().into(), port.found.value().into())
}

/// Takes a dealt tuple. If there is none, it says whether the home is to deal.
fn take_dealt(ahead: &mut Ahead<'_>, pattern: &[u8], waits: Waits) -> Dealt {
    let is_found = ahead.take_at_once(pattern, usize::MAX)
        || ahead.take(pattern, Ask::GET, waits.patience())?;
    Ok(if is_found { Ok(found(ahead.port)) } else { Err(ahead.asks_home(pattern)?) })
}

type Dealt = sng_store::Result<Result<Answered, bool>>;

fn answered(Reply { outcome, name, body, .. }: Reply) -> Answered {
    let answer = match outcome {
        Outcome::Replaced => Answer::Replaced,
        Outcome::Miss => Answer::Missed,
        Outcome::End => Answer::Ended,
        _ => Answer::Done,
    };
    (answer, name, body)
}

fn fetch(port: &mut Port, object: u32, pattern: &[u8], ask: Ask, waits: Waits) -> Fetching {
    let fetched = match ask.takes && port.take_at_once(object, pattern, ask.limit as usize) {
        true => Fetched::Found,
        false => port.fetch(object, pattern, ask, waits.patience())?,
    };
    Ok(match fetched {
        Fetched::Found => found(port),
        Fetched::Missed => (Answer::Missed, Vec::new(), Vec::new()),
        Fetched::Ended => (Answer::Ended, Vec::new(), Vec::new()),
    })
}

type Fetching = sng_store::Result<Answered>;

impl Thread {
    /// A number is repeated all through its value.
    pub fn value_of(&self, number: u64) -> Vec<u8> {
        number.to_le_bytes().repeat(self.process.scene.settings.words_of(number))
    }

    /// True if it has replaced a tuple, which a put in a branch cannot tell.
    pub async fn store(&mut self, object: u32, name: &str, number: u64) -> bool {
        let (text, value) = (name.as_bytes(), Rc::new(self.value_of(number)));
        let asked = Asked::new(Question { call: Call::Put, object, text });
        if let Some((answer, ..)) = self.replay(asked, Some(&value)).await {
            return answer == Answer::Replaced;
        }
        let (name, bytes) = (text.to_vec(), value.clone());
        if self.in_branch(object, move |it| it.put(&name, &bytes)).await.is_some() {
            return false;
        }
        let (name, bytes) = (text.to_vec(), value.clone());
        let put = move |port: &mut Port| {
            let room = port.next_room();
            port.put(object, &name, Value::Bytes(&bytes), room)
        };
        match self.on_store(put).await {
            Some(has_replaced) => has_replaced,
            None => {
                let reply = self.request(&frame(Op::Put, 0, object, text, &value)).await;
                reply.outcome == Outcome::Replaced
            }
        }
    }

    pub async fn put(&mut self, object: u32, name: &str, number: u64) {
        if self.store(object, name, number).await {
            self.fail(format!("has put {name} twice")).await
        }
    }

    pub async fn replace(&mut self, object: u32, name: &str, number: u64) {
        if !self.store(object, name, number).await && !self.process.scene.is_batch {
            self.fail(format!("has found no {name} to replace")).await
        }
    }

    pub async fn get(&mut self, object: u32, pattern: &str) -> u64 {
        self.fetch(Op::Get, Waits::Endlessly, object, pattern).await.unwrap()
    }

    pub async fn read(&mut self, object: u32, pattern: &str) -> u64 {
        self.fetch(Op::Read, Waits::Endlessly, object, pattern).await.unwrap()
    }

    /// A read that does not wait.
    pub async fn glance(&mut self, object: u32, pattern: &str) -> Option<u64> {
        self.fetch(Op::Read, Waits::Never, object, pattern).await
    }

    pub async fn poll(&mut self, object: u32, pattern: &str) -> u64 {
        // A poller would keep a run that hangs from ever coming to rest.
        for waits in [Waits::Never, Waits::Briefly].repeat(3) {
            if let Some(number) = self.fetch(Op::Get, waits, object, pattern).await {
                return number;
            }
        }
        self.get(object, pattern).await
    }

    /// Returns the old value.
    pub async fn update(&mut self, object: u32, name: &str, change: impl Fn(u64) -> u64) -> u64 {
        let old = self.get(object, name).await;
        self.put(object, name, change(old)).await;
        old
    }

    async fn fetch(&mut self, op: Op, waits: Waits, object: u32, pattern: &str) -> Option<u64> {
        let question = Question { call: op.call()?, object, text: pattern.as_bytes() };
        let asked = Asked { may_miss: waits != Waits::Endlessly, ..Asked::new(question) };
        let mut found = self.replay(asked, None).await;
        if found.is_none() && waits != Waits::Briefly {
            let (text, ask) = (question.text.to_vec(), Ask { takes: op == Op::Get, ..Ask::GET });
            found = self.on_store(move |port| fetch(port, object, &text, ask, waits)).await;
        }
        while found.is_none() {
            let mut flags = if waits == Waits::Never { flag::NO_WAIT } else { 0 };
            if op == Op::Get && !is_exact(question.text) {
                let text = question.text.to_vec();
                match self.in_branch(object, move |it| take_dealt(it, &text, waits)).await {
                    Some(Ok(tuple)) => {
                        self.process.scene.tally.note(Event::TakeFromBranch);
                        found = Some(tuple);
                        break;
                    }
                    Some(Err(true)) => flags |= flag::DEAL,
                    Some(Err(false)) | None => {}
                }
            }
            let mut request = frame(op, flags, object, question.text, b"");
            if waits == Waits::Briefly {
                request.extend(frame(Op::Cancel, flag::QUIET, object, question.text, b""));
            }
            let reply = self.request(&request).await;
            found = (reply.outcome != Outcome::Dealt).then(|| answered(reply));
        }
        let (_, name, value) = found.filter(|it| it.0 == Answer::Done)?;
        let number = u64::from_le_bytes(*value.first_chunk().unwrap());
        if value != self.value_of(number) {
            return self.fail(format!("has found {} damaged", name.escape_ascii())).await;
        }
        Some(number)
    }

    pub async fn send(&mut self, message: Vec<u8>) {
        let asked = Asked::new(Question { call: Call::Send, object: PIPE, text: &[] });
        if self.replay(asked, Some(&message)).await.is_some() {
            return;
        }
        let request = frame(Op::Send, 0, PIPE, b"", &message);
        if !self.has_sent || self.on_store(move |port| port.send(PIPE, &message)).await.is_none() {
            self.request(&request).await;
            self.has_sent = true;
        }
    }

    pub async fn close(&mut self) {
        let asked = Asked::new(Question { call: Call::Close, object: PIPE, text: &[] });
        if self.replay(asked, None).await.is_none() {
            self.request(&frame(Op::Close, 0, PIPE, b"", b"")).await;
        }
    }

    /// A message, or so much of it. `None` at the end of the data.
    pub async fn receive(&mut self, limit: u32) -> Option<Vec<u8>> {
        let question = Question { call: Call::Receive, object: PIPE, text: &[] };
        let asked = Asked { room: limit as usize, may_miss: false, ..Asked::new(question) };
        let mut found = self.replay(asked, None).await;
        if found.is_none() {
            let ask = Ask { takes: true, form: Form::Part, limit };
            found = self.on_store(move |port| fetch(port, PIPE, b"*", ask, Waits::Endlessly)).await;
        }
        if found.is_none() {
            let request = frame(Op::Receive, 0, PIPE, b"", &limit.to_le_bytes());
            found = Some(answered(self.request(&request).await));
        }
        found.filter(|it| it.0 == Answer::Done).map(|it| it.2)
    }
}
