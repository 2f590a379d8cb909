//! The states of a socket. Methods are `#[inline]` because `sim` calls them on every event.

use pqshake_model::tcp::Segment;
use pqshake_model::{Cell, IpVersion, Nanos, Outcome, Side, Timers, Transport};

use crate::config::Config;
use crate::established::Established;
use crate::opening::{Connecting, Listening};
use crate::ticks::Ticks;

/// One end of a TCP connection.
#[derive(Debug)]
pub struct Socket(State);

#[derive(Debug)]
// A plain tag is quicker to test than one that is packed into a field.
#[repr(u8)]
#[expect(clippy::large_enum_variant, reason = "a box would cost every sample an allocation")]
enum State {
    Connecting(Connecting),
    Listening(Listening),
    Established(Established),
}

impl Socket {
    /// The client connects at time zero, and the server listens. `timer_phase`, from 0 to 1, is
    /// the position of the kernel's timer wheel at time zero.
    #[inline(always)]
    pub fn new(cell: &Cell, side: Side, nagle: bool, timer_phase: f64) -> Self {
        let config = Config::new(cell, side, nagle, Ticks::at_phase(timer_phase));
        Self(match side {
            Side::Client => State::Connecting(Connecting::new(config)),
            Side::Server => State::Listening(Listening::new(config)),
        })
    }
}

impl Transport for Socket {
    type Header = Segment;

    const SHARES_THREAD: bool = false;

    #[inline]
    fn handle_packet(&mut self, now: Nanos, segment: &Segment) {
        let opened = match &mut self.0 {
            State::Established(socket) => return socket.handle_segment(now, segment),
            State::Connecting(socket) => socket.handle_segment(now, segment),
            State::Listening(socket) => socket.handle_segment(now, segment),
        };
        if let Some(opened) = opened {
            self.0 = State::Established(Established::new(opened, now, segment));
        }
    }

    #[inline]
    fn next_timer(&self) -> Nanos {
        match &self.0 {
            State::Connecting(socket) => socket.timer().fires_at,
            State::Listening(socket) => socket.timer().fires_at,
            State::Established(socket) => socket.next_timer(),
        }
    }

    #[inline]
    fn handle_timer(&mut self, now: Nanos) {
        match &mut self.0 {
            State::Connecting(socket) => socket.handle_timer(now),
            State::Listening(socket) => socket.handle_timer(now),
            State::Established(socket) => socket.handle_timer(now),
        }
    }

    #[inline]
    fn may_transmit(&self) -> bool {
        let State::Established(socket) = &self.0 else { return true };
        socket.sender.may_transmit() || socket.receiver.is_ack_due()
    }

    #[inline]
    fn poll_transmit(&mut self, now: Nanos) -> Option<Segment> {
        match &mut self.0 {
            State::Connecting(socket) => socket.poll_transmit(now),
            State::Listening(socket) => socket.poll_transmit(now),
            State::Established(socket) => socket.poll_transmit(now),
        }
    }

    #[inline]
    fn split_off(burst: &mut Segment, mss: u32) -> Option<Segment> {
        burst.split_off(mss)
    }

    #[inline]
    fn wire_size(burst: &Segment, mss: u32, ip: IpVersion) -> (u32, u32) {
        let packets = if burst.len <= mss { 1 } else { burst.len.div_ceil(mss) };
        (packets, burst.len + packets * (ip.header_bytes() + burst.bytes() - burst.len))
    }

    #[inline]
    fn write(&mut self, now: Nanos, bytes: u32) {
        if let State::Established(socket) = &mut self.0 {
            socket.sender.write(now, bytes);
        }
    }

    #[inline]
    fn is_write_blocked(&self) -> bool {
        matches!(&self.0, State::Established(socket) if socket.sender.is_write_blocked())
    }

    #[inline]
    fn bytes_received(&self) -> Option<u32> {
        let State::Established(socket) = &self.0 else { return None };
        Some(socket.receiver.bytes_received())
    }

    #[inline]
    fn read_up_to(&mut self, now: Nanos, position: u32) -> bool {
        let State::Established(socket) = &mut self.0 else { return false };
        socket.receiver.read_up_to(now, position, socket.sender.rtt());
        socket.receiver.is_ack_due()
    }

    /// The opening reads timestamps only after a retransmission, for which a timer must have fired.
    #[inline]
    fn depends_on_phase(&self, now: Nanos) -> bool {
        match &self.0 {
            State::Connecting(socket) => now > socket.timer().not_by,
            State::Listening(socket) => now > socket.timer().not_by,
            State::Established(socket) => {
                socket.sender.depends_on_phase(now) || socket.receiver.depends_on_phase(now)
            }
        }
    }

    fn timers_fired(&self) -> Timers {
        match &self.0 {
            State::Connecting(socket) => Timers { timeouts: socket.timeouts(), probes: 0 },
            State::Listening(socket) => Timers { timeouts: socket.timeouts(), probes: 0 },
            State::Established(socket) => socket.sender.timers_fired(),
        }
    }

    #[inline]
    fn failure(&self) -> Option<Outcome> {
        match &self.0 {
            State::Connecting(socket) => socket.has_given_up().then_some(Outcome::Timeout),
            State::Listening(_) => None,
            State::Established(socket) => socket.failure(),
        }
    }
}
