//! QUIC's settings, its datagrams and their sizes.

mod datagram;
mod framing;
mod settings;

pub use datagram::{Ack, Control, Datagram, QuicPacket, Space};
pub use framing::{Framing, TAG_BYTES, UDP_HEADER_BYTES, varint_bytes};
pub use settings::{Amplification, MIN_DATAGRAM, QuicStack, Validation};
