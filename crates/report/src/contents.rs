//! Which tables each topic has.

use pqshake_model::{EngineKind, Metric};
use pqshake_results::analyses::Analyses;
use pqshake_results::{Results, ResultsError, Table, Value};

use crate::entry::entries;
use crate::{
    ColumnChoice, Section, Topic, analyses, capture, hosts, method, overview, probe, profile, speed,
};

impl Topic {
    /// The topic for people to read. Empty if the results have nothing on it.
    pub fn sections(self, analyses: Analyses) -> Result<Vec<Section>, ResultsError> {
        self.sections_for(analyses, &ColumnChoice::default())
    }

    /// If columns are to be chosen, the tables also have those of [`Topic::table`].
    pub fn sections_for(
        self,
        analyses: Analyses,
        choice: &ColumnChoice,
    ) -> Result<Vec<Section>, ResultsError> {
        let results = analyses.results;
        let mut sections = match self {
            Topic::Summary | Topic::Speed | Topic::Profile => overviews(self, results, choice),
            Topic::Hosts => Vec::from_iter(hosts::list(results)),
            Topic::Tally => Vec::from_iter(hosts::tally(results)),
            Topic::Method => vec![method::section(results)],
            _ => Vec::from_iter(analyses::section(self, analyses)?),
        };
        // An overview finds its own rows, and the tally's are not those of its table.
        let has_same_rows =
            ![Topic::Summary, Topic::Speed, Topic::Profile, Topic::Tally].contains(&self);
        if has_same_rows && !choice.is_empty() {
            Section::add_details(&mut sections, &self.table(analyses)?);
        }
        for section in &mut sections {
            section.name = crate::join([self.to_string(), section.name.clone()], " ");
        }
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

/// One section for each experiment that has results on the topic.
fn overviews(topic: Topic, results: &Results, choice: &ColumnChoice) -> Vec<Section> {
    let experiments = &results.manifest.plan.experiments;
    let data = (!choice.is_empty())
        .then(|| [results.summary_table(), results.speed_table(), profile::table(results)]);
    let sections = experiments.iter().enumerate().filter_map(|(index, experiment)| {
        let entries = if topic == Topic::Summary { entries(results, index) } else { Vec::new() };
        let engine = entries.first().map(|entry| entry.cell.engine);
        let (mut section, source) = match engine {
            None => {
                let timed = speed::overview(results, index).filter(|_| topic != Topic::Profile);
                let profiled =
                    || profile::overview(results, index).filter(|_| topic != Topic::Speed);
                timed.map(|section| (section, 1)).or_else(|| Some((profiled()?, 2)))?
            }
            Some(EngineKind::Probe) => (probe::overview(results, &entries), 0),
            Some(EngineKind::Capture) => (capture::overview(results, &entries), 0),
            Some(_) => (overview::overview(results, &entries), 0),
        };
        if let Some(data) = &data {
            let own = rows_of(&data[source], &experiment.name);
            Section::add_details(std::slice::from_mut(&mut section), &own);
            if engine.is_some_and(|it| it != EngineKind::Capture)
                && !shows_times(choice, experiment.metric)
            {
                // The caption's first line is about the times, and its second says how they were made.
                section.caption.remove(0);
                section.caption[0].insert_str(0, "Handshakes ");
            }
        }
        if experiments.len() > 1 {
            section.name.clone_from(&experiment.name);
            section.caption.insert(0, format!("Experiment {}", experiment.name));
        }
        Some(section)
    });
    sections.collect()
}

fn rows_of(table: &Table, experiment: &str) -> Table {
    let column = table.columns.iter().position(|name| name == "experiment");
    let is_own =
        |row: &&Vec<Value>| column.and_then(|column| row[column].as_text()) == Some(experiment);
    Table {
        columns: table.columns.clone(),
        rows: table.rows.iter().filter(is_own).cloned().collect(),
    }
}

fn shows_times(choice: &ColumnChoice, metric: Metric) -> bool {
    let beginnings = ["median", "p95", "p99", "change", &metric.to_string()];
    choice
        .names()
        .iter()
        .any(|name| beginnings.iter().any(|it| name.to_lowercase().starts_with(it)))
}
