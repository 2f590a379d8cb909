use std::path::PathBuf;

use itertools::Itertools;
use pqshake_model::{Error, Invalid, Keyword, Metric, Part, Percent, Result};
use pqshake_plan::parse_confidence;
use pqshake_report::ComparisonReport;

use crate::Console;
use crate::printer::OutputFlags;
use pqshake_results::{
    AXES, Axis, Basis, Compared, Comparison, Question, Results, Statistic, Subject,
};

const EXAMPLES: &str = "Examples:
  pqshake run --groups x25519 --network lte --out before
  pqshake run --groups X25519MLKEM768 --network lte --out after
  # Exit with status 3 if the new group is more than 5% slower
  pqshake compare before after --ignore group --fail-above 5%";

/// Compare two results folders, such as before and after a change
///
/// Rows with the same algorithms, network and settings are set side by side. With --fail-above,
/// it is a check for CI.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// The results to compare with
    a: PathBuf,
    /// The results to judge
    b: PathBuf,
    /// Pair rows even if they differ in these, such as group, sig or rtt
    #[arg(long, value_name = "AXES", value_delimiter = ',', value_parser = parse_axes)]
    ignore: Vec<Vec<&'static str>>,
    /// Exit with status 3 if a row of B is slower by more than this, fails more often, is missing, or is too uncertain to judge
    #[arg(long, value_name = "PERCENT", value_parser = parse_threshold)]
    fail_above: Option<Percent>,
    /// Judge each row by its ratio to its own run's baseline, usually the classical row. This cancels changes in the machine's speed
    #[arg(long)]
    relative: bool,
    /// The time to compare [default: A's]
    #[arg(long, value_name = "NAME", value_parser = Metric::parse_loosely)]
    metric: Option<Metric>,
    /// What to compare: p25, p50, p75, p95, p99 or mean
    #[arg(long, value_name = "NAME", default_value = "p50", value_parser = Statistic::parse)]
    statistic: Statistic,
    /// The confidence that no row shows a difference by chance
    #[arg(long, value_name = "PERCENT", default_value = "95%", value_parser = parse_confidence)]
    confidence: f64,
    #[command(flatten)]
    output: OutputFlags,
}

pub(super) fn execute(arguments: &Arguments, console: &dyn Console) -> Result<()> {
    let Arguments { metric, statistic, confidence, .. } = *arguments;
    let runs = [&Results::open(&arguments.a)?, &Results::open(&arguments.b)?];
    let (ignored, is_relative) = (arguments.ignore.concat(), arguments.relative);
    let question = &Question { metric, statistic, ignored, confidence, is_relative };
    let comparison =
        &Comparison::of(runs, question)?.map_err(|problem| Error::at("--ignore", problem))?;
    let report = ComparisonReport { runs, question, comparison, threshold: arguments.fail_above };
    if comparison.rows.is_empty() {
        let partial =
            |run: &Results| Some(format!("; {} has {}", run.folder.display(), run.partial()?));
        let partial: String = runs.into_iter().filter_map(partial).collect();
        return Err(Error::Input(format!(
            "no cell of the one goes with a cell of the other{}{partial}",
            hint(runs)
        )));
    }
    if arguments.relative
        && !comparison.rows.iter().any(|row| matches!(row.basis, Basis::Relative(_)))
    {
        let problem = "no row has a baseline that both runs share; give each run a classical pair or a --baseline";
        return Err(Error::at("--relative", problem));
    }
    let lacks_metric = |side: usize| {
        let has = |each: &Compared| {
            let (Subject::Cell(id), Some(metric)) = (each.subjects[side], each.metric) else {
                return true;
            };
            runs[side].cells[id].as_ref().map(|result| &result.summary).is_some_and(|summary| {
                summary.statistics(metric).min.is_some() || summary.failures == summary.samples
            })
        };
        !comparison.rows.iter().all(has)
    };
    if let Some(side) = (0..2).find(|side| lacks_metric(*side)) {
        return Err(Error::at(
            "--metric",
            format!("{} could not see it; name one that both have", runs[side].folder.display()),
        ));
    }
    arguments.output.printer(console).print_either(|| report.table(), || report.sections())?;
    if arguments.output.format.is_data() {
        report.environment_differences().into_iter().for_each(|line| console.log(line));
    }
    console.warn(report.warnings());
    match report.objections() {
        objections if objections.is_empty() => Ok(()),
        objections => Err(Error::Missed(objections.join("; "))),
    }
}

/// Names the axes in which the two first cells differ.
fn hint(runs: [&Results; 2]) -> String {
    let [Some((a, _)), Some((b, _))] = runs.map(|run| run.finished().next()) else {
        return String::new();
    };
    let differs =
        |axis: &&Axis| axis.value(runs[0].experiment(a), a) != axis.value(runs[1].experiment(b), b);
    let mut names =
        AXES.iter().filter(|axis| !axis.is_a_name()).filter(differs).map(|axis| axis.name);
    format!("; to line them up all the same, add --ignore {}", names.join(","))
}

/// The columns of an axis, which is named by its column or its flag.
fn parse_axes(text: &str) -> Result<Vec<&'static str>, Invalid> {
    let name = text.to_lowercase().replace('-', "_");
    let stem = match name.as_str() {
        "groups" | "sigs" => name.trim_end_matches('s'),
        "delay" => "rtt",
        other => other,
    };
    let is_named = |axis: &&Axis| match stem {
        "network" => axis.is_of(Part::Network),
        // One flag can set several columns.
        "rate" | "rate_mbit" => axis.name.ends_with("rate_mbit"),
        "down_rate" | "down_rate_mbit" => ["rate_mbit", "down_rate_mbit"].contains(&axis.name),
        "trace" => ["trace_fingerprint", "rate_mbit", "down_rate_mbit"].contains(&axis.name),
        "up_trace" => ["up_trace_fingerprint", "up_rate_mbit"].contains(&axis.name),
        "chain" => ["chain", "cosigners", "cosigner_sig", "subtree"].contains(&axis.name),
        "cc" => ["cc", "pacing"].contains(&axis.name),
        "quic" => [
            "quic",
            "datagram",
            "initial_rtt",
            "initial_rtt_ms",
            "pacing",
            "initcwnd",
            "client_initcwnd",
        ]
        .contains(&axis.name),
        "transport" => axis.name == stem || axis.flag.is_some_and(|flag| flag.transport.is_some()),
        _ => axis.name == stem || axis.flag.is_some_and(|flag| flag.name.replace('-', "_") == stem),
    };
    let axes: Vec<&str> = AXES.iter().filter(is_named).map(|axis| axis.name).collect();
    if axes.is_empty() {
        Err(Invalid::unknown("axis", text, AXES.iter().map(|axis| axis.name)))
    } else {
        Ok(axes)
    }
}

/// Unlike a probability, a threshold may be over 100%.
fn parse_threshold(text: &str) -> Result<Percent, Invalid> {
    let number = text
        .strip_suffix('%')
        .or(Some(text).filter(|text| *text == "0"))
        .and_then(|number| number.parse().ok());
    number
        .filter(|number| (0.0..=1e9).contains(number))
        .map(Percent)
        .ok_or_else(|| Invalid::new("give a percentage, such as 5%"))
}
