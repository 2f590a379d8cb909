//! What a connection's tapped packets show.

use pqshake_capture::decode_connection;
use pqshake_model::{Cell, Marks, Nanos, Packet, PacketKind, Side};

use crate::relay::TappedPacket;

/// The packets on the wire, each with its bytes. Times count from the client's call to `connect`.
pub(crate) struct Tap {
    pub(crate) packets: Vec<Packet>,
    pub(crate) bytes: Vec<Vec<u8>>,
}

impl Tap {
    /// A packet still on the link is taken to arrive when it is due.
    pub(crate) fn decode(
        tapped: &[TappedPacket],
        called: Nanos,
        marks: &Marks,
        key_log: &str,
    ) -> Self {
        let on_the_wire = tapped
            .iter()
            .flat_map(|tapped| std::iter::repeat(tapped).zip(tapped.frame.wire_packets()));
        let on_the_wire: Vec<(&TappedPacket, Vec<u8>)> = on_the_wire.collect();
        let headers = decode_connection(
            on_the_wire.iter().map(|(tapped, bytes)| (tapped.from, &bytes[..])),
            marks,
            key_log,
        );
        let packet = |((tapped, bytes), header): ((&TappedPacket, Vec<u8>), Option<_>)| {
            let arrived = tapped.delivered.or(tapped.due).map(|time| time - called);
            let (from, sent) = (tapped.from, tapped.read - called);
            Some((Packet { from, sent, arrived, header: header? }, bytes))
        };
        let (packets, bytes) = on_the_wire.into_iter().zip(headers).filter_map(packet).unzip();
        Self { packets, bytes }
    }

    /// Over TCP, whose headers are in the clear.
    pub(crate) fn of_tcp(tapped: &[TappedPacket], called: Nanos) -> Self {
        Self::decode(tapped, called, &Marks::default(), "")
    }

    /// All that a side has sent over TCP by that time, whether it arrived or not.
    pub(crate) fn stream(&self, sender: Side, by: Nanos) -> Vec<u8> {
        let mut stream = Vec::new();
        for (packet, bytes) in self.packets.iter().zip(&self.bytes) {
            let place = packet.payload();
            let new = (place.end as usize).saturating_sub(stream.len());
            if packet.from == sender && packet.sent <= by && new <= place.len() {
                stream.extend(&bytes[bytes.len() - new..]);
            }
        }
        stream
    }

    /// When a side first sent that much.
    pub(crate) fn time_of_sending(&self, sender: Side, bytes: u32) -> Option<Nanos> {
        let mut own = self.packets.iter().filter(|packet| packet.from == sender);
        own.find(|packet| packet.payload().end >= bytes).map(|packet| packet.sent)
    }

    pub(crate) fn has_loss(&self) -> bool {
        self.packets.iter().any(|packet| packet.arrived.is_none())
    }

    pub(crate) fn arrivals(&self, sender: Side, cell: &Cell) -> Arrivals {
        let (mut arrivals, mut queued, mut in_order) = (Vec::new(), Vec::new(), 0);
        // A SYN, or an Initial that gets a Retry, does not yet open the connection for the server.
        let opens = |packet: &&Packet| {
            sender == Side::Server
                || (packet.kind() != PacketKind::Opening && !cell.turns_back(packet))
        };
        for packet in self.packets.iter().filter(|packet| packet.from == sender).filter(opens) {
            let Some(time) = packet.arrived else { continue };
            queued.extend(packet.payloads());
            while let Some(index) = queued.iter().position(|payload| payload.start <= in_order) {
                in_order = in_order.max(queued.swap_remove(index).end);
            }
            if arrivals.last().is_none_or(|(before, _)| in_order > *before) {
                arrivals.push((in_order, time));
            }
        }
        Arrivals(arrivals)
    }
}

/// Each time that more of one side's stream had arrived in order: how many bytes, and when.
pub(crate) struct Arrivals(pub(crate) Vec<(u32, Nanos)>);

impl Arrivals {
    pub(crate) fn time_of(&self, bytes: u32) -> Option<Nanos> {
        self.0.get(self.0.partition_point(|(had, _)| *had < bytes)).map(|(_, time)| *time)
    }
}
