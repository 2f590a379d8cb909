//! The timed handshakes with one host, at the first of its addresses that answers.

use std::sync::{Mutex, PoisonError};

use pqshake_model::{Error, Nanos, Outcome, Progress, ROUNDS, Result, turns};
use pqshake_results::HostVerdict;
use pqshake_sockets::{Attempt, Burst, DialMode, Load, Stage};
use pqshake_tls::Offer;

use super::Workload;
use super::candidate::{Candidate, Record};
use super::chain_findings::UP_TO_THE_CLIENT;
use super::findings::{inconsistent, quic_retry};
use super::hello::Hello;
use super::host::{Address, Host};
use super::stalls::{self, FlightStall};
use super::throttle::lock;

/// The steps of progress that timing one host counts for.
pub(super) const WORK: u64 = ROUNDS as u64;

pub(super) struct Survey<'a> {
    pub(super) host: Host<'a>,
    pub(super) candidates: Vec<Candidate<'a>>,
}

impl<'a> Survey<'a> {
    /// Warms up each candidate, and so finds which of them work.
    pub(super) fn warm_up(host: Host<'a>) -> Result<Self> {
        let (request, mut candidates) = (host.prober.request, Vec::new());
        // A host that is silent or takes no connection is not asked again for each group.
        let hopeless = host
            .failure
            .as_ref()
            .filter(|it| it.stage < Stage::Handshake || it.outcome == Outcome::Timeout);
        let dialer = host.addresses.first().map(|address| &address.dialer);
        let any = request.sigs.is_empty().then_some(None);
        for sig in request.sigs.iter().copied().map(Some).chain(any) {
            for &group in request.control.iter().chain(&request.groups) {
                let client = match dialer {
                    Some(dialer) => dialer.offering(group, sig)?,
                    None => {
                        host.prober.client(Offer { groups: &[group], ..Offer::default() }, None)?
                    }
                };
                let mut record = Record::default();
                match (hopeless, dialer) {
                    (Some(failure), _) => record.add(0, Attempt::failed(failure.clone())),
                    (None, Some(dialer)) if !host.prober.observer.is_cancelled() => {
                        record.add(0, dialer.dial(&client, DialMode::Graceful));
                        if record.failure.as_ref().is_some_and(|(outcome, _)| is_cut_off(*outcome))
                        {
                            record.add(0, dialer.dial(&client, DialMode::Graceful));
                        }
                    }
                    _ => {}
                }
                candidates.push(Candidate { group, sig, client, record, warnings: Vec::new() });
            }
        }
        Ok(Self { host, candidates })
    }

    pub(super) fn time(&mut self, progress: &dyn Progress) -> Result<()> {
        let works = |index: &usize| self.candidates[*index].record.works();
        let working: Vec<usize> = (0..self.candidates.len()).filter(works).collect();
        match self.host.prober.request.workload {
            _ if working.is_empty() => progress.advance(WORK),
            Workload::Samples(count) => {
                self.sample(&working, count, progress);
                self.note_refusals();
            }
            Workload::Load(load, duration) => self
                .load(&working, load, duration, progress)
                .map_err(|error| Error::at("--connections", format!("{error}; ask for fewer")))?,
        }
        self.note_if_gone()?;
        self.note_stall();
        self.note_quic_retry();
        Ok(())
    }

    /// An error for each candidate that the user named and that never worked, or got a bad
    /// certificate.
    pub(super) fn errors(&self) -> Vec<String> {
        let Host { prober, target, assessment, .. } = &self.host;
        let mut chain_faults =
            assessment.findings.iter().filter(|it| it.verdict == Some(HostVerdict::Unverified));
        let may_be_sound = chain_faults.all(|finding| UP_TO_THE_CLIENT.contains(&&*finding.kind));
        let error = |Candidate { group, record, .. }: &Candidate| {
            let is_unverified =
                record.samples.iter().any(|(sample, _)| sample.outcome == Outcome::Unverified);
            let (outcome, reason) = record.failure.as_ref().filter(|_| {
                !prober.request.is_control(group) && (!record.works() || is_unverified)
            })?;
            let fix = if is_unverified && may_be_sound {
                "; --insecure times it all the same"
            } else {
                ""
            };
            Some(format!(
                "{} with {}: {outcome}: {reason}{fix}",
                group.name,
                assessment.title(target)
            ))
        };
        self.candidates.iter().filter_map(error).collect()
    }

    /// Makes one handshake at a time, with each candidate in turn.
    fn sample(&mut self, working: &[usize], count: u64, progress: &dyn Progress) {
        let (dialer, mut rounds_shown) = (&self.host.addresses[0].dialer, 0);
        for (round, turn) in
            turns(working.len(), count).take_while(|_| !dialer.prober.observer.is_cancelled())
        {
            progress.advance((round - rounds_shown).into());
            rounds_shown = round;
            let Candidate { client, record, .. } = &mut self.candidates[working[turn]];
            record.add(round, dialer.sample(client));
        }
        progress.advance((ROUNDS - rounds_shown).into());
    }

