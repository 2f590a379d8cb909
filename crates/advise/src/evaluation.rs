//! Tries each option, and the remedies for those that cost a round trip.

use pqshake_model::{
    Cell, Chain, Engine, Error, HandshakeKind, IpVersion, Job, Network, Observer, PeerKind,
    Recording, Result, Sides, Silent, TlsSetup, Tools, TransportKind,
};
use pqshake_plan::RecordingBudget;
use pqshake_report::unique;
use pqshake_runner::{Recorded, diagnose, record_fresh, remedied, thread_pool};
use pqshake_sim::Sim;
use rayon::prelude::*;

use crate::Question;
use crate::advice::{Advice, Candidate, Overflow, Variant};
use crate::blend::Blend;
use crate::options::{BROWSER_HYBRID, Menu, Stage};
use crate::remedy::Remedy;

/// A remedy that saves less is not worth a change.
const MIN_SAVING_MS: f64 = 1.0;

pub fn advise<'a>(
    question: &'a Question,
    tools: &Tools,
    observer: &dyn Observer,
) -> Result<Advice<'a>> {
    let mut options = question.options();
    leave_out_hybrid_share(&mut options[0].1, question, tools);
    let for_browsers = TlsSetup { group: BROWSER_HYBRID.into(), ..options[1].1.clone() };
    let for_browsers = Some(for_browsers).filter(|tls| *tls != options[1].1);
    let smaller = options.iter().flat_map(|(stage, tls)| question.smaller_setups(*stage, tls));
    let full = options.iter().map(|(_, tls)| tls.clone()).chain(smaller.map(|(_, tls)| tls));
    let kinds = full.chain(for_browsers.clone()).map(|tls| (tls, false));
    let kinds = kinds.chain(question.can_be_early().then(|| (options[1].1.clone(), true)));
    let blended = |(tls, is_early): (TlsSetup, bool)| {
        shares(&tls, is_early, question).into_iter().map(|(tls, _)| tls).chain([tls])
    };
    let setups = unique(kinds.flat_map(blended));
    thread_pool(None)?.install(|| {
        let (mut possible, mut refused) = (Vec::new(), Vec::new());
        for cell in setups.into_iter().map(|tls| question.cell(tls)) {
            match cell.check_peers() {
                Ok(()) => possible.push(cell.setup()),
                Err(problem) => refused.push((cell.setup(), Err(problem.0))),
            }
        }
        let recorded = record_fresh(
            &possible,
            &question.definitions,
            RecordingBudget::DEFAULT,
            tools,
            observer,
        );
        let mut recorded =
            recorded.ok_or_else(|| Error::Interrupted("there is no advice".into()))?;
        recorded.recordings.extend(refused);
        let evaluator = Evaluator { question, recorded: &recorded };
        let options = options.into_par_iter();
        let options: Vec<Candidate> =
            options.map(|(stage, tls)| evaluator.candidate(stage, tls)).collect();
        let for_browsers = for_browsers.and_then(|tls| evaluator.variant(question.cell(tls)).ok());
        if let Some((option, reason)) =
            options[..2].iter().find_map(|it| Some((it, it.outcome.as_ref().err()?)))
        {
            return Err(Error::Failed(match question.service.server {
                PeerKind::Own => format!("today's chain cannot be reproduced: {reason}"),
                _ => format!("{:?} cannot be recorded: {reason}", option.name()),
            }));
        }
        Ok(Advice { question, options, for_browsers, recorded })
    })
}

/// A server that is not told its group takes the hybrid from any client that offers it. Today's
/// figures are then those of a client that does not.
fn leave_out_hybrid_share(today: &mut TlsSetup, question: &Question, tools: &Tools) {
    let setups = [question.cell(today.clone()).setup()];
    if question.service.server == PeerKind::Command
        && let Some(trial) = record_fresh(
            &setups,
            &question.definitions,
            RecordingBudget::Exactly(2),
            tools,
            &Silent,
        )
        && trial.recordings[&setups[0]]
            .as_ref()
            .is_err_and(|reason| reason.contains(BROWSER_HYBRID))
    {
        today.key_shares.clear();
    }
}

/// The handshakes that a service with this setup makes, each with its share.
fn shares(tls: &TlsSetup, is_early: bool, question: &Question) -> Vec<(TlsSetup, f64)> {
    // A resumed handshake costs the same whatever certificates the first one had.
    let resumed = TlsSetup {
        handshake: HandshakeKind { resumed: true, early: is_early, ..tls.handshake },
        group: tls.group.clone(),
        key_shares: tls.key_shares.clone(),
        ..question.service.tls.clone()
    };
    let full = 1.0 - question.resumed;
    let out_of_date = if tls.chain == Chain::MtcLandmark { 1.0 - question.landmarks } else { 0.0 };
    let all = [
        (tls.clone(), full * (1.0 - out_of_date)),
        (Menu::at(question.level).with_chain(tls, Chain::Mtc), full * out_of_date),
        (resumed, question.resumed),
    ];
    all.into_iter().filter(|(_, share)| *share > 0.0).collect()
}

struct Evaluator<'a> {
    question: &'a Question,
    recorded: &'a Recorded,
}

