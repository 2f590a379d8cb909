//! The advice and the samples behind it, as a results folder.

use itertools::Itertools;
use pqshake_model::{Error, Observer, Result};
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
        // Each variant has its networks and kinds of handshake in the same order as today's.
        let parts = variants.flat_map(|variant| variant.blend.cells.iter().enumerate());
        for (baseline, (cell, samples)) in
            parts.unique_by(|(part, (cell, _))| (*part, format!("{cell:?}")))
        {
            let planned = PlannedCell::new(plan.cells.len(), cell.clone(), *samples);
            plan.cells.push(PlannedCell { baseline: Some(baseline), ..planned });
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
