//! The requests that are about the connection itself, or a value that is kept for it.

use sng_wire::frame::{Op, Outcome, Reference, flag};
use sng_wire::net::Endpoint;
use zerocopy::FromBytes;

use super::Handoff;
use super::admission::Refusal;
use super::clients::{answer, send_value};
use super::hold::Hold;
use super::requests::Requests;
use crate::decoder::Frame;

fn endpoint_of(json: &[u8]) -> Result<Endpoint, Refusal> {
    serde_json::from_slice(json).map_err(|error| format!("bad endpoint: {error}"))
}

/// The version that a body starts with, and the rest.
fn version_of(body: &[u8]) -> Result<(u64, &[u8]), Refusal> {
    let (reference, rest) =
        Reference::read_from_prefix(body).map_err(|_| "the reference is cut short")?;
    Ok((reference.version.get(), rest))
}

impl Requests<'_> {
    pub(super) fn on_connection(&mut self, op: Op, frame: &Frame<'_>) -> Result<(), Refusal> {
        let Frame { header, name, body } = frame;
        let (caller, client) = (self.caller(header), self.state.clients.get(self.peer));
        match op {
            Op::Reserve => self.reserve_block(caller, body),
            Op::Release => self.release_block(body),
            Op::Attach if !client.is_local => {
                return Err("only a Unix socket can be given a ring".into());
            }
            Op::Attach => {
                let home = (!body.is_empty()).then(|| endpoint_of(body)).transpose()?;
                let (module, is_lazy) = (client.module, header.flags & flag::LAZY != 0);
                client.is_local = false;
                let socket = self.peer;
                self.state.handoffs.push(Handoff::Attach { socket, module, home, is_lazy });
            }
            Op::Time => {
                client.hold = Hold::Free;
                answer(caller, Outcome::Done, self.peers);
            }
            Op::CachedValue => {
                let (version, home) = version_of(body)?;
                let (home, object, name) =
                    (endpoint_of(home)?, header.object.get(), (*name).into());
                let maps = header.flags & flag::MAP != 0;
                let handoff = Handoff::Value { caller, home, object, name, version, maps };
                self.state.handoffs.push(handoff);
            }
            _ => answer(caller, Outcome::Done, self.peers),
        }
        Ok(())
    }

    /// Sends or lends the value that the client has been given a reference to.
    pub(super) fn send_pinned(&mut self, index: usize, frame: &Frame<'_>) -> Result<(), Refusal> {
        let (caller, (version, _)) = (self.caller(&frame.header), version_of(&frame.body)?);
        if frame.header.flags & flag::MAP != 0 {
            return self.lend_value(caller, index, frame.name, version);
        }
        let value = self.state.clients.pinned(index, version);
        send_value(caller, frame.name, value.ok_or("that value is no longer kept")?, self.peers);
        Ok(())
    }
}