impl Evaluator<'_> {
    fn candidate(&self, stage: Stage, tls: TlsSetup) -> Candidate {
        let cell = self.question.cell(tls.clone());
        let outcome = self.variant(cell.clone());
        let overflows = outcome.as_ref().is_ok_and(|variant| {
            cell.tls.transport == TransportKind::Tcp
                && variant.round_trips > cell.min_round_trips()
                && variant.flight_segments.server > cell.initcwnd.server
        });
        let (mut remedies, mut overflow) = (Vec::new(), None);
        let if_it_saves = |cell| {
            let remedied = self.variant(cell).ok()?;
            outcome.as_ref().map_or(true, |plain| self.saves(&remedied, plain)).then_some(remedied)
        };
        if overflows {
            let wider = self.sufficient_window(&cell).map(if_it_saves);
            overflow = Some(match wider {
                Some(Some(_)) => Overflow::Remedied,
                Some(None) => Overflow::SavesNothing,
                None => Overflow::PastReceiveWindow,
            });
            remedies.extend(wider.flatten().map(|variant| (Remedy::Initcwnd, variant)));
        }
        let diagnosis = self.recording(&tls).ok().and_then(|recording| diagnose(&cell, recording));
        for remedy in diagnosis.iter().flat_map(|diagnosis| &diagnosis.remedies) {
            let saves_more = |variant: &Variant| {
                remedies.last().is_none_or(|(_, simpler)| self.saves(variant, simpler))
            };
            let variant = if_it_saves(remedied(&cell, remedy)).filter(saves_more);
            remedies.extend(variant.map(|variant| (Remedy::Quic(remedy.clone()), variant)));
        }
        let is_too_large = overflows || diagnosis.is_some() || outcome.is_err();
        let mut idle_compression = None;
        for (remedy, tls) in
            self.question.smaller_setups(stage, &tls).into_iter().filter(|_| is_too_large)
        {
            let compressed = self.recording(&tls).ok().and_then(|recording| recording.compressed);
            match if_it_saves(Cell { tls, ..cell.clone() }) {
                Some(variant) => remedies.push((remedy, variant)),
                None => idle_compression = idle_compression.or(compressed.map(|it| it.saved_bytes)),
            }
        }
        if stage == Stage::KeyExchange && self.question.can_be_early() {
            let early = self.variant_with(cell, true).ok();
            let saves =
                |early: &Variant| outcome.as_ref().is_ok_and(|plain| self.saves(early, plain));
            remedies.extend(early.filter(saves).map(|variant| (Remedy::Early, variant)));
        }
        Candidate { stage, tls, outcome, overflow, diagnosis, idle_compression, remedies }
    }

    fn saves(&self, remedied: &Variant, plain: &Variant) -> bool {
        let mut percents =
            [50.0, 95.0].into_iter().chain(self.question.budget.map(|budget| budget.percentile));
        percents.any(|percent| match remedied.change_from(plain, percent) {
            Some(change) => change.difference <= -MIN_SAVING_MS && change.is_detectable(),
            // It saves the handshakes that would time out.
            None => remedied.percentile(percent).value.is_some(),
        })
    }

    fn variant(&self, cell: Cell) -> Result<Variant, String> {
        self.variant_with(cell, false)
    }

    fn variant_with(&self, cell: Cell, is_early: bool) -> Result<Variant, String> {
        let mut parts = Vec::new();
        for (tls, share) in &shares(&cell.tls, is_early, self.question) {
            for (network, weight) in
                self.question.networks.iter().filter(|(_, weight)| *weight > 0.0)
            {
                let cell = Cell { tls: tls.clone(), network: network.clone(), ..cell.clone() };
                parts.push((cell, self.recording(tls)?, share * weight));
            }
        }
        let typical = self.recording(&cell.tls)?.typical();
        let identity = &self.recorded.endpoints[&cell.tls].identities().server;
        let (chain, staple) = (identity.sent(), identity.ocsp.as_ref());
        let chain_bytes = chain.iter().chain(staple).map(Vec::len).sum();
        // The lengths and types of RFC 8446, section 4.4.2: the message's, each entry's and the staple's.
        let framing = 4 + 5 * chain.len() + staple.map_or(0, |_| 8);
        Ok(Variant {
            blend: Blend::of(&parts, self.question).map_err(|error| error.0)?,
            round_trips: self
                .round_trips(&cell)
                .ok_or("it does not finish even on a perfect link")?,
            flight_bytes: typical.flight_bytes(),
            flight_segments: typical.flight_segments(cell.max_payload()),
            chain_bytes,
            certificate_message_bytes: chain_bytes + framing,
            cell,
            is_early,
        })
    }

    /// The cell with an initial window that holds its flight, if that saves the round trip.
    fn sufficient_window(&self, cell: &Cell) -> Option<Cell> {
        // It must do so on any path, down to IPv6 at its least MTU.
        let network = Network {
            ip: IpVersion::V6,
            mtu: *IpVersion::V6.mtu_range().start(),
            ..Network::ideal()
        };
        let max_payload = Cell { network, ..cell.clone() }.max_payload().min(cell.max_payload());
        let server = self.recording(&cell.tls).ok()?.typical().flight_segments(max_payload).server;
        let wider = Cell { initcwnd: Sides { server, ..cell.initcwnd }, ..cell.clone() };
        (self.round_trips(&wider)? == cell.min_round_trips()).then_some(wider)
    }

    fn round_trips(&self, cell: &Cell) -> Option<u32> {
        Sim.round_trips(&[Job::new(cell, self.recording(&cell.tls).ok()?, 0, 0..0)]).ok()?[0]
    }

    fn recording(&self, tls: &TlsSetup) -> Result<&Recording, String> {
        self.recorded.recordings[&self.question.cell(tls.clone()).setup()]
            .as_ref()
            .map_err(String::clone)
    }
}
