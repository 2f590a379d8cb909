//! All the handshakes with one server.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use pqshake_algorithms::{Algorithm, Backend, Role};
use pqshake_model::{
    Error, Event, Nanos, Observer, Outcome, Progress, ROUNDS, Result, Sample, turns,
};
use pqshake_sockets::{Attempt, Burst, DialMode, Load, dial};
use pqshake_tls::Client;

use super::candidate::{Candidate, Record};
use super::{Clients, Request, Target, Workload};

/// The steps of progress that one server counts for.
pub(super) const WORK: u64 = ROUNDS as u64;

pub(super) struct Survey<'a> {
    pub(super) request: &'a Request<'a>,
    pub(super) clients: &'a Clients<'a>,
    pub(super) target: &'a Target,
    pub(super) address: Option<SocketAddr>,
    pub(super) candidates: Vec<Candidate<'a>>,
    pub(super) observer: &'a dyn Observer,
}

impl<'a> Survey<'a> {
    pub(super) fn run(
        request: &'a Request,
        clients: &'a Clients,
        target: &'a Target,
        progress: &dyn Progress,
        observer: &'a dyn Observer,
    ) -> Result<Self> {
        let mut survey = Self::first_contact(request, clients, target, observer)?;
        let working: Vec<usize> = (0..survey.candidates.len())
            .filter(|index| survey.candidates[*index].record.works())
            .collect();
        match request.workload {
            _ if working.is_empty() => progress.advance(WORK),
            Workload::Samples(count) => survey.sample(&working, count, progress),
            Workload::Load(load, duration) => survey
                .load(&working, load, duration, progress)
                .map_err(|error| Error::at("--connections", format!("{error}; ask for fewer")))?,
        }

        Ok(survey)
    }

    /// Warms up each candidate, and so finds which of them work.
    pub(super) fn first_contact(
        request: &'a Request,
        clients: &'a Clients,
        target: &'a Target,
        observer: &'a dyn Observer,
    ) -> Result<Self> {
        let mut survey =
            Self { request, clients, target, address: None, candidates: Vec::new(), observer };
        let any = request.sigs.is_empty().then_some(None);
        let sigs = request.sigs.iter().copied().map(Some).chain(any);
        for sig in sigs {
            for group in request.control.iter().chain(&request.groups) {
                let client = clients.offering(&[group], sig.as_slice())?;
                let (record, warnings) = Default::default();
                survey.candidates.push(Candidate { group, sig, client, record, warnings });
            }
        }
        survey.warm_up();
        if request.sigs.is_empty()
            && survey.candidates.iter().all(|each| each.record.refusal() == Some(Outcome::Alert))
        {
            survey.look_for_a_signature()?;
        }
        Ok(survey)
    }

    pub(super) fn dial(&self, client: &Client, mode: DialMode) -> Attempt {
        dial(self.call(client), mode, Instant::now())
    }

    /// An error for each candidate that the user named and that never worked, or got a bad
    /// certificate.
    pub(super) fn errors(&self) -> Vec<String> {
        let error = |Candidate { group, record, .. }: &Candidate| {
            let is_control = self.request.control.is_some_and(|control| control.name == group.name);
            let is_unverified =
                record.samples.iter().any(|(sample, _)| sample.outcome == Outcome::Unverified);
            let (outcome, reason) = record
                .failure
                .as_ref()
                .filter(|_| !is_control && (!record.works() || is_unverified))?;
            let fix = match outcome {
                _ if is_unverified => {
                    "; name its root with --cafile or its name with --sni, or add --insecure"
                }
                Outcome::ProtocolError => "; check that this port speaks TLS 1.3",
                _ => "",
            };
            Some(format!("{} with {}: {outcome}: {reason}{fix}", group.name, self.target))
        };
        self.candidates.iter().filter_map(error).collect()
    }

    fn call<'b>(&'b self, client: &'b Client) -> pqshake_sockets::Target<'b> {
        let connect = &self.request.connect;
        let address = self.address.unwrap_or((Ipv4Addr::UNSPECIFIED, 0).into());
        let name = connect.sni.as_ref().unwrap_or(&self.target.host);
        pqshake_sockets::Target { client, address, name, timeout: connect.timeout }
    }

