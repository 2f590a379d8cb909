//! One end's state. Each mechanism adds its methods in a file of its own.

use std::collections::VecDeque;

use pqshake_model::quic::{Amplification, Control, QuicPacket, Space, Validation};
use pqshake_model::{Cell, Marks, Nanos, Outcome, Side};

use crate::amplification::AmplificationLimit;
use crate::config::Config;
use crate::congestion::Congestion;
use crate::idle::IdleTimer;
use crate::pacer::Pacer;
use crate::profile::Pacing;
use crate::rtt::{GRANULARITY, RttEstimator};
use crate::space::{Keys, PacketSpace, SentPacket};

#[derive(Debug)]
pub(crate) struct State {
    pub(crate) config: Config,
    spaces: [PacketSpace; 3],
    /// Those of all spaces, in order of sending.
    pub(crate) sent: VecDeque<SentPacket>,
    /// Packets that came before their keys.
    pub(crate) early: Vec<QuicPacket>,
    pub(crate) rtt: RttEstimator,
    pub(crate) congestion: Congestion,
    pub(crate) pacer: Option<Pacer>,
    pub(crate) amplification: AmplificationLimit,
    pub(crate) is_max_data_due: bool,
    pub(crate) failure: Option<Outcome>,
    pub(crate) idle: IdleTimer,
    /// For the time threshold, or else the probe timeout.
    pub(crate) loss_timer: Nanos,
    pub(crate) pacing_timer: Nanos,
    /// Probe timeouts since the backoff was last reset, and in all.
    pub(crate) backoff: u32,
    pub(crate) probe_timeouts: u32,
    pub(crate) retries_due: u32,
    /// When the client first sent, or the server accepted, an Initial; `NEVER` before that.
    pub(crate) began: Nanos,
    /// What the headers of a client's Initials have.
    pub(crate) header: Control,
    /// Whether the peer is known to be free of the amplification limit.
    pub(crate) is_peer_unlimited: bool,
    /// RFC 9001, sections 4.1.1 and 4.1.2.
    pub(crate) is_complete: bool,
    pub(crate) is_confirmed: bool,
}

impl State {
    #[inline]
    pub(crate) fn new(cell: &Cell, side: Side, marks: &Marks) -> Self {
        let config = Config::new(cell, side);
        let profile = config.profile;
        let space = |space: Space, room, rule| {
            PacketSpace::new(
                space.positions(marks, side),
                space.positions(marks, side.peer()),
                room,
                rule,
            )
        };
        let mut spaces = [
            space(Space::Initial, config.crypto_buffer, &profile.crypto_window),
            space(Space::Handshake, config.crypto_buffer, &profile.crypto_window),
            space(Space::Application, profile.stream_window.initial, &profile.stream_window),
        ];
        spaces[0].keys = Keys::Ready;
        if side == Side::Client && marks.early_data_end > 0 {
            spaces[Space::Application as usize].keys = Keys::ZeroRtt;
        }
        let has_token = cell.validation == Validation::Token;
        let first_rtt = (profile.pacing == Pacing::EvenOnceMeasured && side == Side::Server)
            .then_some(if has_token { cell.network.rtt } else { GRANULARITY });
        let factor =
            if side == Side::Client { Amplification::UNLIMITED } else { cell.amplification };
        Self {
            is_max_data_due: false,
            failure: None,
            config,
            spaces,
            sent: VecDeque::with_capacity(if side == Side::Client { 4 } else { 24 }),
            early: Vec::new(),
            rtt: RttEstimator::new(cell.initial_rtt, profile.first_timeout),
            congestion: Congestion::new(profile, cell.datagram, cell.initcwnd[side]),
            pacer: cell.is_paced().then(|| Pacer::new(profile.pacing, cell.datagram, first_rtt)),
            amplification: AmplificationLimit::new(factor, profile.amplification),
            idle: IdleTimer { deadline: Nanos::NEVER, has_sent: false },
            loss_timer: Nanos::NEVER,
            pacing_timer: Nanos::NEVER,
            backoff: 0,
            probe_timeouts: 0,
            retries_due: 0,
            began: Nanos::NEVER,
            header: match side {
                Side::Client if has_token => Control::FIRST_ID | Control::TOKEN,
                Side::Client => Control::FIRST_ID,
                Side::Server => Control::NONE,
            },
            is_peer_unlimited: side == Side::Server && !profile.server_avoids_deadlock,
            is_complete: false,
            is_confirmed: false,
        }
    }

    #[inline]
    pub(crate) fn space(&self, space: Space) -> &PacketSpace {
        &self.spaces[space as usize]
    }

    #[inline]
    pub(crate) fn space_mut(&mut self, space: Space) -> &mut PacketSpace {
        &mut self.spaces[space as usize]
    }

    /// Takes a packet out of the flight, and returns it as it was.
    #[inline]
    pub(crate) fn leave_flight(&mut self, index: usize) -> SentPacket {
        let packet = self.sent[index];
        self.sent[index].bytes = 0;
        self.congestion.in_flight -= u32::from(packet.bytes);
        self.space_mut(packet.space).eliciting_in_flight -= u32::from(packet.is_ack_eliciting);
        packet
    }

    /// It is the information that is sent again, and never the packet (RFC 9000, section 13.3).
    pub(crate) fn resend(&mut self, packet: &SentPacket) {
        self.is_max_data_due |= packet.has_max_data;
        let resends_ack = packet.has_ack && self.config.profile.acks_only_when_due;
        let space = self.space_mut(packet.space);
        space.acks.is_due |= resends_ack;
        space.control |= packet.control.without(Control::PING | Control::HEADER);
        packet.data().for_each(|range| space.outgoing.on_lost(range));
    }

    /// Its packets are neither acknowledged nor lost (RFC 9002, section 6.4).
    pub(crate) fn discard(&mut self, now: Nanos, space: Space) {
        for index in 0..self.sent.len() {
            if self.sent[index].is_in_flight_in(space) {
                self.leave_flight(index);
            }
        }
        let own = self.space_mut(space);
        (own.keys, own.loss_time, own.probes_due) = (Keys::Discarded, Nanos::NEVER, 0);
        self.backoff = 0;
        self.set_loss_timer(now);
    }
}
