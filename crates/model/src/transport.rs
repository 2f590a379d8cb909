//! What the rest of pqshake needs from a transport.

use crate::quic::{Control, Framing, Space, Validation};
use crate::{Cell, Header, IpVersion, Nanos, Outcome, Packet, Side, Timers, TransportKind, tcp};

/// A model of one end of a connection. It does no I/O and reads no clock: time is an argument,
/// `handle_*` takes input and `poll_*` gives output.
///
/// Data is counted in a [transcript's positions](crate::Transcript). The driver calls
/// `poll_transmit` until it gives `None` at time zero, and after each packet, timer and write.
pub trait Transport {
    type Header: Copy + Into<Header>;

    /// Whether it is a library in the application's thread, and so stands still while that computes.
    const SHARES_THREAD: bool;

    /// Takes a packet, or a burst that has arrived whole.
    fn handle_packet(&mut self, now: Nanos, header: &Self::Header);

    /// When `handle_timer` is next due, or [`Nanos::NEVER`].
    fn next_timer(&self) -> Nanos;

    fn handle_timer(&mut self, now: Nanos);

    /// A quick check. If it is false, `poll_transmit` would give nothing and change nothing.
    fn may_transmit(&self) -> bool {
        true
    }

    /// The next packet, or a burst of them under one header, as a sender hands it to its interface.
    fn poll_transmit(&mut self, now: Nanos) -> Option<Self::Header>;

    /// Takes the first packet from a burst that has more than `max_payload` of data.
    fn split_off(_burst: &mut Self::Header, _max_payload: u32) -> Option<Self::Header> {
        None
    }

    /// The packets that a burst takes on the wire, and their IP bytes in all.
    fn wire_size(burst: &Self::Header, _max_payload: u32, ip: IpVersion) -> (u32, u32) {
        (1, (*burst).into().ip_bytes(ip))
    }

    /// Queues the application's next `bytes` for sending.
    fn write(&mut self, now: Nanos, bytes: u32);

    /// Whether the application's latest write is still waiting for room.
    fn is_write_blocked(&self) -> bool;

    /// How much of the peer's output has arrived with no gap; `None` until the application may
    /// use the connection.
    fn bytes_received(&self) -> Option<u32>;

    /// Notes how far the application has read. Returns whether there is now a packet to send.
    fn read_up_to(&mut self, now: Nanos, position: u32) -> bool;

    /// Whether anything that it has done, or a timer that is due by `now`, might differ at another
    /// phase of its host's timers. Beside the link, that phase is a sample's only chance.
    fn depends_on_phase(&self, now: Nanos) -> bool;

    fn timers_fired(&self) -> Timers;

    /// Why the connection has failed, if it has.
    fn failure(&self) -> Option<Outcome>;
}

impl Cell {
    /// Whether its server answers that packet with a Retry, and keeps nothing of it.
    pub fn turns_back(&self, packet: &Packet) -> bool {
        let first = packet.header.as_quic().and_then(|datagram| datagram.packets().first());
        self.validation == Validation::Retry
            && packet.from == Side::Client
            && first.is_some_and(|it| it.space == Space::Initial && !it.control.has(Control::TOKEN))
    }

    /// The data that fits in one packet of the cell's transport.
    pub fn max_payload(&self) -> u32 {
        match self.tls.transport {
            TransportKind::Tcp => tcp::mss(self.network.ip_payload()),
            TransportKind::Quic => {
                let (space, size) = (Space::Handshake, self.datagram);
                let overhead = Framing::of(self.quic, self.validation).overhead(
                    space,
                    Side::Server,
                    Control::NONE,
                );
                size - overhead - Framing::data_header(space, size, size)
            }
        }
    }
}
