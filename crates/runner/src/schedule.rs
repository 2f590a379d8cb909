//! Runs the cells that are still to run, one engine after the other.

use pqshake_model::{Error, Observer, Result, Tools};
use pqshake_results::{CellError, FolderWriter, Results};

use crate::context::{Run, Stop};
use crate::engines::{ENGINES, Engines};
use crate::{Recorded, live, simulate};

pub(crate) fn run_cells(
    results: &mut Results,
    recorded: &Recorded,
    tools: &Tools,
    folder: &FolderWriter,
    observer: &dyn Observer,
) -> Result<()> {
    let engines = Engines::new(&recorded.endpoints, results.manifest.plan.concurrency, tools);
    if engines.note_programs(results, observer)? {
        folder.save(results)?;
    }
    let manifest = &results.manifest;
    let (mut outcomes, mut ready) = (Vec::new(), Vec::new());
    for planned in results.pending() {
        match &recorded.recordings[&planned.cell.recorded_setup()] {
            Ok(recording) => ready.push((planned, recording)),
            Err(reason) => outcomes.push((planned.id, Err(Stop::CannotRun(reason.clone())))),
        }
    }

    // Each engine has its own stage, so that the pace of one is never taken for that of the next.
    for kind in ENGINES {
        let cells = Vec::from_iter(
            ready.iter().copied().filter(|(planned, _)| planned.cell.engine == kind),
        );
        let Some((first, _)) = cells.first().filter(|_| !observer.is_cancelled()) else { continue };
        let engine = engines.get(kind);
        let is_live = first.cell.is_live();
        let work = match is_live {
            true => live::work(&manifest.plan, engine, &cells).fold(0, u64::saturating_add),
            false => simulate::work(&cells),
        };
        let progress = &*observer.begin(engine.capabilities().activity, work);
        let run = Run { manifest, folder, engine, observer, progress };
        let run_all = if is_live { live::run_cells } else { simulate::run_cells };
        outcomes.extend(cells.iter().map(|(planned, _)| planned.id).zip(run_all(&run, &cells)));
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
