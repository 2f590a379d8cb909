//! The whole report, and the one HTML file that holds it.

use std::path::PathBuf;

use minijinja::value::Serde;
use pqshake_model::Keyword;
use pqshake_results::analyses::Analyses;
use pqshake_results::{Estimate, Results, ResultsError};
use rayon::prelude::*;
use serde::Serialize;

use crate::extreme::{highest, lowest, ties};
use crate::format::numeric_columns;
use crate::section::partial_note;
use crate::{Figure, Section, Topic, escape, figures, full_names, latex, significant};

pub struct Report {
    pub title: String,
    pub subtitle: String,
    pub findings: Vec<String>,
    pub warnings: Vec<String>,
    pub chapters: Vec<Chapter>,
    is_partial: bool,
}

#[derive(Default)]
pub struct Chapter {
    pub title: String,
    pub figures: Vec<Figure>,
    pub sections: Vec<Section>,
}

impl Report {
    pub fn of(results: &Results) -> Result<Self, ResultsError> {
        const MAX_FINDINGS: usize = 16;
        let analyses = Analyses { results };
        let (mut chapters, mut findings) = (figures::chapters(analyses)?, headline(analyses));
        // The summary already has these two.
        for topic in
            Topic::ALL.iter().filter(|topic| ![Topic::Speed, Topic::Profile].contains(topic))
        {
            let sections = topic.sections(analyses)?;
            let each = if *topic == Topic::Summary {
                MAX_FINDINGS.div_ceil(sections.len().max(1) * 2) + 2
            } else {
                2
            };
            findings.extend(
                sections.iter().flat_map(|section| section.findings.iter().take(each).cloned()),
            );
            chapters.extend((!sections.is_empty()).then(|| Chapter {
                title: topic.title().into(),
                sections,
                ..Chapter::default()
            }));
        }
        let mut seen = std::collections::HashSet::new();
        findings.retain(|finding| seen.insert(finding.clone()));
        findings.truncate(MAX_FINDINGS);
        let mut report = Self { findings, chapters, ..Self::of_method(results) };
        report.number_figures();
        Ok(report)
    }

    /// With only the method and the warnings.
    pub fn of_method(results: &Results) -> Self {
        let manifest = &results.manifest;
        let engines: std::collections::BTreeSet<_> =
            manifest.plan.cells.iter().map(|planned| planned.cell.engine).collect();
        let engines: String =
            engines.iter().map(|engine| format!(", {} ({engine})", engine.provenance())).collect();
        let errors = manifest
            .errors
            .iter()
            .chain(&manifest.primitive_errors)
            .chain(&manifest.profile_errors);
        let errors: std::collections::BTreeSet<String> =
            errors.map(|error| format!("A cell could not run: {}", error.message)).collect();
        let mut method = crate::method::section(results);
        Section::mark_partial([&mut method], results);
        Self {
            title: "What post-quantum TLS costs".into(),
            subtitle: format!(
                "{}{engines}. Begun {} on {}.{}",
                crate::plural(results.completion().0 as u64, "cell"),
                manifest.started,
                manifest.environment.cpu,
                partial_note(results).map_or(String::new(), |note| format!(" {note}"))
            ),
            is_partial: results.partial().is_some(),
            findings: Vec::new(),
            warnings: errors.into_iter().chain(results.warnings()).collect(),
            chapters: vec![Chapter {
                title: Topic::Method.title().into(),
                sections: vec![method],
                ..Chapter::default()
            }],
        }
    }

    pub fn figure_count(&self) -> u64 {
        self.chapters.iter().map(|chapter| chapter.figures.len() as u64).sum()
    }

    /// Gives each figure a name of its own, and a note if the results are partial.
    pub fn number_figures(&mut self) {
        let mut counts = std::collections::HashMap::new();
        for figure in self.chapters.iter_mut().flat_map(|chapter| &mut chapter.figures) {
            let count =
                counts.entry(figure.kind.clone()).and_modify(|count| *count += 1).or_insert(1);
            figure.name = format!("{}-{count}", figure.kind);
            if self.is_partial {
                figure.mark_partial();
            }
        }
    }

