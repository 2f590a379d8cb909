//! The advice and the samples behind it, as a results folder.

use itertools::Itertools;
use pqshake_model::{Cell, Error, Observer, Result};
use pqshake_results::{Experiment, FolderWriter, Plan, PlannedCell, Results};
use pqshake_runner::run_recorded;

use crate::advice::Advice;
use crate::blend::CONFIDENCE;

impl Advice<'_> {
    /// The cells are simulated again from the same recordings and seed, which gives the same samples.
    pub fn save(&self, folder: &FolderWriter, observer: &dyn Observer) -> Result<Results> {
        let question = self.question;
        let experiments = vec![Experiment { name: "advise".into(), metric: question.metric }];
        let mut plan = Plan { experiments, ..Plan::new(CONFIDENCE) };
        let variants = self.rows().map(|row| row.variant).chain(&self.for_browsers);
        // Today's cells come first, and each other one is compared with that of its network and kind.
        let baseline_of = |cell: &Cell| {
            self.today().blend.cells.iter().position(|(today, _)| {
                today.network == cell.network
                    && today.tls.handshake.resumed == cell.tls.handshake.resumed
            })
        };
        let parts = variants.flat_map(|variant| &variant.blend.cells);
        for (cell, samples) in parts.unique_by(|(cell, samples)| (format!("{cell:?}"), *samples)) {
            let planned = PlannedCell::new(plan.cells.len(), cell.clone(), *samples);
            plan.cells.push(PlannedCell { baseline: baseline_of(cell), ..planned });
        }
        let brief = serde_json::to_string_pretty(&self.brief());
        folder
            .save_advice(&brief.map_err(|error| Error::Failed(error.to_string()))?, self.table())?;
        let warnings = self.all_warnings();
        run_recorded(
            plan,
            question.seed,
            &question.definitions,
            &self.recorded,
            &warnings,
            folder,
            observer,
        )
    }
}
