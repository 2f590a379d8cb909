//! `sim` against `kernel`. It judges the network model, not the CPU's drift: `sim` plays each
//! live handshake's own compute times, over a link with the relay's delay added.

mod clean;
mod random;
mod scripted;
mod trial;
mod verdict;

use pqshake_kernel::Kernel;
use pqshake_model::{Cell, Engine, Loss};
use pqshake_sim::Sim;

use crate::error::Error;
use crate::plan::Request;
use crate::runner::{self, Interrupt};
use trial::Bench;
use verdict::Verdict;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Effort {
    /// The cells to check unless the user names axes.
    pub(crate) plan: &'static str,
    pub(crate) clean_samples: u64,
    pub(crate) pairs: u64,
}

impl Effort {
    pub(crate) const FULL: Effort =
        Effort { plan: include_str!("full.toml"), clean_samples: 41, pairs: 30 };
    pub(crate) const QUICK: Effort =
        Effort { plan: include_str!("quick.toml"), clean_samples: 21, pairs: 10 };
}

pub(crate) fn run(
    request: &Request,
    effort: Effort,
    interrupt: &Interrupt,
) -> Result<Verdict, Error> {
    let planned = &request.plan.cells;
    let mut lossless: Vec<Cell> = Vec::new();
    for cell in planned.iter().map(|planned| planned.cell.lossless()) {
        Sim.check(&cell).map_err(|problem| Error::Input(problem.0))?;
        if !lossless.contains(&cell) {
            pqshake_kernel::try_namespaces(&cell)?;
            lossless.push(cell);
        }
    }
    let lossy = planned.iter().filter(|planned| planned.cell.network.loss != Loss::NONE);
    let lossy: Vec<(&Cell, u64)> = lossy.map(|planned| (&planned.cell, planned.samples)).collect();

    runner::thread_pool(None)?.install(|| {
        let setups = runner::distinct_setups(planned);
        let material =
            runner::record_fresh(&setups, &request.stock, runner::Takes::Exactly(30), interrupt)
                .ok_or_else(trial::interrupted)?;
        let kernel = Kernel::new(&material.endpoints, None);
        let one_at_a_time = Kernel::new(&material.endpoints, Some(1));
        let bench = Bench {
            kernel,
            one_at_a_time,
            recordings: &material.recordings,
            seed: request.seed,
            interrupt,
        };
        let mut verdict = Verdict::default();
        let clean_runs = clean::check(&bench, &lossless, effort.clean_samples, &mut verdict)?;
        scripted::check(&bench, &lossless, &clean_runs, effort.pairs, &mut verdict)?;
        random::check(&bench, &lossy, &mut verdict)?;
        Ok(verdict)
    })
}
