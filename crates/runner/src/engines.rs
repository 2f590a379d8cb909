//! The one place that knows which engines there are.

use std::collections::{HashMap, HashSet};

use pqshake_kernel::Kernel;
use pqshake_model::{Engine, EngineKind, Error, Invalid, Observer, Result, TlsSetup, Tools};
use pqshake_ns3::Ns3;
use pqshake_plan::Request;
use pqshake_results::{PlannedCell, Results, program_name};
use pqshake_sim::Sim;
use pqshake_tls::Endpoints;

/// In the order in which they run. Live handshakes come last, and never beside simulation.
pub(crate) const ENGINES: [EngineKind; 3] = [EngineKind::Sim, EngineKind::Ns3, EngineKind::Kernel];
/// The engine on which a forecast tries live cells, to learn how long their handshakes last.
pub(crate) const STAND_IN: EngineKind = EngineKind::Sim;

pub(crate) struct Engines<'a> {
    kernel: Kernel<'a>,
    ns3: Ns3,
}

impl<'a> Engines<'a> {
    pub(crate) fn new(
        endpoints: &'a HashMap<TlsSetup, Endpoints>,
        concurrency: Option<usize>,
        tools: &'a Tools,
    ) -> Self {
        Self { kernel: Kernel::new(endpoints, concurrency, tools), ns3: Ns3::new(tools) }
    }

    pub(crate) fn get(&self, kind: EngineKind) -> &dyn Engine {
        match kind {
            EngineKind::Sim => &Sim,
            EngineKind::Ns3 => &self.ns3,
            // No plan can name the two that only observe.
            EngineKind::Kernel | EngineKind::Probe | EngineKind::Capture => &self.kernel,
        }
    }

    /// Adds the outside programs that the remaining cells' engines run to the manifest, and says whether
    /// there are any. A resumed run must find the ones that it began with.
    pub(crate) fn note_programs(
        &self,
        results: &mut Results,
        observer: &dyn Observer,
    ) -> Result<bool> {
        let (mut seen, mut programs) = (HashSet::new(), Vec::new());
        for cell in results.pending().into_iter().map(|planned| &planned.cell) {
            if seen.insert(cell.engine) {
                let engine = self.get(cell.engine);
                engine.check_installed(cell)?;
                programs.extend(engine.program(cell, observer));
            }
        }
        for (name, settings) in &programs {
            let earlier = results.manifest.programs.get(*name);
            if earlier.is_some_and(|earlier| !earlier.is_empty() && earlier != settings) {
                let name = program_name(name);
                return Err(Error::at(
                    "--resume",
                    format!("the run was begun with another {name}; start anew with --replay"),
                ));
            }
            results.manifest.programs.insert(name.to_string(), settings.clone());
        }
        Ok(!programs.is_empty())
    }
}

/// Refuses the request if an engine cannot honour one of its settings.
pub(crate) fn check(request: &Request, tools: &Tools) -> Result<()> {
    let (plan, no_endpoints) = (&request.plan, HashMap::new());
    let engines = Engines::new(&no_endpoints, None, tools);
    let (has_live_cells, has_simulated_cells) = (plan.has_live_cells(), plan.has_simulated_cells());
    let check_cell =
        |PlannedCell { cell, experiment, duration, .. }: &PlannedCell| match cell.is_live() {
            true if request.replay.is_some() && !has_simulated_cells => {
                Err(Invalid::new("live handshakes use no transcripts; drop --replay"))
            }
            false if duration.is_some() => Err(Invalid::new(
                "virtual time has no --duration; use --samples, or --engine kernel",
            )),
            false if plan.concurrency.is_some() && !has_live_cells => Err(Invalid::new(
                "simulated handshakes never meet; drop --concurrency, or use --engine kernel",
            )),
            _ => {
                cell.check_metric(plan.experiments[*experiment].metric)?;
                engines.get(cell.engine).check(cell)
            }
        };
    for planned in &plan.cells {
        check_cell(planned)
            .map_err(|problem| Error::at(&format!("--engine {}", planned.cell.engine), problem))?;
    }
    if request.shard.is_some() && has_simulated_cells && request.replay.is_none() {
        return Err(Error::at(
            "--shard",
            "simulated shards must share one set of transcripts; make it once with \
             `--record-only --out DIR` in place of --shard, then give every shard `--replay DIR`",
        ));
    }
    // A cluster's nodes may have programs that this machine lacks.
    if request.cluster.is_none() {
        for planned in &plan.cells {
            engines.get(planned.cell.engine).check_installed(&planned.cell)?;
        }
    }
    Ok(())
}
