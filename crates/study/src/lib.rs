//! A study is a plan with a `[study]` table: what to show of its results, the published figures to
//! set beside them, and conclusions to test on them.

mod agreement;
mod built_in;
mod comparison;
mod conclusion;
mod data;
mod evidence;
mod frame;
mod judgement;
mod outcome;
mod provenance;
mod published;
mod sizes;
mod statistic;
mod sum;
mod timer;
mod trivial;
mod view;

use std::collections::BTreeMap;

use pqshake_model::{Invalid, Metric};
use serde::Deserialize;

pub use built_in::STUDIES;
pub use outcome::Outcome;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Study {
    pub title: String,
    /// The source of the published figures.
    #[serde(default)]
    pub credit: String,
    /// The metric that the views show instead of the ones that they name. `--metric` sets it.
    pub metric: Option<Metric>,
    /// Whether the plan's settings are those for `--quick`, which sets it.
    #[serde(default)]
    pub quick: bool,
    timer: Option<timer::Timer>,
    /// More columns, for each table that has their terms.
    #[serde(default)]
    columns: BTreeMap<String, sum::Sum>,
    /// How this differs from the paper's method.
    #[serde(default)]
    notes: Vec<String>,
    /// Each is the name of a built-in table, or CSV text.
    #[serde(default)]
    published: Vec<String>,
    /// Maps the published tables' names of algorithms to ours, where the catalogue has no alias.
    #[serde(default)]
    names: BTreeMap<String, String>,
    #[serde(default, rename = "view")]
    views: Vec<view::View>,
    #[serde(default, rename = "agreement")]
    agreements: Vec<agreement::Agreement>,
    #[serde(default, rename = "conclusion")]
    conclusions: Vec<conclusion::Conclusion>,
}

impl Study {
    /// `None` for a plan with no `[study]` table.
    pub fn in_plan(text: &str) -> Result<Option<Self>, Invalid> {
        #[derive(Deserialize)]
        struct Plan {
            study: Option<Study>,
        }
        let Plan { study } = toml::from_str(text).map_err(|error: toml::de::Error| {
            let start = error.span().map_or(0, |span| span.start);
            let line = 1 + text.bytes().take(start).filter(|byte| *byte == b'\n').count();
            Invalid(format!("line {line}: {}", error.message()))
        })?;
        let Some(study) = study else { return Ok(None) };
        published::load(&study.published, &study.names)?;
        study.conclusions.iter().try_for_each(conclusion::Conclusion::check)?;
        study.views.iter().try_for_each(view::View::check)?;
        study.timer.iter().try_for_each(timer::Timer::check)?;
        Ok(Some(study))
    }

    /// The tables that it refers to.
    fn sources(&self) -> Vec<data::Source> {
        let views = self.views.iter().map(|view| view.from);
        let agreements = self.agreements.iter().map(|each| each.from);
        views.chain(agreements).chain(self.conclusions.iter().map(|each| each.from)).collect()
    }

    /// The study with that metric in place of the times that it names.
    fn timed_by(&self, metric: Metric) -> Self {
        let mut study = self.clone();
        study.views = self.views.iter().map(|view| view.of_metric(metric)).collect();
        let agreements = study.agreements.iter_mut().map(|each| &mut each.value);
        for value in agreements.chain(study.conclusions.iter_mut().map(|each| &mut each.value)) {
            *value = statistic::of_metric(value, metric);
        }
        study
    }
}
