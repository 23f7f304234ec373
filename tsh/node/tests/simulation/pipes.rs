//! One pipe, with each end on any route.

use std::cell::Cell;
use std::rc::Rc;

use sng_store::{Ask, Fetched, Form, Patience};
use sng_wire::frame::{Op, Outcome, flag};

use crate::cluster::{Cluster, HOME};
use crate::module::Module;
use crate::run::Run;
use crate::support::{for_seeds, frame};
use crate::tally::Event;

const PIPE: u32 = 2;

fn message(number: usize, len: usize) -> Vec<u8> {
    number.to_le_bytes().repeat(len / 8)
}

async fn write(mut module: Module, lens: &[usize], closes: bool) {
    for (number, &len) in lens.iter().enumerate() {
        let message = message(number, len);
        match &mut module.member {
            // The node must know of a writer, so the first goes by its socket.
            Some(member) if number > 0 => {
                member.call(move |port| port.send(PIPE, &message)).await.unwrap();
            }
            _ => {
                let reply = module.home().call(&frame(Op::Send, 0, PIPE, b"", &message)).await;
                assert_eq!(reply.outcome, Outcome::Done);
            }
        }
    }
    if closes {
        module.home().call(&frame(Op::Close, 0, PIPE, b"", b"")).await;
    }
}

/// There are none at the end of the data.
async fn receive(module: &mut Module) -> Vec<Vec<u8>> {
    if let Some(member) = &mut module.member {
        let receive = member.call(|port| {
            let ask = Ask { form: Form::Part, ..Ask::GET };
            let fetched = port.fetch(PIPE, b"*", ask, Patience::Endless).unwrap();
            Vec::from_iter((fetched == Fetched::Found).then(|| port.found.value().into()))
        });
        return receive.await;
    }
    if module.shared.below(4) == 0 {
        module.home().call(&frame(Op::Watch, 0, PIPE, b"", b"")).await;
    }
    module.home().write(&frame(Op::Receive, 0, PIPE, b"", b"")).await;
    let mut messages = Vec::new();
    loop {
        let reply = module.home().reply().await;
        messages.extend((reply.outcome == Outcome::Message).then_some(reply.body));
        if reply.flags & flag::MORE == 0 {
            return messages;
        }
    }
}

#[test]
fn a_pipe_delivers_every_message_in_order_and_then_ends() {
    let mut fillings = 0;
    for_seeds(100, |seed| {
        let mut run = Run::new(seed, Cluster::default(), 0);
        let sizes = [0, 8, 64, 2000, 8000, 9000, 400_000, 700_000];
        let lens: Rc<[_]> = (0..run.below(50)).map(|_| sizes[run.below(sizes.len())]).collect();
        let (closes, received) = (run.below(2) == 0, Rc::new(Cell::new(0)));
        let (written, count) = (lens.clone(), received.clone());
        let writer = run.spawn(async move |module| write(module, &written, closes).await);
        let (total, mut has_ended) = (lens.len(), closes);
        run.spawn(async move |mut module| {
            while let messages @ [_, ..] = &receive(&mut module).await[..] {
                for found in messages {
                    let number = count.replace(count.get() + 1);
                    assert!(*found == message(number, lens[number]), "message {number}");
                }
                if module.shared.below(4) == 0 {
                    module.compute().await;
                }
            }
        });
        let blocked = run.play_watching(|network| {
            if network.programs[writer].is_none() && !std::mem::replace(&mut has_ended, true) {
                network.hosts[HOME].end_module(0);
            }
        });
        assert_eq!((blocked, received.get()), (vec![], total));
        fillings += run.stage.tally.of(Event::WaitForRoom);
        run.finish();
    });
    assert!(fillings > 0, "no pipe was ever full");
}
