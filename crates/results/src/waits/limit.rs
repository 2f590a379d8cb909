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

/// Whether the segment at `index`, which an ACK released, was short and had a short one
/// unacknowledged before it, while the initial window had room. After a loss the window is not known.
pub(super) fn is_nagle(packets: &[Packet], cell: &Cell, index: usize, max_reaction: Nanos) -> bool {
    let (released, earlier) = (&packets[index], &packets[..index]);
    let is_short =
        |packet: &Packet| (1..cell.max_payload() as usize).contains(&packet.payload().len());
    // Several ACKs may come at once, so this is the state before all of them.
    let before = released.sent - max_reaction - Nanos(1);
    let has_come =
        |it: &&Packet| it.from != released.from && it.arrived.is_some_and(|time| time <= before);
    let acks = earlier.iter().filter(has_come).filter_map(|it| it.header.as_tcp());
    let acknowledged = acks.map(|segment| segment.ack).max().unwrap_or(0);
    let was_sent =
        |it: &&Packet| it.from == released.from && it.sent <= before && !it.payload().is_empty();
    let sent = Vec::from_iter(earlier.iter().filter(was_sent));
    released.header.as_tcp().is_some()
        && is_short(released)
        && sent.len() < cell.initcwnd[released.from] as usize
        && sent.iter().any(|it| is_short(it) && it.payload().end > acknowledged)
        && earlier.iter().all(|it| it.arrived.is_some())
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
