//! The sealing of a link between two hosts: a handshake that agrees on keys, and then records.

mod handshake;
mod record;

pub use handshake::{
    ANSWER_BYTES, Admitted, Call, Error, Keys, MAGIC, OFFER_BYTES, Terms, answer, noise, probe,
};
pub use record::{Key, LENGTH_BYTES, TAG_BYTES};
