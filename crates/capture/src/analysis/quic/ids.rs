//! The connection IDs that one connection goes by (RFC 9000, section 7.2).

use std::ops::Deref;

use pqshake_model::{Side, Sides};

use crate::quic_wire::{MAX_ID_BYTES, Packet, PacketKind};

/// A handshake needs the client's first choice, those of a few Retries, and the server's own.
const MAX_IDS: usize = 12;

#[derive(Debug)]
pub(super) struct Ids {
    /// It is in every long header, in both directions.
    pub(super) client: ConnectionId,
    /// Every ID that a long header gave the server.
    pub(super) server: Vec<ConnectionId>,
    /// What the Initial keys come from, once a packet has decrypted.
    key: Option<ConnectionId>,
    /// A server may send a Retry for each datagram, and the client follows one of them.
    retries: Vec<ConnectionId>,
    /// The client has followed a Retry.
    pub(super) has_retry: bool,
}

impl Ids {
    pub(super) fn new(client: ConnectionId) -> Self {
        Self { client, server: Vec::new(), key: None, retries: Vec::new(), has_retry: false }
    }

    /// The IDs in a long header from this side.
    pub(super) fn in_header(from: Side, packet: &Packet) -> Sides<ConnectionId> {
        let id = |side| if side == from { packet.source_id } else { packet.destination_id };
        Sides::from_fn(|side| ConnectionId::new(id(side)))
    }

    pub(super) fn learn(&mut self, from: Side, packet: &Packet) {
        if packet.kind != PacketKind::OneRtt {
            remember(&mut self.server, Self::in_header(from, packet).server);
        }
    }

    pub(super) fn on_retry(&mut self, retry: &Packet) {
        if !self.has_retry {
            remember(&mut self.retries, ConnectionId::new(retry.source_id));
        }
    }

    pub(super) fn is_servers(&self, id: ConnectionId) -> bool {
        self.server.contains(&id)
    }

    /// Whether a short header is addressed to the server.
    pub(super) fn is_for_server(&self, packet: &Packet) -> bool {
        self.server.iter().any(|id| packet.bytes[1..].starts_with(id))
    }

    /// The IDs that an Initial's keys may come from. Only a Retry changes them (RFC 9001, section
    /// 5.2).
    pub(super) fn key_ids(&self) -> impl Iterator<Item = ConnectionId> {
        self.key.iter().chain(&self.retries).copied()
    }

    pub(super) fn has_keys(&self) -> bool {
        self.key.is_some()
    }

    pub(super) fn is_key_id(&self, id: ConnectionId) -> bool {
        self.key == Some(id)
    }

    pub(super) fn use_key_id(&mut self, id: ConnectionId) {
        self.has_retry = self.has_keys() || self.retries.contains(&id);
        self.key = Some(id);
        if self.has_retry {
            self.retries = Vec::new();
        }
    }

    pub(super) fn held_bytes(&self) -> usize {
        (self.server.capacity() + self.retries.capacity()) * size_of::<ConnectionId>()
    }
}

/// A connection ID that needs no allocation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct ConnectionId {
    length: u8,
    bytes: [u8; MAX_ID_BYTES],
}

impl ConnectionId {
    /// Only an unsupported version may have a longer ID, and its start is enough to know it by.
    pub(super) fn new(id: &[u8]) -> Self {
        let (length, mut bytes) = (id.len().min(MAX_ID_BYTES), [0; MAX_ID_BYTES]);
        bytes[..length].copy_from_slice(&id[..length]);
        Self { length: length as u8, bytes }
    }
}

impl Deref for ConnectionId {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes[..self.length.into()]
    }
}

fn remember(ids: &mut Vec<ConnectionId>, id: ConnectionId) {
    if ids.len() < MAX_IDS && !ids.contains(&id) {
        ids.push(id);
    }
}
