use crate::{EngineError, Events, Metric, Nanos, Sides};

/// One handshake's result. What its source cannot see is `None`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Sample {
    /// Its number within its cell, from 0.
    pub index: u64,
    /// The round of interleaving in which its compute time was taken.
    pub round: u32,
    pub outcome: Outcome,
    pub events: Events,
    pub cpu: Sides<Option<Nanos>>,
    pub traffic: Option<Sides<Traffic>>,
    /// The packets that the link dropped, by their sender.
    pub lost: Option<Sides<u32>>,
    pub timers: Option<Sides<Timers>>,
    /// The size of the ClientHello, and of the server's flight from ServerHello to Finished.
    pub flight_bytes: Sides<Option<u32>>,
    /// `None` in virtual time, where nothing can disturb.
    pub disturbance: Option<Disturbance>,
}

/// Time that the measuring machine added to a live handshake.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Disturbance {
    /// The median delay that the relay added to a packet, beyond the link's own.
    pub relay_delay: Nanos,
    /// How late the relay delivered the worst packet.
    pub relay_late: Nanos,
    /// How long the two sides waited for a CPU after their input had arrived.
    pub cpu_wait: Nanos,
}

impl Sample {
    /// A sample with no events or counts yet.
    pub fn new(index: u64, round: u32, outcome: Outcome) -> Self {
        let (events, cpu, traffic, lost, timers, flight_bytes, disturbance) = Default::default();
        Self {
            index,
            round,
            outcome,
            events,
            cpu,
            traffic,
            lost,
            timers,
            flight_bytes,
            disturbance,
        }
    }

    /// The sum over the sides whose CPU time is known.
    pub fn total_cpu(&self) -> Nanos {
        self.cpu.client.into_iter().chain(self.cpu.server).sum()
    }

    /// A handshake that did not complete has no times, so none can be mistaken for a finished one's.
    #[inline]
    pub fn time(&self, metric: Metric) -> Option<Nanos> {
        metric.of(&self.events).filter(|_| self.outcome == Outcome::Complete)
    }

    /// The whole RTTs in `handshake_ms`, for a sample with no loss, rate limit or compute time.
    pub fn round_trips(&self, rtt: Nanos) -> Result<u32, EngineError> {
        let unfinished =
            || EngineError("the handshake does not finish even on a perfect link".into());
        Ok((self.time(Metric::Handshake).ok_or_else(unfinished)?.0 / rtt.0) as u32)
    }
}

crate::keywords! {
    /// How a handshake ended.
    Outcome, "outcome" {
        Complete = "complete",
        /// The time allowed ran out, or the transport gave up.
        Timeout = "timeout",
        /// The peer had forgotten the connection, or a QUIC stack had no room for the data beyond a gap.
        Reset = "reset",
        /// The peer closed the connection with no alert. This and the rest occur only with a real peer.
        Closed = "closed",
        Alert = "alert",
        /// Nothing listens there, or no route leads there.
        Unreachable = "unreachable",
        /// The server's chain or name did not verify.
        Unverified = "unverified",
        /// The peer does not speak TLS 1.3.
        ProtocolError = "protocol-error",
        /// This machine is at fault, not the server.
        LocalError = "local-error",
    }
}

/// What one side put on the link, lost packets and retransmissions included.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Traffic {
    pub packets: u32,
    pub ip_bytes: u64,
}

impl Traffic {
    #[inline]
    pub fn count(&mut self, ip_bytes: u32) {
        self.packets += 1;
        self.ip_bytes += u64::from(ip_bytes);
    }
}

/// How often one side's timers made it send.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Timers {
    /// Retransmission timeouts, those of the opening packets included.
    pub timeouts: u32,
    /// Tail loss probes, or QUIC's probe timeouts.
    pub probes: u32,
}
