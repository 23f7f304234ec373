//! One host's part in joining: its agent's stream, passed on to the launcher.

use std::io::{self, Write};
use std::net::{Shutdown, SocketAddr};
use std::sync::Arc;
use std::thread;

use sng_agent::sealed::Kind;
use sng_join::{Invitation, Offer, Session};
use sng_plan::{CONSOLE, Host};
use sng_run::limits::JOINED_WRITE_TIME;
use sng_run::reach::{Connection, Cord, Reach};

use super::departure::Departure;
use super::failure::Failure;
use crate::limits::PARTING_TIME;

#[derive(Clone, Copy)]
pub struct Way<'a> {
    pub reach: &'a Reach,
    pub invitation: &'a Invitation,
    /// Where the launcher has answered.
    pub address: SocketAddr,
    pub departure: &'a Departure,
}

impl Way<'_> {
    /// Returns once nothing of the run is left on the host, which has this index in its pool.
    pub fn serve(self, (index, host): (usize, &Host), offer: &Offer) -> Result<(), Failure> {
        let cord = Cord::default();
        // First, since a scheduler may take longer over that than the launcher would wait.
        let agent = match index {
            CONSOLE => self.reach.start_here(&["agent"], &cord),
            _ => self.reach.start(host, &["agent"], &cord),
        };
        if self.departure.has_begun() {
            return Ok(());
        }
        let agent = agent.map_err(|it| Failure::NotStarted(host.name.clone(), it.to_string()))?;
        let session = sng_join::call(self.invitation, self.address, offer)?;
        let relayed = self.relay(agent, session, cord).unwrap_or_else(|it| Err(it.to_string()));
        let reason = |it: String| it.replace("the agent stopped: ", "");
        relayed.map_err(|it| Failure::Lost(host.name.clone(), reason(it)))
    }

    /// The inner result is the agent's.
    fn relay(
        self,
        Connection { mut input, mut output, carrier }: Connection,
        Session { socket, mut incoming, outgoing }: Session,
        cord: Cord,
    ) -> io::Result<Result<(), String>> {
        socket.set_write_timeout(Some(JOINED_WRITE_TIME))?;
        let (outgoing, mut source) = (Arc::new(outgoing), socket.try_clone()?);
        self.departure.add(&outgoing);
        thread::Builder::new().spawn(move || {
            while let Ok((Kind::Data, orders)) = incoming.receive(&mut source)
                && input.write_all(orders).is_ok()
            {}
            drop(input);
            thread::sleep(PARTING_TIME);
            cord.cut();
        })?;
        let sent = outgoing.send_all(Kind::Data, output.patient(None, None));
        // Orders that have arrived can still be read, and may say why the launcher has hung up.
        let _ = socket.shutdown(Shutdown::Both);
        if sent.is_err() {
            let _ = io::copy(&mut output.patient(Some(PARTING_TIME), None), &mut io::sink());
        }
        Ok(carrier.finish())
    }
}
