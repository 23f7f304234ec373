//! Connections: their handshake, their frames, and the boundary to the driver that does their I/O.

mod body;
mod by_peer;
mod decoder;
mod gate;
mod outbox;
mod peer;
mod peers;
mod reply;
mod service;
mod strangers;

pub use body::Body;
pub use by_peer::ByPeer;
pub(crate) use decoder::{Decoder, Handler, Payload, Start};
pub(crate) use gate::Gate;
pub use outbox::Outbox;
pub use peer::Peer;
pub(crate) use peers::Carrier;
pub use peers::{Destination, Intent, Peers};
pub(crate) use reply::Caller;
pub use service::{Idle, Origin, Service};
pub(crate) use strangers::{Strangers, gather};
