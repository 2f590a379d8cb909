use pqshake_model::Side;

use super::ids::ConnectionId;
use crate::quic_wire::{self, Packet, PacketKind, Plaintext};

/// An Initial's plaintext, and the connection ID that its keys came from.
pub(super) struct Decrypted {
    pub(super) key_id: ConnectionId,
    pub(super) plaintext: Plaintext,
}

impl Decrypted {
    /// Succeeds only for a client that has had no Initial from the server, or whose server kept
    /// the connection ID.
    pub(super) fn opening(packet: &Packet) -> Option<Self> {
        Self::new(packet, ConnectionId::new(packet.destination_id), Side::Client, None)
    }

    pub(super) fn new(
        packet: &Packet,
        key_id: ConnectionId,
        from: Side,
        largest: Option<u64>,
    ) -> Option<Self> {
        if packet.kind != PacketKind::Initial || packet.is_truncated {
            return None;
        }
        // Each packet has the keys of its own version, since the server may switch to a compatible
        // one (RFC 9369, section 4.1).
        let keys = quic_wire::initial_keys(packet.version?, &key_id, from)?;
        let plaintext = quic_wire::unprotect(packet, &*keys.header, &*keys.packet, largest).ok()?;
        Some(Self { key_id, plaintext })
    }
}
