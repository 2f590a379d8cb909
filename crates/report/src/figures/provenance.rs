//! How a figure's numbers came about, for its caption and its data.

use pqshake_model::Cell;
use pqshake_results::{AlgorithmInfo, Manifest};

use crate::assumptions::{declared_among, in_brief};
use crate::labels::engines;
use crate::{join, provenance};

/// Such as `simulated (sim), with mykem declared`.
pub(crate) fn of_cells(cells: &[&Cell]) -> String {
    let engines = join(engines(cells.iter().copied()).map(provenance), " and ");
    join([engines, in_brief(cells)], ", with ")
}

/// For timings and profiles of these algorithms. What is declared is never called measured.
pub(crate) fn of_timings(manifest: &Manifest, names: &[String], how: &str) -> String {
    let infos = manifest.algorithms.iter().filter(|info| names.contains(&info.name));
    match declared_among(infos.clone()) {
        None => how.into(),
        Some(note) if infos.clone().all(AlgorithmInfo::is_declared) => {
            format!("not measured. {note}")
        }
        Some(note) => format!("{how}, except what is declared. {note}"),
    }
}

/// The same for an experiment's profiles.
pub(super) fn of_profiles(manifest: &Manifest, experiment: usize) -> String {
    let profiles = manifest.plan.profiles.iter().filter(|it| it.experiment == experiment);
    let names = profiles.flat_map(|it| [it.tls.group.clone(), it.tls.sig.clone()]);
    of_timings(manifest, &Vec::from_iter(names), "measured over loopback")
}
