//! QUIC's packets and frames as they are on the wire (RFC 9000, 9001 and 9369).
//!
//! [`packets`] splits a datagram, [`unprotect`] opens one of its packets, and [`frames`] reads the
//! payload. Nothing here keeps state, and no input makes it panic.

mod frame;
mod packet;
mod protection;
mod reader;
mod version;

pub use frame::{Ack, Frame, Frames, frames};
pub use packet::{MAX_ID_BYTES, Packet, PacketKind, Packets, begins_with_long_header, packets};
pub use protection::{Plaintext, initial_keys, unprotect};
pub use reader::{MAX_VARINT, read_varint};
pub use version::Version;

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum WireError {
    #[error("a QUIC packet ends within a field")]
    Truncated,
    #[error("a QUIC connection ID has {0} bytes, and at most {MAX_ID_BYTES} are allowed")]
    LongConnectionId(usize),
    #[error("QUIC frame type {0:#x} is not known")]
    UnknownFrame(u64),
    #[error("a QUIC {0} frame has a value out of range")]
    InvalidFrame(&'static str),
    #[error("this kind of QUIC packet has no protected payload")]
    NotProtected,
    #[error("a QUIC packet does not decrypt with these keys")]
    Undecryptable,
}
