//! Which limit had stopped a sender that an ACK let go on, read from the packets alone.

use pqshake_model::quic::{QuicPacket, Space, Validation};
use pqshake_model::{Cell, Nanos, Packet, Side};

use super::Cause;

/// The state of `sender` at the time `at`, when that ACK set out.
pub(super) fn limit(packets: &[Packet], cell: &Cell, sender: Side, at: Nanos) -> Cause {
    let sent = || packets.iter().filter(|packet| packet.from == sender && packet.sent <= at);
    let arrived = || {
        packets
            .iter()
            .filter(|packet| packet.from != sender && packet.arrived.is_some_and(|time| time < at))
    };
    let is_validated = sender == Side::Client
        || cell.validation != Validation::None
        || in_handshake(arrived()).next().is_some();
    if !is_validated
        && udp_bytes(sent()) + cell.datagram > cell.amplification.allowance(udp_bytes(arrived()))
        && udp_bytes(sent()) > 0
    {
        return Cause::Amplification;
    }
    let is_acknowledged =
        |own: &QuicPacket| in_handshake(arrived()).any(|other| other.ack.covers(own.number));
    let unacknowledged =
        in_handshake(sent()).filter(|own| !is_acknowledged(own)).flat_map(QuicPacket::data);
    let held = unacknowledged.reduce(|all, next| all.start.min(next.start)..all.end.max(next.end));
    let is_in_handshake =
        in_handshake(packets.iter().filter(|packet| packet.from == sender && packet.sent > at))
            .any(|later| later.data().next().is_some());
    match cell.quic.crypto_buffer().zip(held) {
        Some((buffer, held)) if is_in_handshake && held.len() as u32 >= buffer => Cause::SendBuffer,
        _ => Cause::Window,
    }
}

fn in_handshake<'a>(
    datagrams: impl Iterator<Item = &'a Packet>,
) -> impl Iterator<Item = &'a QuicPacket> {
    let packets =
        datagrams.filter_map(|datagram| datagram.header.as_quic()).flat_map(|it| it.packets());
    packets.filter(|packet| packet.space == Space::Handshake)
}

fn udp_bytes<'a>(datagrams: impl Iterator<Item = &'a Packet>) -> u32 {
    let sizes = datagrams.filter_map(|datagram| datagram.header.as_quic()).map(|it| it.bytes);
    sizes.fold(0, u32::saturating_add)
}
