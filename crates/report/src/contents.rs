//! Which tables each topic has.

use std::io::{self, Write};

use pqshake_model::EngineKind;
use pqshake_results::analyses::Analyses;
use pqshake_results::{Results, ResultsError, Table};

use crate::entry::entries;
use crate::{
    Format, Section, Topic, analyses, capture, hosts, method, overview, probe, profile, speed,
    write_table,
};

/// Writes every column for programs, or each experiment's overview for people.
pub fn write_results(out: &mut dyn Write, format: Format, results: &Results) -> io::Result<()> {
    if format.is_data() {
        return write_table(out, format, &results.main_table());
    }
    let mut sections = overviews(results);
    Section::mark_partial(&mut sections, results);
    Section::write_all(out, format, &sections)
}

impl Topic {
    /// The topic for people to read. Empty if the results have nothing on it.
    pub fn sections(self, analyses: Analyses) -> Result<Vec<Section>, ResultsError> {
        let results = analyses.results;
        let experiments = 0..results.manifest.plan.experiments.len();
        let mut sections = match self {
            Topic::Summary => overviews(results),
            Topic::Hosts => Vec::from_iter(hosts::list(results)),
            Topic::Tally => Vec::from_iter(hosts::tally(results)),
            Topic::Speed => experiments.filter_map(|at| speed::overview(results, at)).collect(),
            Topic::Profile => experiments.filter_map(|at| profile::overview(results, at)).collect(),
            Topic::Method => vec![method::section(results)],
            _ => Vec::from_iter(analyses::section(self, analyses)?),
        };
        Section::mark_partial(&mut sections, results);
        Ok(sections)
    }

    /// The topic with every column, for programs.
    pub fn table(self, analyses: Analyses) -> Result<Table, ResultsError> {
        Ok(match self {
            Topic::Summary => analyses.results.main_table(),
            Topic::Hosts => analyses.results.host_table(),
            Topic::Tally => analyses.results.tally_table(),
            Topic::Speed => analyses.results.speed_table(),
            Topic::Profile => analyses.results.profile_table(),
            Topic::Method => method::section(analyses.results).table,
            _ => analyses::table(self, analyses)?,
        })
    }
}

/// One section for each experiment that has results.
fn overviews(results: &Results) -> Vec<Section> {
    let experiments = &results.manifest.plan.experiments;
    let sections = experiments.iter().enumerate().filter_map(|(index, experiment)| {
        let entries = entries(results, index);
        let mut section = match entries.first().map(|entry| entry.cell.engine) {
            None => {
                speed::overview(results, index).or_else(|| profile::overview(results, index))?
            }
            Some(EngineKind::Probe) => probe::overview(results, &entries),
            Some(EngineKind::Capture) => capture::overview(results, &entries),
            Some(_) => overview::overview(results, &entries),
        };
        if experiments.len() > 1 {
            section.caption.insert(0, format!("Experiment {}", experiment.name));
        }
        Some(section)
    });
    sections.collect()
}
