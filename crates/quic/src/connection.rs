//! The model behind the transport trait. Methods are `#[inline]` because `sim` calls them on every event.

use pqshake_model::quic::{Datagram, Space};
use pqshake_model::{Cell, Marks, Nanos, Outcome, Side, Timers, Transport};

use crate::state::State;

/// One end of a QUIC connection.
#[derive(Debug)]
pub struct Connection {
    state: State,
    written: u32,
}

impl Connection {
    /// The marks say which part of each side's output goes in which packet number space.
    #[inline]
    pub fn new(cell: &Cell, side: Side, marks: &Marks) -> Self {
        Self { state: State::new(cell, side, marks), written: 0 }
    }
}

impl Transport for Connection {
    type Header = Datagram;

    const SHARES_THREAD: bool = true;

    #[inline]
    fn handle_packet(&mut self, now: Nanos, datagram: &Datagram) {
        self.state.handle_datagram(now, datagram);
    }

    #[inline]
    fn next_timer(&self) -> Nanos {
        let (state, acks) = (&self.state, &self.state.space(Space::Application).acks);
        state.loss_timer.min(state.pacing_timer).min(acks.deadline).min(state.idle.deadline)
    }

    fn handle_timer(&mut self, now: Nanos) {
        if self.state.idle.deadline <= now {
            self.state.failure = Some(Outcome::Timeout);
        }
        self.state.space_mut(Space::Application).acks.on_timer(now);
        if self.state.loss_timer <= now {
            self.state.handle_loss_timer(now);
        }
    }

    #[inline]
    fn poll_transmit(&mut self, now: Nanos) -> Option<Datagram> {
        self.state.next_datagram(now)
    }

    /// Each datagram is sent on its own.
    #[inline]
    fn write(&mut self, now: Nanos, bytes: u32) {
        self.written += bytes;
        self.state.handle_write(now, self.written);
    }

    /// TLS then waits for ACKs before it makes its next message.
    #[inline]
    fn is_write_blocked(&self) -> bool {
        let handshake = &self.state.space(Space::Handshake).outgoing;
        handshake.written > handshake.limit && !self.state.is_confirmed
    }

    #[inline]
    fn bytes_received(&self) -> Option<u32> {
        let state = &self.state;
        // The first gap may be in any space, since 0-RTT data comes before the client's Finished.
        let spaces = Space::ALL.map(|space| state.space(space));
        let gaps =
            spaces.iter().filter(|own| !own.has_received_all()).map(|own| own.incoming.in_order);
        let position = gaps.min().unwrap_or(state.space(Space::Handshake).incoming_end);
        (state.config.is_client() || state.began != Nanos::NEVER).then_some(position)
    }

    /// The application keeps up with the stream, so credit was given when the data came.
    #[inline]
    fn read_up_to(&mut self, _: Nanos, _: u32) -> bool {
        false
    }

    /// A library's timers fire when they are due, not on the kernel's ticks.
    fn depends_on_phase(&self, _: Nanos) -> bool {
        false
    }

    fn timers_fired(&self) -> Timers {
        Timers { timeouts: 0, probes: self.state.probe_timeouts }
    }

    #[inline]
    fn failure(&self) -> Option<Outcome> {
        self.state.failure
    }
}
