//! One offer to one server, and all that came of it.

use pqshake_algorithms::Algorithm;
use pqshake_model::{Outcome, Sample};
use pqshake_sockets::{Attempt, Burst, Handshake, Pause};
use pqshake_tls::Client;

const PAUSES_KEPT: usize = 25;

pub(super) struct Candidate<'a> {
    pub(super) group: &'a Algorithm,
    /// `None` leaves the choice to the server.
    pub(super) sig: Option<&'a Algorithm>,
    pub(super) client: Client,
    pub(super) record: Record,
    pub(super) warnings: Vec<String>,
}

#[derive(Default)]
pub(super) struct Record {
    pub(super) samples: Vec<(Sample, Retries)>,
    /// The first handshake that completed.
    pub(super) handshake: Option<Handshake>,
    /// The first failure, and its reason.
    pub(super) failure: Option<(Outcome, String)>,
    pub(super) pauses: Vec<Pause>,
    /// The server's signature or cipher changed from one handshake to the next.
    pub(super) is_mixed: bool,
    pub(super) load: Option<Burst>,
}

/// What a handshake was sent back for. Each costs a round trip.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Retries {
    /// TLS's HelloRetryRequest.
    pub(super) hello: bool,
    /// QUIC's Retry.
    pub(super) quic: bool,
}

impl Retries {
    pub(super) fn of(handshake: &Handshake) -> Self {
        Self { hello: handshake.hello_retry, quic: handshake.quic_retry }
    }
}

impl Record {
    /// A failure counts even while warming up: none is ever retried away.
    pub(super) fn add(&mut self, round: u32, Attempt { sample, handshake, .. }: Attempt) {
        let is_warm_up = handshake.is_ok() && self.handshake.is_none();
        let retries = handshake.as_ref().map(Retries::of).unwrap_or_default();
        if !is_warm_up {
            self.samples.push((Sample { round, ..sample }, retries));
        }
        match handshake {
            Ok(handshake) => {
                self.pauses.extend((self.pauses.len() < PAUSES_KEPT).then_some(handshake.pause));
                self.is_mixed |=
                    self.handshake.as_ref().is_some_and(|first| first.agreed != handshake.agreed);
                self.handshake.get_or_insert(handshake);
            }
            Err(failure) => {
                self.failure.get_or_insert((failure.outcome, failure.reason));
            }
        }
    }

    pub(super) fn works(&self) -> bool {
        self.handshake.is_some()
    }
}
