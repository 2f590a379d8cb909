//! The whole report, and the one HTML file that holds it.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use minijinja::value::Serde;
use pqshake_model::{Invalid, Keyword};
use pqshake_results::analyses::Analyses;
use pqshake_results::{Estimate, Results, ResultsError, Statistics, Value};
use rayon::prelude::*;
use serde::Serialize;

use crate::drawing::font;
use crate::extreme::{highest, lowest, ties};
use crate::format::numeric_columns;
use crate::labels::engines;
use crate::section::partial_note;
use crate::{
    Chapter, Figure, Length, Section, Size, Topic, escape, figures, full_names, hosts, join, latex,
    method, plural, provenance, significant, unique,
};

pub struct Report {
    pub title: String,
    pub subtitle: String,
    pub findings: Vec<String>,
    pub warnings: Vec<String>,
    pub chapters: Vec<Chapter>,
}

impl Report {
    pub fn of(results: &Results) -> Result<Self, ResultsError> {
        const MAX_FINDINGS: usize = 16;
        let analyses = Analyses { results };
        let (mut findings, mut chapters) = hosts::lead(results);
        // The times of hosts at different distances have nothing to rank or draw.
        if results.hosts().len() > 1 {
            for topic in [Topic::Summary, Topic::Method] {
                chapters.push(Chapter::new(topic.title(), vec![], topic.sections(analyses)?));
            }
            return Ok(Self { findings, chapters, ..Self::of_method(results) });
        }
        findings.extend(headline(analyses));
        chapters.extend(figures::chapters(results)?);
        let is_shown_elsewhere = [Topic::Speed, Topic::Profile, Topic::Hosts, Topic::Tally];
        for topic in Topic::ALL.iter().filter(|topic| !is_shown_elsewhere.contains(topic)) {
            let sections = topic.sections(analyses)?;
            let mut per_section = 2;
            if *topic == Topic::Summary {
                per_section += MAX_FINDINGS.div_ceil(sections.len().max(1) * 2);
            }
            for section in &sections {
                findings.extend(section.findings.iter().take(per_section).cloned());
            }
            chapters.push(Chapter::new(topic.title(), vec![], sections));
        }
        chapters.retain(|chapter| !chapter.is_empty());
        findings = unique(findings);
        findings.truncate(MAX_FINDINGS);
        let mut report = Self { findings, chapters, ..Self::of_method(results) };
        report.number_figures();
        Ok(report)
    }

    /// A report with only the method and the warnings.
    pub fn of_method(results: &Results) -> Self {
        let manifest = &results.manifest;
        let engines = engines(manifest.plan.cells.iter().map(|planned| &planned.cell));
        let cells = plural(results.completion().0 as u64, "cell");
        let cells = join([cells].into_iter().chain(engines.map(provenance)), ", ");
        let begun = format!("Begun {} on {}.", manifest.started, manifest.environment.cpu);
        let errors = manifest.errors.iter().chain(&manifest.primitive_errors);
        let errors = errors.chain(&manifest.profile_errors);
        let errors: BTreeSet<String> =
            errors.map(|error| format!("A cell could not run: {}", error.message)).collect();
        let mut method = method::section(results);
        Section::mark_partial([&mut method], results);
        Self {
            title: "What post-quantum TLS costs".into(),
            subtitle: join([cells + ".", begun, partial_note(results).unwrap_or_default()], " "),
            findings: Vec::new(),
            warnings: errors.into_iter().chain(results.warnings()).collect(),
            chapters: vec![Chapter::new(Topic::Method.title(), vec![], vec![method])],
        }
    }

    pub fn figure_count(&self) -> u64 {
        self.chapters.iter().map(|chapter| chapter.figures.len() as u64).sum()
    }

    /// Gives each figure a name of its own.
    pub fn number_figures(&mut self) {
        let mut counts = HashMap::new();
        for figure in self.chapters.iter_mut().flat_map(|chapter| &mut chapter.figures) {
            let count = counts.entry(figure.kind.clone()).or_insert(0);
            *count += 1;
            figure.name = format!("{}-{count}", figure.kind);
        }
    }

