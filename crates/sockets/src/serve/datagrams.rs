//! One QUIC connection's view of the socket that it shares.

use std::io::{self, ErrorKind, Read, Write};
use std::net::UdpSocket;

use pqshake_capture::quic_wire::{PacketKind, packets};

use super::refusal::refusal;
use super::udp::{self, Path};

/// Each datagram of a hello gets a Retry with an ID of its own, and this bounds them.
const MAX_IDS: usize = 32;

pub(super) struct Datagrams<'a> {
    socket: &'a UdpSocket,
    pub(super) path: Path,
    /// The connection IDs that its client may send to: its own first choice, then the server's.
    pub(super) ids: Vec<Vec<u8>>,
    incoming: Option<Vec<u8>>,
    /// The Source Connection ID of the server's Initials, once it has sent one.
    own_id: Option<Vec<u8>>,
    /// The client's latest datagram, if it came before any of those.
    opening: Option<Vec<u8>>,
}

impl<'a> Datagrams<'a> {
    pub(super) fn new(socket: &'a UdpSocket, path: Path, first_id: &[u8]) -> Self {
        let ids = vec![first_id.into()];
        Self { socket, path, ids, incoming: None, own_id: None, opening: None }
    }

    /// Makes it the next that is read.
    pub(super) fn deliver(&mut self, datagram: &[u8]) {
        self.incoming = Some(datagram.into());
        self.opening = self.own_id.is_none().then(|| datagram.into());
    }

    /// Tells the client that its handshake has failed, unless the stack has done so.
    pub(super) fn refuse(&self) {
        if let (Some(opening), Some(own_id)) = (&self.opening, &self.own_id)
            && let Some(datagram) = refusal(opening, own_id)
        {
            // If it is lost, the client times out.
            let _ = udp::send(self.socket, &datagram, &self.path);
        }
    }
}

impl Read for Datagrams<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.incoming.take().ok_or(ErrorKind::WouldBlock)?.as_slice().read(buffer)
    }
}

impl Write for Datagrams<'_> {
    fn write(&mut self, datagram: &[u8]) -> io::Result<usize> {
        if self.own_id.is_none()
            && let Some(Ok(packet)) = packets(datagram, 0).next()
        {
            let id = packet.source_id.to_vec();
            self.own_id = (packet.kind == PacketKind::Initial).then(|| id.clone());
            if self.ids.len() < MAX_IDS && !self.ids.contains(&id) {
                self.ids.push(id);
            }
        }
        udp::send(self.socket, datagram, &self.path)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