    /// The samples may meet a backend that the examination missed. A timeout may be the network's.
    fn note_refusals(&mut self) {
        if self.host.assessment.verdict <= HostVerdict::Inconsistent {
            return;
        }
        for Candidate { group, record, .. } in self.candidates.iter().filter(|it| it.record.works())
        {
            let is_excused = |it: &Outcome| {
                matches!(it, Outcome::Complete | Outcome::Timeout | Outcome::LocalError)
            };
            if let Some(outcome) =
                record.samples.iter().map(|(sample, _)| sample.outcome).find(|it| !is_excused(it))
            {
                let detail = format!(
                    "an offer of {} alone worked at times, and at times ended in {outcome}",
                    group.name
                );
                self.host.assessment.add(inconsistent(detail));
            }
        }
    }

    /// A host that limits its clients' connections may last through the examination, and then stop.
    fn note_if_gone(&mut self) -> Result<()> {
        let samples = self.candidates.iter().flat_map(|candidate| candidate.record.samples.last());
        let has_stopped = samples
            .map(|(sample, _)| sample.outcome)
            .any(|it| is_cut_off(it) || it == Outcome::Unreachable);
        let Some(Address { dialer, examination, .. }) = self.host.addresses.first() else {
            return Ok(());
        };
        let is_steady = self.host.assessment.verdict > HostVerdict::Inconsistent
            && !examination.offers.is_empty();
        let is_loaded = matches!(dialer.prober.request.workload, Workload::Load(..));
        if !has_stopped || !is_steady || is_loaded || dialer.prober.observer.is_cancelled() {
            return Ok(());
        }
        if let Some(failure) =
            dialer.dial(&dialer.client_for(Hello::Browser)?, DialMode::Graceful).failure()
        {
            let detail = format!(
                "it answered a browser's offer at first, and later it did not ({})",
                failure.outcome
            );
            self.host.assessment.add(inconsistent(detail));
        }
        Ok(())
    }

    /// A server may send Retries only when it is busy, and so none during the examination.
    fn note_quic_retry(&mut self) {
        let mut samples = self.candidates.iter().flat_map(|candidate| &candidate.record.samples);
        if samples.any(|(_, retries)| retries.quic) {
            self.host.assessment.add(quic_retry());
        }
    }

    /// It is named once for a host, with the first candidate that shows a sign of it.
    fn note_stall(&mut self) {
        let Some(address) =
            self.host.addresses.first().filter(|_| !self.host.prober.observer.is_cancelled())
        else {
            return;
        };
        for candidate in &mut self.candidates {
            match stalls::in_flight(&address.dialer, candidate) {
                None => continue,
                Some(FlightStall::Suspected(warning)) => candidate.warnings.push(warning),
                Some(FlightStall::Shown(finding)) => {
                    candidate.warnings.push(finding.to_string());
                    self.host.assessment.add(finding);
                }
            }
            break;
        }
    }

    /// A closed loop gives each candidate a slice of every round, so that it has a rate of its own.
    /// A schedule runs unbroken, so that a backlog is never forgiven, and mixes the candidates.
    fn load(
        &mut self,
        working: &[usize],
        load: Load,
        duration: Nanos,
        progress: &dyn Progress,
    ) -> std::io::Result<()> {
        let dialer = &self.host.addresses[0].dialer;
        let records: Vec<Mutex<Record>> = working
            .iter()
            .map(|index| std::mem::take(&mut self.candidates[*index].record).into())
            .collect();
        let record = |turn: usize| lock(&records[turn]);
        let calls: Vec<pqshake_sockets::Target> =
            working.iter().map(|index| dialer.call(&self.candidates[*index].client)).collect();
        let should_stop = || self.host.prober.observer.is_cancelled();
        if load.arrival_rate.is_some() {
            let (length, shown) = (duration * calls.len() as u64, Mutex::new(0));
            let take = |turn, due: Nanos, attempt| {
                let round = (due.0 / (length.0 / WORK + 1)) as u32;
                record(turn).add(round, attempt);
                if let Ok(mut shown) = shown.try_lock()
                    && round > *shown
                {
                    progress.advance((round - std::mem::replace(&mut *shown, round)).into());
                }
            };
            let burst = load.run(&calls, length, &take, &should_stop)?;
            // The threads' CPU time cannot be shared out among mixed candidates.
            let own = Burst {
                wall: burst.wall / calls.len() as u64,
                cpu: if calls.len() == 1 { burst.cpu } else { Nanos::ZERO },
            };
            (0..calls.len()).for_each(|turn| record(turn).load = Some(own));
        } else {
            for (number, (round, turn)) in (1..).zip(turns(calls.len(), ROUNDS.into())) {
                let take = |_, _, attempt| record(turn).add(round, attempt);
                let burst = load.run(&calls[turn..=turn], duration / WORK, &take, &should_stop)?;
                let total = record(turn).load.unwrap_or_default();
                record(turn).load =
                    Some(Burst { wall: total.wall + burst.wall, cpu: total.cpu + burst.cpu });
                progress.advance(u64::from(number % calls.len() == 0));
            }
        }
        for (index, record) in working.iter().zip(records) {
            self.candidates[*index].record =
                record.into_inner().unwrap_or_else(PoisonError::into_inner);
        }
        Ok(())
    }
}

/// Whether the handshake ended without an alert, as it may by chance.
fn is_cut_off(outcome: Outcome) -> bool {
    matches!(outcome, Outcome::Timeout | Outcome::Reset | Outcome::Closed)
}
