//! Tries each option, and the remedies for those that cost a round trip.

use pqshake_model::{
    Cell, Chain, Engine, Error, HandshakeKind, Job, Metric, Network, Observer, Recording, Result,
    Sides, TlsSetup,
};
use pqshake_plan::{Definitions, RecordingBudget};
use pqshake_runner::{Recorded, record_fresh, thread_pool};
use pqshake_sim::Sim;
use rayon::prelude::*;

use crate::blend::Blend;
use crate::budget::Budget;
use crate::options::{Menu, Stage};

/// What is tried as a remedy, unless more handshakes than this resume already.
const RESUMED_AS_REMEDY: f64 = 0.6;

pub struct Question {
    /// The service as it runs today. Its network is any one of `networks`.
    pub today: Cell,
    /// Each network has a weight, and the weights add up to 1.
    pub networks: Vec<(Network, f64)>,
    pub definitions: Definitions,
    pub level: u8,
    pub resumed: f64,
    pub budget: Option<Budget>,
    pub metric: Metric,
    pub seed: u64,
    /// What a matching `run` needs beyond a variant's own flags.
    pub run_flags: String,
}

pub struct Advice<'a> {
    pub(crate) question: &'a Question,
    pub(crate) options: Vec<Candidate>,
}

pub(crate) struct Candidate {
    pub(crate) stage: Stage,
    pub(crate) tls: TlsSetup,
    /// How the option fares, or why its chain cannot be issued.
    pub(crate) outcome: Result<Variant, String>,
    /// Whether the flight overflows the initial window at the cost of a round trip.
    pub(crate) overflows: bool,
    pub(crate) remedies: Vec<(Remedy, Variant)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Remedy {
    Initcwnd,
    MixedChain,
    Resumption,
}

/// One way to run the service, and how it fares.
pub(crate) struct Variant {
    pub(crate) cell: Cell,
    pub(crate) resumed: f64,
    pub(crate) blend: Blend,
    /// This field and those below describe a full handshake, not a resumed one.
    pub(crate) round_trips: u32,
    pub(crate) flight_bytes: Sides<u32>,
    pub(crate) flight_segments: Sides<u32>,
    pub(crate) chain_bytes: usize,
}

pub fn advise<'a>(question: &'a Question, observer: &dyn Observer) -> Result<Advice<'a>> {
    let (menu, today) = (Menu::at(question.level), &question.today.tls);
    let depth = match (&question.definitions.own, &today.chain) {
        (Some(own), _) => own.depth(),
        (None, Chain::Leaf) => 2,
        (None, _) => 3,
    };
    let options = menu.options(today);
    let full = options
        .iter()
        .flat_map(|(_, tls)| std::iter::once(tls.clone()).chain(menu.mixed(tls, depth)));
    // A resumed handshake costs the same whatever certificates the first one had.
    let setups: Vec<TlsSetup> =
        full.chain(options[..2].iter().map(|(_, tls)| resumed(tls, today))).collect();
    thread_pool(None)?.install(|| {
        let (setups, budget) = (Vec::from_iter(&setups), RecordingBudget::DEFAULT);
        let recorded = record_fresh(&setups, &question.definitions, budget, observer);
        let evaluator = Evaluator {
            question,
            recorded: &recorded.ok_or_else(|| Error::Interrupted("there is no advice".into()))?,
        };
        let options: Vec<Candidate> = options
            .into_par_iter()
            .map(|(stage, tls)| evaluator.candidate(stage, menu.mixed(&tls, depth), tls))
            .collect();
        match options[..2].iter().find_map(|candidate| candidate.outcome.as_ref().err()) {
            Some(reason) => {
                Err(Error::Failed(format!("today's chain cannot be reproduced: {reason}")))
            }
            None => Ok(Advice { question, options }),
        }
    })
}

fn resumed(tls: &TlsSetup, today: &TlsSetup) -> TlsSetup {
    let handshake = HandshakeKind { resumed: true, ..HandshakeKind::default() };
    TlsSetup { group: tls.group.clone(), handshake, ..today.clone() }
}

struct Evaluator<'a> {
    question: &'a Question,
    recorded: &'a Recorded,
}

impl Evaluator<'_> {
    fn candidate(&self, stage: Stage, mixed: Option<TlsSetup>, tls: TlsSetup) -> Candidate {
        let (cell, share) =
            (Cell { tls: tls.clone(), ..self.question.today.clone() }, self.question.resumed);
        let outcome = self.variant(cell.clone(), share);
        let overflows = outcome.as_ref().is_ok_and(|variant| {
            variant.round_trips > 1 && variant.flight_segments.server > cell.initcwnd.server
        });
        let mut remedies = Vec::new();
        if overflows || outcome.is_err() {
            let resumes_more =
                (share < RESUMED_AS_REMEDY).then(|| (cell.clone(), RESUMED_AS_REMEDY));
            let tries = [
                (Remedy::Initcwnd, self.sufficient_window(&cell).map(|cell| (cell, share))),
                (Remedy::MixedChain, mixed.map(|tls| (Cell { tls, ..cell.clone() }, share))),
                (Remedy::Resumption, resumes_more),
            ];
            remedies.extend(tries.into_iter().filter_map(|(remedy, tried)| {
                Some((remedy, tried.and_then(|(cell, share)| self.variant(cell, share).ok())?))
            }));
        }
        Candidate { stage, tls, outcome, overflows, remedies }
    }

    fn variant(&self, cell: Cell, resumed_share: f64) -> Result<Variant, String> {
        let Question { networks, metric, seed, today, .. } = self.question;
        let kinds = [
            (cell.tls.clone(), 1.0 - resumed_share),
            (resumed(&cell.tls, &today.tls), resumed_share),
        ];
        let mut parts = Vec::new();
        for ((tls, share), (network, weight)) in
            kinds.iter().flat_map(|kind| networks.iter().map(move |network| (kind, network)))
        {
            let cell = Cell { tls: tls.clone(), network: network.clone(), ..cell.clone() };
            parts.push((cell, self.recording(tls)?, share * weight));
        }
        let typical = self.recording(&cell.tls)?.typical();
        let chain = &self.recorded.endpoints[&cell.tls].identities().server.credential.chain;
        let round_trips = self.round_trips(&cell);
        Ok(Variant {
            resumed: resumed_share,
            blend: Blend::of(&parts, *metric, *seed).map_err(|error| error.0)?,
            round_trips: round_trips.ok_or("it does not finish even on a perfect link")?,
            flight_bytes: typical.flight_bytes(),
            flight_segments: typical.flight_segments(cell.max_payload()),
            chain_bytes: chain.iter().map(Vec::len).sum(),
            cell,
        })
    }

    /// The cell with the smallest initial window at which a handshake takes one round trip.
    fn sufficient_window(&self, cell: &Cell) -> Option<Cell> {
        let typical = self.recording(&cell.tls).ok()?.typical();
        let segments = typical.flight_segments(cell.max_payload()).server;
        let with =
            |server: u32| Cell { initcwnd: Sides { server, ..cell.initcwnd }, ..cell.clone() };
        (cell.initcwnd.server + 1..=segments)
            .map(with)
            .find(|cell| self.round_trips(cell) == Some(1))
    }

    fn round_trips(&self, cell: &Cell) -> Option<u32> {
        Sim.round_trips(&[Job::new(cell, self.recording(&cell.tls).ok()?, 0, 0..0)]).ok()?[0]
    }

    fn recording(&self, tls: &TlsSetup) -> Result<&Recording, String> {
        self.recorded.recordings[tls].as_ref().map_err(String::clone)
    }
}
