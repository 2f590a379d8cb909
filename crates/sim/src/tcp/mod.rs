//! One end of a TCP connection. Time is an argument: `handle_*` takes input, `poll_*` gives output.

mod established;
mod opening;
mod receive;
mod send;
mod ticks;

use pqshake_model::tcp::Segment;
use pqshake_model::{Cell, CongestionControl, Nanos, Outcome, Side};

use established::Established;
use opening::{Connecting, Listening};
pub(crate) use ticks::Ticks;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Config {
    side: Side,
    mtu: u32,
    /// The payload of a full segment.
    mss: u32,
    initial_window: u32,
    linear_syn_timeouts: u32,
    congestion_control: CongestionControl,
    nagle: bool,
    ticks: Ticks,
}

impl Config {
    pub(crate) fn new(cell: &Cell, side: Side, ticks: Ticks) -> Self {
        Self {
            side,
            mtu: cell.network.mtu,
            mss: cell.max_payload(),
            initial_window: cell.initcwnd[side],
            linear_syn_timeouts: cell.tcp.linear_syn_timeouts(),
            congestion_control: cell.cc,
            nagle: cell.nagle,
            ticks,
        }
    }
}

#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "a box would cost every sample an allocation")]
pub(crate) enum Socket {
    Connecting(Connecting),
    Listening(Listening),
    Established(Established),
}

impl Socket {
    /// The client connects at time zero; the server listens.
    pub(crate) fn new(config: Config) -> Self {
        match config.side {
            Side::Client => Socket::Connecting(Connecting::new(config)),
            Side::Server => Socket::Listening(Listening::new(config)),
        }
    }

    pub(crate) fn handle_segment(&mut self, now: Nanos, segment: &Segment) {
        let opened = match self {
            Socket::Established(socket) => return socket.handle_segment(now, segment),
            Socket::Connecting(socket) => socket.handle_segment(now, segment),
            Socket::Listening(socket) => socket.handle_segment(now, segment),
        };
        if let Some(opened) = opened {
            *self = Socket::Established(Established::new(opened, now, segment));
        }
    }

    pub(crate) fn next_timer(&self) -> Nanos {
        match self {
            Socket::Connecting(socket) => socket.next_timer(),
            Socket::Listening(socket) => socket.next_timer(),
            Socket::Established(socket) => socket.next_timer(),
        }
    }

    pub(crate) fn handle_timer(&mut self, now: Nanos) {
        match self {
            Socket::Connecting(socket) => socket.handle_timer(now),
            Socket::Listening(socket) => socket.handle_timer(now),
            Socket::Established(socket) => socket.handle_timer(now),
        }
    }

    pub(crate) fn poll_transmit(&mut self, now: Nanos) -> Option<Segment> {
        match self {
            Socket::Connecting(socket) => socket.poll_transmit(now),
            Socket::Listening(socket) => socket.poll_transmit(now),
            Socket::Established(socket) => socket.poll_transmit(now),
        }
    }

    /// How much of the peer's stream has come in order; `None` until the connection is open.
    pub(crate) fn bytes_received(&self) -> Option<u32> {
        match self {
            Socket::Established(socket) => Some(socket.bytes_received()),
            _ => None,
        }
    }

    /// The application has read this far. Says whether that calls for a transmission.
    pub(crate) fn read_up_to(&mut self, now: Nanos, position: u32) -> bool {
        self.established().is_some_and(|socket| socket.read_up_to(now, position))
    }

    pub(crate) fn write(&mut self, bytes: u32) {
        if let Some(socket) = self.established() {
            socket.write(bytes);
        }
    }

    /// Whether the application is still in its latest write.
    pub(crate) fn is_write_blocked(&self) -> bool {
        matches!(self, Socket::Established(socket) if socket.is_write_blocked())
    }

    /// Why the application's calls would now fail, if they would.
    pub(crate) fn failure(&self) -> Option<Outcome> {
        match self {
            Socket::Connecting(socket) => socket.has_given_up().then_some(Outcome::Timeout),
            Socket::Listening(_) => None,
            Socket::Established(socket) => socket.failure(),
        }
    }

    fn established(&mut self) -> Option<&mut Established> {
        match self {
            Socket::Established(socket) => Some(socket),
            _ => None,
        }
    }
}
