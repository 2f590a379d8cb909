use std::path::PathBuf;

use pqshake_advise::Brief;
use pqshake_model::{Error, Invalid, Keyword, Metric, Result};
use pqshake_plan::{COLUMNS_HELP, choose_baseline, parse_confidence};
use pqshake_report::{Destination, Format, Length, PAGE, Report, Section, Topic, plural};
use pqshake_results::Results;

use super::values::BASELINE_HELP;
use crate::Console;
use crate::printer::{FORMAT_HELP, Printer};

const EXAMPLES: &str = "Examples:
  pqshake run --out results
  pqshake report results
  pqshake report results --section ranking
  pqshake report results --format latex --columns network,group,sig,median,p95";

/// Write a report of saved results, or print one of its tables
///
/// The report is one HTML page. Its figures are also saved as SVG and PDF, and its tables as LaTeX.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// A results folder
    dir: PathBuf,
    /// Print only this table: summary, hosts, tally, ranking, hybrid, loss, independence, flush, amplification, speed, profile or method
    #[arg(long, value_name = "NAME", value_parser = Topic::parse)]
    section: Option<Topic>,
    /// Print only the rows of this experiment
    #[arg(long, value_name = "NAME", conflicts_with_all = ["out", "width"])]
    experiment: Option<String>,
    /// The time that the analyses and figures show [default: the run's]
    #[arg(long, value_name = "NAME", value_parser = Metric::parse_loosely)]
    metric: Option<Metric>,
    #[arg(long, value_name = "VALUES", help = BASELINE_HELP)]
    baseline: Option<String>,
    /// Confidence level of the intervals [default: the run's]
    #[arg(long, value_name = "PERCENT", value_parser = parse_confidence)]
    confidence: Option<f64>,
    /// The folder to write to, or a file that ends in .html for the page alone; only this run's earlier report is replaced [default: the results folder]
    #[arg(long, value_name = "PATH", conflicts_with_all = ["section", "format", "columns"])]
    out: Option<PathBuf>,
    /// The width of every figure: column, page, or a length such as 84mm [default: what suits each]
    #[arg(long, value_name = "LENGTH", conflicts_with_all = ["section", "format", "columns"])]
    width: Option<Length>,
    #[arg(long, value_parser = Format::parse, help = format!("Print the section, or else the summary, as {FORMAT_HELP}"))]
    format: Option<Format>,
    #[arg(long, value_name = "NAMES", value_delimiter = ',', help = COLUMNS_HELP)]
    columns: Vec<String>,
    /// With --format latex: the table's label is tab:NAME [default: the section's name]
    #[arg(long, value_name = "NAME", value_parser = parse_label)]
    label: Option<String>,
}

pub(super) fn execute(arguments: &Arguments, console: &dyn Console) -> Result<()> {
    if arguments.label.is_some() && arguments.format != Some(Format::Latex) {
        return Err(Error::at("--label", "only LaTeX has labels; add --format latex, or drop it"));
    }
    let mut results = Results::open(&arguments.dir)?;
    if let Some(name) = &arguments.experiment {
        results.choose_experiment(name).map_err(|problem| Error::at("--experiment", problem))?;
    }
    if let Some(level) = arguments.confidence {
        results = results.at_confidence(level)?;
    }
    if let Some(baseline) = &arguments.baseline {
        choose_baseline(&mut results, baseline)?;
    }
    if let Some(metric) = arguments.metric {
        if results.finished().all(|(_, result)| result.summary.statistics(metric).min.is_none()) {
            return Err(Error::at(
                "--metric",
                format!("no cell has a {metric}; leave the flag out"),
            ));
        }
        for experiment in &mut results.manifest.plan.experiments {
            experiment.metric = metric;
        }
    }
    let chooses_rows = arguments.section.is_some() || arguments.experiment.is_some();
    if chooses_rows || arguments.format.is_some() || !arguments.columns.is_empty() {
        let topic = arguments.section.unwrap_or(Topic::Summary);
        let format = arguments.format.unwrap_or(Format::Table);
        let printer = Printer::new(console, format, &arguments.columns);
        print_topic(&results, topic, arguments.label.as_deref(), &printer)?;
        console.warn(results.warnings());
        return Ok(());
    }
    let out = arguments.out.as_ref().unwrap_or(&arguments.dir);
    let mut report = match Brief::stored_in(&results)? {
        Some(brief) => brief.report(&results),
        None => Report::of(&results)?,
    };
    if let Some(outcome) = super::present::study_outcome(&results, arguments.metric)? {
        outcome.lead(&mut report);
    }
    if let Some(width) = arguments.width {
        report.set_figure_width(width).map_err(|problem| Error::Input(problem.0))?;
    }

    let is_page_alone = out.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("html"));
    let page = if is_page_alone { out.clone() } else { out.join(PAGE) };
    report.save(&results, &Destination { page: page.clone(), has_attachments: !is_page_alone })?;
    let figures = report.figure_count();
    let findings = Section { findings: report.findings, ..Section::default() };
    console.show(Format::Table, vec![findings])?;
    let attachments = format!(", beside tables.tex and {} in figures/", plural(figures, "figure"));
    let beside = if is_page_alone { "" } else { &attachments };
    console.warn(results.faults());
    console.log(format_args!("The report is {}{beside}", page.display()));
    Ok(())
}

fn print_topic(
    results: &Results,
    topic: Topic,
    label: Option<&str>,
    printer: &Printer,
) -> Result<()> {
    let mut sections = printer.topic(topic, results)?;
    if sections.iter().all(|section| section.table.rows.is_empty()) {
        let problem = format!("{topic} needs {}, which this run lacks", topic.needs());
        return Err(Error::at("--section", problem));
    }
    if let Some(label) = label {
        // An experiment's name may follow the topic's.
        sections.iter_mut().for_each(|it| it.name = it.name.replacen(topic.name(), label, 1));
    }
    printer.print(sections)
}

fn parse_label(text: &str) -> Result<String, Invalid> {
    let name = text.trim_start_matches("tab:");
    let is_word = |word: &str| {
        !word.is_empty() && word.bytes().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
    };
    match name.split('-').all(is_word) {
        true => Ok(name.into()),
        false => Err(Invalid::new("use small letters, digits and hyphens, as in lte-times")),
    }
}
