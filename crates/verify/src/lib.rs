//! `sim` against `kernel`. Most checks test the network model alone, so that CPU noise cannot fail them: `sim`
//! plays each live handshake's own compute times, over a link with the relay's delay added. The unfed one tests the whole.

mod clean;
mod random;
mod scripted;
mod traces;
mod trial;
mod unfed;
mod verdict;

use std::collections::HashMap;

use pqshake_kernel::Kernel;
use pqshake_model::{Cell, Engine, Error, Loss, Observer, Tools};
use pqshake_plan::Request;
use pqshake_sim::Sim;
pub use traces::built_in_traces;
use trial::Harness;
pub use verdict::Verdict;

#[derive(Debug, Clone, Copy)]
pub struct Effort {
    /// The cells to check unless the user names axes.
    pub plan: &'static str,
    pub clean_samples: u64,
    pub pairs: u64,
}

impl Effort {
    pub const FULL: Effort =
        Effort { plan: include_str!("full.toml"), clean_samples: 41, pairs: 30 };
    pub const QUICK: Effort =
        Effort { plan: include_str!("quick.toml"), clean_samples: 21, pairs: 10 };
}

pub fn run(
    request: &Request,
    effort: Effort,
    tools: &Tools,
    observer: &dyn Observer,
) -> Result<Verdict, Error> {
    let planned = &request.plan.cells;
    let mut lossless: Vec<Cell> = Vec::new();
    for cell in planned.iter().map(|planned| planned.cell.lossless()) {
        Sim.check(&cell).map_err(|problem| Error::Input(problem.0))?;
        let checked = Kernel::new(&HashMap::new(), None, tools).check(&cell);
        checked.map_err(|problem| Error::at("the kernel engine", problem))?;
        if !lossless.contains(&cell) {
            pqshake_kernel::try_namespaces(&cell)?;
            lossless.push(cell);
        }
    }
    let lossy = planned.iter().filter(|planned| planned.cell.network.loss != Loss::NONE);
    let lossy: Vec<(&Cell, u64)> = lossy.map(|planned| (&planned.cell, planned.samples)).collect();

    pqshake_runner::thread_pool(None)?.install(|| {
        let setups = pqshake_results::distinct_setups(planned);
        let recorded = pqshake_runner::record_fresh(
            &setups,
            &request.definitions,
            trial::RECORDING_BUDGET,
            tools,
            observer,
        )
        .ok_or_else(trial::interrupted)?;

        let kernel = Kernel::new(&recorded.endpoints, None, tools);
        let one_at_a_time = Kernel::new(&recorded.endpoints, Some(1), tools);
        let harness = Harness {
            kernel,
            one_at_a_time,
            recordings: &recorded.recordings,
            seed: request.seed,
            tools,
            observer,
        };
        let mut verdict = Verdict::default();
        let clean_runs =
            unfed::run(&harness, &request.definitions, &lossless, effort.clean_samples)?;
        clean::check(&harness, &lossless, &clean_runs, &mut verdict)?;
        scripted::check(&harness, &lossless, &clean_runs, effort.pairs, &mut verdict)?;
        random::check(&harness, &lossy, &mut verdict)?;
        Ok(verdict)
    })
}

#[cfg(test)]
mod tests {
    use pqshake_plan::Layer;

    use super::*;

    #[test]
    fn the_full_plan_tries_each_kind_of_link_and_sender() {
        let request =
            Request::with_default_plan(Effort::FULL.plan, built_in_traces(), Layer::default());
        let cells = request.unwrap().plan.cells;
        for name in
            "rtt loss down-rate up-rate trace up-trace offload ip mtu initcwnd cc pacing tcp transport validation"
                .split(' ')
        {
            let axis = Cell::axes().iter().find(|axis| axis.flag.name == name).unwrap();
            assert!(cells.iter().any(|planned| !axis.is_default(&planned.cell)), "{name}");
        }
    }
}