    fn warm_up(&mut self) {
        let mut first = Some(self.find_address());
        // A server that cannot be reached is not asked again for each group.
        let unreachable = first.clone().filter(|attempt| !has_connected(attempt));
        for index in (0..self.candidates.len()).take_while(|_| !self.observer.is_cancelled()) {
            let again =
                |survey: &Self| survey.dial(&survey.candidates[index].client, DialMode::Graceful);
            let attempt = first.take().or(unreachable.clone()).unwrap_or_else(|| again(self));
            let may_be_chance = unreachable.is_none() && is_cut_off(attempt.sample.outcome);
            self.candidates[index].record.add(0, attempt);
            if may_be_chance {
                let attempt = again(self);
                self.candidates[index].record.add(0, attempt);
            }
        }
    }

    /// Keeps the first address that takes a connection, and gives the first candidate's attempt there.
    fn find_address(&mut self) -> Attempt {
        let addresses = self.target.addresses(self.request.connect.family);
        let mut attempt = Attempt {
            sample: Sample::new(0, 0, Outcome::Unreachable),
            handshake: Err(addresses.clone().err().unwrap_or_default()),
        };
        for address in addresses.into_iter().flatten() {
            self.address = Some(address);
            attempt = self.dial(&self.candidates[0].client, DialMode::Graceful);
            if has_connected(&attempt) || self.observer.is_cancelled() {
                break;
            }
        }
        attempt
    }

    /// To offer the whole catalogue every time would swell each ClientHello, so it is offered
    /// only to learn which signature the server needs.
    fn look_for_a_signature(&mut self) -> Result<()> {
        const GROUPS_TRIED: usize = 3;
        let is_built_in = |sig: &&Algorithm| {
            !sig.is_alternative() && !matches!(sig.backend, Backend::External(_))
        };
        let all: Vec<&Algorithm> =
            self.request.catalogue.all(Role::Sig).filter(is_built_in).collect();
        for index in 0..self.candidates.len().min(GROUPS_TRIED) {
            let attempt = self.dial(
                &self.clients.offering(&[self.candidates[index].group], &all)?,
                DialMode::Graceful,
            );
            match &attempt.handshake {
                Ok(handshake) => {
                    let sig = all
                        .iter()
                        .find(|sig| sig.tls_name.eq_ignore_ascii_case(&handshake.agreed.sig));
                    for candidate in &mut self.candidates {
                        candidate.client =
                            self.clients.offering(&[candidate.group], sig.copied().as_slice())?;
                        candidate.record = Record::default();
                    }
                    self.warm_up();
                    break;
                }
                Err(_) if attempt.sample.outcome == Outcome::Alert => {}
                Err(_) => {
                    self.candidates[index].record = Record::default();
                    self.candidates[index].record.add(0, attempt);
                }
            }
        }
        Ok(())
    }

    /// Makes one handshake at a time, with each candidate in turn.
    fn sample(&mut self, working: &[usize], count: u64, progress: &dyn Progress) {
        let mut rounds_shown = 0;
        for (round, turn) in
            turns(working.len(), count).take_while(|_| !self.observer.is_cancelled())
        {
            progress.advance((round - rounds_shown).into());
            rounds_shown = round;
            let attempt = self.dial(&self.candidates[working[turn]].client, DialMode::Graceful);
            self.candidates[working[turn]].record.add(round, attempt);
        }
        progress.advance((ROUNDS - rounds_shown).into());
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
        let records: Vec<Mutex<Record>> = working
            .iter()
            .map(|index| std::mem::take(&mut self.candidates[*index].record).into())
            .collect();
        let record = |turn: usize| records[turn].lock().unwrap_or_else(PoisonError::into_inner);
        let calls: Vec<pqshake_sockets::Target> =
            working.iter().map(|index| self.call(&self.candidates[*index].client)).collect();
        let should_stop = || self.observer.is_cancelled();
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

/// Whether the handshake ended without an alert, as a middlebox or a careless server ends one.
pub(super) fn is_cut_off(outcome: Outcome) -> bool {
    matches!(outcome, Outcome::Timeout | Outcome::Reset | Outcome::Closed)
}

fn has_connected(attempt: &Attempt) -> bool {
    attempt.sample.events.get(Event::Connected).is_some()
}
