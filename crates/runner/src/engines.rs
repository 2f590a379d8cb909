use std::collections::{BTreeMap, HashMap};

use pqshake_kernel::Kernel;
use pqshake_model::{Engine, EngineKind, Error, Invalid, Metric, Observer, Server, TlsSetup};
use pqshake_ns3::Ns3;
use pqshake_plan::Request;
use pqshake_results::{PlannedCell, Results};
use pqshake_sim::Sim;
use pqshake_tls::Endpoints;

const UNSEEN_IN_NGINX: [Metric; 3] = [Metric::ServerDone, Metric::SendA, Metric::SendB];

/// One of each.
pub(crate) struct Engines<'a> {
    pub(crate) kernel: Kernel<'a>,
    pub(crate) ns3: Ns3,
}

impl<'a> Engines<'a> {
    pub(crate) fn new(
        endpoints: &'a HashMap<TlsSetup, Endpoints>,
        concurrency: Option<usize>,
    ) -> Self {
        Self { kernel: Kernel::new(endpoints, concurrency), ns3: Ns3::default() }
    }

    /// Notes in the manifest which ns-3 and nginx the remaining cells will meet, and says whether
    /// they meet any. A resumed run must meet those that it began with.
    pub(crate) fn note_versions(
        &self,
        results: &mut Results,
        observer: &dyn Observer,
    ) -> Result<bool, Error> {
        let pending = results.pending();
        let has_ns3 = pending.iter().any(|planned| planned.cell.engine == EngineKind::Ns3);
        let has_nginx = pending.iter().any(|planned| planned.cell.server == Server::Nginx);
        let note = |noted: &mut BTreeMap<String, String>, settings, refusal| {
            if !noted.is_empty() && *noted != settings {
                return Err(Error::at(
                    "--resume",
                    format!("the run was begun with another {refusal}"),
                ));
            }
            *noted = settings;
            Ok(())
        };
        if has_ns3 {
            let _waiting = observer.begin("Preparing ns-3", 1);
            // If this fails, so does each of its cells, with the reason.
            if let Ok(settings) = self.ns3.settings() {
                note(&mut results.manifest.ns3, settings, "ns-3; start anew with --replay")?;
            }
        }
        if has_nginx {
            note(
                &mut results.manifest.nginx,
                self.kernel.nginx()?.settings(),
                "nginx; start anew",
            )?;
        }
        Ok(has_ns3 || has_nginx)
    }

    pub(crate) fn get(&self, kind: EngineKind) -> &dyn Engine {
        match kind {
            EngineKind::Sim => &Sim,
            EngineKind::Ns3 => &self.ns3,
            // No plan can name the two that only observe.
            EngineKind::Kernel | EngineKind::Probe | EngineKind::Capture => &self.kernel,
        }
    }
}

/// Refuses the request if an engine cannot honour one of its settings.
pub(crate) fn check(request: &Request) -> Result<(), Error> {
    let (plan, no_endpoints) = (&request.plan, HashMap::new());
    let engines = Engines::new(&no_endpoints, None);
    let has_live_cells = plan.cells.iter().any(|planned| planned.cell.engine.is_live());
    let has_simulated_cells = plan.cells.iter().any(|planned| !planned.cell.engine.is_live());
    let check_cell = |planned: &PlannedCell| match planned.cell.engine.is_live() {
        true if request.replay.is_some() && !has_simulated_cells => {
            Err(Invalid::new("live handshakes use no transcripts; drop --replay"))
        }
        true if planned.cell.server == Server::Nginx
            && UNSEEN_IN_NGINX.contains(&plan.experiments[planned.experiment].metric) =>
        {
            Err(Invalid::new(
                "that --metric lies inside nginx, out of sight; use total_ms or tap_ms",
            ))
        }
        false if planned.duration.is_some() => {
            Err(Invalid::new("virtual time has no --duration; use --samples, or --engine kernel"))
        }
        false if plan.concurrency.is_some() && !has_live_cells => Err(Invalid::new(
            "simulated handshakes never meet; drop --concurrency, or use --engine kernel",
        )),
        _ => engines.get(planned.cell.engine).check(&planned.cell),
    };
    plan.cells.iter().try_for_each(|planned| {
        check_cell(planned)
            .map_err(|problem| Error::at(&format!("--engine {}", planned.cell.engine), problem))
    })?;
    if request.shard.is_some() && has_simulated_cells && request.replay.is_none() {
        return Err(Error::at(
            "--shard",
            "simulated shards must share one set of transcripts; make it once with \
             `--record-only --out DIR` in place of --shard, then give every shard `--replay DIR`",
        ));
    }
    if request.cluster.is_none()
        && plan.cells.iter().any(|planned| planned.cell.server == Server::Nginx)
    {
        engines.kernel.nginx()?;
    }
    Ok(())
}