    pub(crate) fn html(&self) -> Result<String, String> {
        let mut environment = minijinja::Environment::new();
        let chapters: Vec<_> = self.chapters.iter().map(ChapterView::of).collect();
        let (style, script) = (include_str!("style.css"), include_str!("script.js"));
        let page = PageView {
            title: &self.title,
            subtitle: &self.subtitle,
            findings: &self.findings,
            warnings: &self.warnings,
            chapters,
            style,
            script,
        };
        // The name's ending makes it escape whatever is not marked safe.
        let added = environment.add_template("page.html", include_str!("page.html"));
        added
            .and_then(|()| environment.get_template("page.html")?.render(Serde(&page)))
            .map_err(|error| error.to_string())
    }

    /// Each figure as SVG and PDF, and the tables as LaTeX, by their paths within a folder.
    pub(crate) fn attachments(&self) -> Result<Vec<(PathBuf, Vec<u8>)>, String> {
        let figures: Vec<&Figure> =
            self.chapters.iter().flat_map(|chapter| &chapter.figures).collect();
        let files = figures.par_iter().map(|figure| {
            let path = |ending: &str| PathBuf::from(format!("figures/{}.{ending}", figure.name));
            let source = figure.source.as_ref().map(|text| (path("txt"), text.clone().into()));
            Ok([(path("svg"), figure.svg().into()), (path("pdf"), figure.pdf()?)]
                .into_iter()
                .chain(source)
                .collect::<Vec<_>>())
        });
        let files = files.collect::<Result<Vec<_>, String>>()?;
        Ok(files
            .into_iter()
            .flatten()
            .chain([("tables.tex".into(), latex::document(&self.chapters))])
            .collect())
    }
}

/// The first experiment's quickest and slowest cell.
fn headline(analyses: Analyses) -> Vec<String> {
    let results = analyses.results;
    let cells: Vec<_> = results.finished().collect();
    let names = full_names(&cells.iter().map(|(planned, _)| &planned.cell).collect::<Vec<_>>());
    let first = cells
        .iter()
        .zip(names)
        .filter(|((planned, _), _)| planned.experiment == cells[0].0.experiment);
    let medians: Vec<(String, Estimate)> = first
        .filter_map(|((planned, result), name)| {
            let metric = analyses.metric_of(planned);
            let statistics = result.summary.statistics(metric);
            let p95 =
                statistics.p95.value.map_or("never".into(), |ms| format!("{} ms", significant(ms)));
            let median = significant(statistics.p50.value?);
            Some((
                format!("{name}, with a median {metric} of {median} ms and a p95 of {p95}"),
                statistics.p50,
            ))
        })
        .collect();
    let Some(((quickest, _, low_ties), (slowest, _, high_ties))) =
        lowest(medians.clone()).zip(highest(medians.clone()))
    else {
        return Vec::new();
    };
    vec![match medians.len() - 1 {
        0 => format!("The one result is {quickest}."),
        others if low_ties == others && high_ties == others => {
            format!("No cell's median can be told from another's. One is {quickest}.")
        }
        _ => format!(
            "Quickest is {quickest}{}. Slowest is {slowest}{}.",
            ties(low_ties),
            ties(high_ties)
        ),
    }]
}

#[derive(Serialize)]
struct PageView<'a> {
    title: &'a str,
    subtitle: &'a str,
    findings: &'a [String],
    warnings: &'a [String],
    chapters: Vec<ChapterView<'a>>,
    style: &'static str,
    script: &'static str,
}

#[derive(Serialize)]
struct ChapterView<'a> {
    title: &'a str,
    /// Each one's name, SVG and caption.
    figures: Vec<(&'a str, String, &'a str)>,
    sections: Vec<SectionView<'a>>,
}

#[derive(Serialize)]
struct SectionView<'a> {
    caption: String,
    legend: &'a [String],
    findings: &'a [String],
    columns: &'a [String],
    numeric: Vec<bool>,
    rows: Vec<Vec<String>>,
}

impl<'a> ChapterView<'a> {
    fn of(chapter: &'a Chapter) -> Self {
        let section = |Section { caption, table, legend, findings }: &'a Section| {
            let rows = table
                .rows
                .iter()
                .map(|row| row.iter().map(|value| escape::terminal(&value.to_string())).collect())
                .collect();
            SectionView {
                caption: caption.join(" "),
                legend,
                findings,
                columns: &table.columns,
                numeric: numeric_columns(table),
                rows,
            }
        };
        let figures = chapter
            .figures
            .par_iter()
            .map(|figure| (&*figure.name, figure.inline_svg(), &*figure.caption))
            .collect();
        Self {
            title: &chapter.title,
            figures,
            sections: chapter.sections.iter().map(section).collect(),
        }
    }
}
