//! Runs the cells that are still to run, one engine after the other.

use pqshake_model::{EngineKind, Error, Observer};
use pqshake_results::{CellError, FolderWriter, Results};
use rayon::prelude::*;

use crate::context::{Run, Stop};
use crate::engines::Engines;
use crate::{Recorded, live, simulate};

pub(crate) fn run_cells(
    results: &mut Results,
    folder: &FolderWriter,
    recorded: &Recorded,
    observer: &dyn Observer,
) -> Result<(), Error> {
    let engines = Engines::new(&recorded.endpoints, results.manifest.plan.concurrency);
    if engines.note_versions(results, observer)? {
        folder.save(results)?;
    }
    let manifest = &results.manifest;
    let (mut outcomes, mut live, mut simulated) = (Vec::new(), Vec::new(), Vec::new());
    for planned in results.pending() {
        match &recorded.recordings[&planned.cell.tls] {
            Ok(recording) if planned.cell.engine.is_live() => live.push((planned, recording)),
            Ok(recording) => simulated.push((planned, recording)),
            Err(reason) => outcomes.push((planned.id, Err(Stop::CannotRun(reason.clone())))),
        }
    }

    // One engine after the other, so that simulation never disturbs a live handshake, and the
    // pace of one is never taken for the pace of the next.
    for (engine, activity) in [(EngineKind::Sim, "Simulating"), (EngineKind::Ns3, "Running ns-3")] {
        let own = simulated.iter().filter(|(planned, _)| planned.cell.engine == engine);
        let own: Vec<_> = own.collect();
        let work = own.iter().map(|(planned, recording)| {
            planned.samples * simulate::sample_cost(&planned.cell, recording)
        });
        let run =
            Run { manifest, folder, observer, progress: &*observer.begin(activity, work.sum()) };
        outcomes.par_extend(own.into_par_iter().with_max_len(1).map(|(planned, recording)| {
            let outcome = match observer.is_cancelled() {
                true => Err(Stop::Interrupted),
                false => simulate::simulate_cell(&run, engines.get(engine), planned, recording),
            };
            (planned.id, outcome)
        }));
    }
    if !live.is_empty() && !observer.is_cancelled() {
        let work = live::work(&manifest.plan, &live).into_iter().fold(0, u64::saturating_add);
        let run = Run { manifest, folder, observer, progress: &*observer.begin("Measuring", work) };
        let measured = live::run_cells(&run, engines.get(EngineKind::Kernel), &live);
        outcomes.extend(live.iter().map(|(planned, _)| planned.id).zip(measured));
    }
    outcomes.sort_by_key(|(id, _)| *id);

    let mut saved = Ok(());
    for (id, outcome) in outcomes {
        match outcome {
            Ok(result) => results.cells[id] = Some(result),
            Err(Stop::Interrupted) => {}
            Err(Stop::CannotRun(message)) => {
                results.manifest.errors.push(CellError { cell: id, message })
            }
            Err(Stop::CannotSave(error)) => {
                saved = Err(Error::Failed(format!(
                    "{error}; finished cells are kept, so fix that and add --resume"
                )));
            }
        }
    }
    saved
}
