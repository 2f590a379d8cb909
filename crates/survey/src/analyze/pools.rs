//! Connections of one transport, group and kind of handshake, gathered into cells.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::net::SocketAddr;

use pqshake_algorithms::{Catalogue, Role};
use pqshake_capture::{Connection, Kind, Vantage};
use pqshake_model::quic::Validation;
use pqshake_model::{
    Cell, EngineKind, HandshakeKind, Metric, Outcome, PeerKind, TlsSetup, TransportKind,
};
use pqshake_results::{
    AlgorithmInfo, Captured, Experiment, FolderWriter, Observed, Plan, PlannedCell, Results,
    ResultsError, Source,
};
use pqshake_runner::{describe_algorithm, new_manifest};

use super::rows::{group_name, handshake};
use super::spool::Spool;

/// Each has a file open. Later servers share a cell, and past twice this, so do later groups.
const MAX_POOLS: usize = 400;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    transport: TransportKind,
    validation: Validation,
    group: Group,
    handshake: HandshakeKind,
    server: Option<SocketAddr>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Group {
    Id(u16),
    None,
    Other,
}

pub(super) struct Pools<'a> {
    folder: &'a FolderWriter,
    catalogue: &'a Catalogue,
    per_server: bool,
    plan: Plan,
    indices: HashMap<Key, usize>,
    pools: Vec<Pool>,
}

struct Pool {
    group_id: Option<u16>,
    samples: Spool,
    outcomes: BTreeMap<Outcome, u64>,
    vantages: BTreeMap<Vantage, u64>,
    first_server: SocketAddr,
    has_other_servers: bool,
}

impl<'a> Pools<'a> {
    pub(super) fn new(
        folder: &'a FolderWriter,
        catalogue: &'a Catalogue,
        per_server: bool,
        confidence: f64,
    ) -> Self {
        let plan = Plan {
            experiments: vec![Experiment { name: "analyze".into(), metric: Metric::Tap }],
            ..Plan::new(confidence)
        };
        Self { folder, catalogue, per_server, plan, indices: HashMap::new(), pools: Vec::new() }
    }

    /// A partly captured handshake is no sample: it is not known to have failed. Nor is one without
    /// times, which would rank above all the others.
    pub(super) fn add(&mut self, connection: &Connection) -> Result<(), ResultsError> {
        let Kind::Ended(outcome) = connection.kind else { return Ok(()) };
        if connection.lacks_times() {
            return Ok(());
        }
        let index = self.index_for(connection)?;
        let pool = &mut self.pools[index];
        pool.samples.push(outcome, connection).map_err(unsaved(self.folder))?;
        self.plan.cells[index].samples += 1;
        *pool.outcomes.entry(outcome).or_default() += 1;
        if let Some(legs) = connection.legs {
            *pool.vantages.entry(legs.vantage()).or_default() += 1;
        }
        pool.has_other_servers |= connection.addresses.server != pool.first_server;
        Ok(())
    }

    pub(super) fn finish(self) -> Result<Results, ResultsError> {
        let groups = self.catalogue.all(Role::Group);
        let seen = groups.filter(|group| {
            self.plan.cells.iter().any(|planned| planned.cell.tls.group == group.name)
        });
        // Whose code made the handshakes is not to be seen.
        let unknown = || "unknown".to_string();
        let describe = |group| describe_algorithm(group, self.catalogue);
        let unseen = |info| AlgorithmInfo { implementation: unknown(), code: unknown(), ..info };
        let algorithms = seen.map(describe).map(unseen).collect();
        let mut results = Results::begun(self.folder.folder().into(), new_manifest(self.plan, 0));
        results.manifest.algorithms = algorithms;
        for (id, pool) in self.pools.into_iter().enumerate() {
            let (plan, warnings) = (&results.manifest.plan, pool.warnings(self.per_server));
            let samples = pool.samples.into_samples().map_err(unsaved(self.folder))?;
            let vantages =
                pool.vantages.iter().map(|(at, count)| (at.to_string(), *count)).collect();
            let source = Source::Capture(Captured { group_id: pool.group_id, vantages });
            let observed = Observed { outcomes: pool.outcomes, source };
            let result =
                self.folder.save_observed(plan, &plan.cells[id], samples, observed, warnings)?;
            results.cells[id] = Some(result);
        }
        Ok(results)
    }

    fn index_for(&mut self, connection: &Connection) -> Result<usize, ResultsError> {
        let server = connection.addresses.server;
        let mut key = Key {
            transport: connection.transport(),
            validation: connection.validation(),
            group: connection.group.map_or(Group::None, Group::Id),
            handshake: handshake(connection),
            server: self.per_server.then_some(server),
        };
        if self.pools.len() >= MAX_POOLS && !self.indices.contains_key(&key) {
            key.server = None;
        }
        if self.pools.len() >= 2 * MAX_POOLS && !self.indices.contains_key(&key) {
            key.group = Group::Other;
        }
        if let Some(index) = self.indices.get(&key) {
            return Ok(*index);
        }
        let (group, group_id) = match key.group {
            Group::Id(id) => (group_name(id, self.catalogue), Some(id)),
            Group::None => (String::new(), None),
            Group::Other => ("other".into(), None),
        };
        let tls = TlsSetup {
            transport: key.transport,
            handshake: key.handshake,
            ..TlsSetup::new(&group, "")
        };
        let address = PeerKind::Observed(key.server.map(|server| server.to_string()));
        let validation = key.validation;
        let cell = Cell {
            engine: EngineKind::Capture,
            server: address,
            tls,
            validation,
            ..Cell::default()
        };
        let experiment = self.experiment_for(key.transport);
        let planned = PlannedCell { experiment, ..PlannedCell::new(self.pools.len(), cell, 0) };
        let (outcomes, vantages) = Default::default();
        self.pools.push(Pool {
            group_id,
            samples: Spool::new(self.folder.folder()).map_err(unsaved(self.folder))?,
            outcomes,
            vantages,
            first_server: server,
            has_other_servers: false,
        });
        self.indices.insert(key, planned.id);
        self.plan.cells.push(planned);
        Ok(self.pools.len() - 1)
    }

    /// QUIC has an experiment of its own, since it has no `tap_ms` to be judged by.
    fn experiment_for(&mut self, transport: TransportKind) -> usize {
        let (index, experiments) =
            (usize::from(transport == TransportKind::Quic), &mut self.plan.experiments);
        if index == experiments.len() {
            experiments.push(Experiment { name: "analyze-quic".into(), metric: Metric::TapA });
        }
        index
    }
}

impl Pool {
    fn warnings(&self, per_server: bool) -> Vec<String> {
        let count = |vantage| self.vantages.get(&vantage).copied().unwrap_or(0);
        let has_both_ends =
            count(Vantage::Client).min(count(Vantage::Server)) * 20 > self.vantages.values().sum();
        [
            (self.has_other_servers && per_server, "there are too many servers to keep apart, so the later ones are pooled; filter the capture, or group connections.csv by server"),
            (self.has_other_servers && !per_server, "the summary pools several servers, whose distances may differ more than their groups do; add --per-server"),
            (has_both_ends, "some handshakes were captured at their client and some at their server, so only tap_ms can be pooled; add --per-server"),
        ]
        .into_iter()
        .filter(|(applies, _)| *applies).map(|(_, text)| text.into())
        .collect()
    }
}

fn unsaved(folder: &FolderWriter) -> impl Fn(io::Error) -> ResultsError {
    |error| ResultsError::writing(folder.folder(), error)
}
