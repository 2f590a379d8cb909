//! How each option fares, with and without its remedies.

use pqshake_model::{Cell, Sides, TlsSetup};
use pqshake_results::{Change, Diagnosis, Estimate};
use pqshake_runner::Recorded;

use crate::Question;
use crate::blend::Blend;
use crate::options::Stage;
use crate::remedy::Remedy;

pub struct Advice<'a> {
    pub(crate) question: &'a Question,
    /// Today is the first, and the key exchange the second. Neither has failed.
    pub(crate) options: Vec<Candidate>,
    /// What browsers get, if they lack the option's key exchange.
    pub(crate) for_browsers: Option<Variant>,
    pub(crate) recorded: Recorded,
}

pub(crate) struct Candidate {
    pub(crate) stage: Stage,
    pub(crate) tls: TlsSetup,
    /// How the option fares, or why its chain cannot be issued.
    pub(crate) outcome: Result<Variant, String>,
    /// What a wider initial window does, if the flight overflows it at the cost of a round trip.
    pub(crate) overflow: Option<Overflow>,
    /// Which of QUIC's limits cost it round trips.
    pub(crate) diagnosis: Option<Diagnosis>,
    /// The bytes that compression saves, if it was tried and saved no time.
    pub(crate) idle_compression: Option<i64>,
    /// Only those that save time.
    pub(crate) remedies: Vec<(Remedy, Variant)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Overflow {
    Remedied,
    SavesNothing,
    PastReceiveWindow,
}

/// One way to run the service, and how it fares.
pub(crate) struct Variant {
    pub(crate) cell: Cell,
    /// Whether the connections that resume send their request as 0-RTT data.
    pub(crate) is_early: bool,
    pub(crate) blend: Blend,
    /// This field and those below describe a full handshake, not a resumed one.
    pub(crate) round_trips: u32,
    pub(crate) flight_bytes: Sides<u32>,
    pub(crate) flight_segments: Sides<u32>,
    /// The certificates and the staple.
    pub(crate) chain_bytes: usize,
    /// The same with their framing, which is what clients limit.
    pub(crate) certificate_message_bytes: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Row<'a> {
    pub(crate) option: &'a Candidate,
    pub(crate) remedy: Option<&'a Remedy>,
    pub(crate) variant: &'a Variant,
}

impl Advice<'_> {
    pub(crate) fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        self.options.iter().flat_map(|option| {
            let plain = option.outcome.iter().map(|variant| (None, variant));
            let remedied = option.remedies.iter().map(|(remedy, variant)| (Some(remedy), variant));
            plain.chain(remedied).map(move |(remedy, variant)| Row { option, remedy, variant })
        })
    }

    pub(crate) fn today(&self) -> &Variant {
        self.options[0].outcome.as_ref().expect("there is no advice without today's figures")
    }

    /// `None` if too many handshakes never finish.
    pub(crate) fn added(&self, variant: &Variant, percent: f64) -> Option<Change> {
        variant.change_from(self.today(), percent)
    }
}

impl Candidate {
    pub(crate) fn name(&self) -> String {
        self.stage.name(&self.tls)
    }
}

impl Variant {
    pub(crate) fn percentile(&self, percent: f64) -> Estimate {
        self.blend.times.percentile(percent)
    }

    pub(crate) fn change_from(&self, other: &Variant, percent: f64) -> Option<Change> {
        let change = Change::between(other.percentile(percent), self.percentile(percent))?;
        // One cell has the same samples on both sides.
        Some(if (&self.cell, self.is_early) == (&other.cell, other.is_early) {
            Change { low: Some(0.0), high: Some(0.0), ..change }
        } else {
            change
        })
    }

    /// For 10,000 handshakes a second.
    pub(crate) fn cores(&self) -> f64 {
        10.0 * self.blend.server_cpu_ms
    }
}

impl Row<'_> {
    /// Whether it is only shown, and can neither be recommended nor meet a budget for its option.
    pub(crate) fn is_what_if(self) -> bool {
        self.remedy.is_some_and(|remedy| remedy.is_what_if(&self.variant.cell))
    }

    pub(crate) fn is(self, other: Row) -> bool {
        std::ptr::eq(self.variant, other.variant)
    }
}