    /// Gives every figure this width, in place of the one that suits it.
    pub fn set_figure_width(&mut self, width: Length) -> Result<(), Invalid> {
        let size = Size::of_width(width);
        size.check()?;
        let figures = self.chapters.iter_mut().flat_map(|chapter| &mut chapter.figures);
        figures.for_each(|figure| figure.resize(size));
        Ok(())
    }

    pub(crate) fn html(&self) -> Result<String, String> {
        let environment = minijinja::Environment::new();
        let chapters: Vec<_> = self.chapters.iter().map(ChapterView::of).collect();
        let (style, script) = (include_str!("style.css"), include_str!("script.js"));
        let figures = self.chapters.iter().flat_map(|chapter| &chapter.figures);
        let characters = BTreeSet::from_iter(figures.flat_map(Figure::characters).copied());
        let font = if characters.is_empty() { String::new() } else { font::css(&characters)? };
        let page = PageView {
            title: &self.title,
            subtitle: &self.subtitle,
            findings: &self.findings,
            warnings: &self.warnings,
            chapters,
            font,
            style,
            script,
        };
        // The `.html` in the template's name turns on escaping.
        let html =
            environment.render_named_str("page.html", include_str!("page.html"), Serde(&page));
        html.map_err(|error| error.to_string())
    }

    /// Each figure as SVG, PDF and CSV, and the tables as LaTeX, by their paths within a folder.
    pub(crate) fn attachments(&self) -> Result<Vec<(PathBuf, Vec<u8>)>, String> {
        let figures: Vec<&Figure> =
            self.chapters.iter().flat_map(|chapter| &chapter.figures).collect();
        let files = figures.par_iter().map(|figure| {
            let path = |ending: &str| PathBuf::from(format!("figures/{}.{ending}", figure.name));
            let stacks = figure.stacks.clone().map(|text| (path("txt"), text.into()));
            let files =
                [("svg", figure.svg()?.into()), ("pdf", figure.pdf()?), ("csv", figure.csv()?)];
            Ok(Vec::from_iter(
                files.map(|(ending, bytes)| (path(ending), bytes)).into_iter().chain(stacks),
            ))
        });
        let files = files.collect::<Result<Vec<_>, String>>()?;
        let tables = ("tables.tex".into(), latex::document(self));
        Ok(files.into_iter().flatten().chain([tables]).collect())
    }
}

/// The first experiment's quickest and slowest cell.
fn headline(analyses: Analyses) -> Vec<String> {
    let results = analyses.results;
    let cells: Vec<_> = results.finished().collect();
    let names = full_names(&cells.iter().map(|(planned, _)| &planned.cell).collect::<Vec<_>>());
    let mut medians: Vec<(String, Estimate)> = Vec::new();
    for ((planned, result), name) in cells.iter().zip(names) {
        let metric = analyses.metric_of(planned);
        let Statistics { p50, p95, .. } = result.summary.statistics(metric);
        if planned.experiment == cells[0].0.experiment
            && let Some(median) = p50.value.map(significant)
        {
            let p95 = p95.value.map_or("never".into(), |ms| format!("{} ms", significant(ms)));
            let text = format!("{name}, with a median {metric} of {median} ms and a p95 of {p95}");
            medians.push((text, p50));
        }
    }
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
    font: String,
    style: &'static str,
    script: &'static str,
}

#[derive(Serialize)]
struct ChapterView<'a> {
    title: &'a str,
    /// Each one's name, SVG and caption.
    figures: Vec<(&'a str, String, &'a str)>,
    sections: Vec<SectionView<'a>>,
    listing: String,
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
        let section = |Section { caption, table, legend, findings, .. }: &'a Section| {
            let text = |value: &Value| escape::terminal(&value.to_string());
            let rows = table.rows.iter().map(|row| row.iter().map(text).collect()).collect();
            SectionView {
                caption: caption.join(" "),
                legend,
                findings,
                columns: &table.columns,
                numeric: numeric_columns(table),
                rows,
            }
        };
        let figures = chapter.figures.par_iter();
        let figures = figures.map(|it| (&*it.name, it.inline_svg(), &*it.caption)).collect();
        let sections = chapter.sections.iter().map(section).collect();
        Self { title: &chapter.title, figures, sections, listing: chapter.listing.join("\n") }
    }
}
