use std::path::PathBuf;

use itertools::Itertools;
use pqshake_model::{Error, Result};
use pqshake_report::{Section, explain, full_names};
use pqshake_results::{PlannedCell, Results};

use crate::Console;
use crate::printer::OutputFlags;

const EXAMPLES: &str = "Examples:
  pqshake run --sigs ecdsa-p256,mldsa44 --network lte,5g --out results
  pqshake explain results --cell 'mldsa44 5g'";

/// Show a handshake packet by packet, and where each wait comes from
///
/// It explains one cell of saved results: one combination of algorithms and network.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// A results folder
    dir: PathBuf,
    /// The cell's number in summary.csv, or words that match only its row [default: the cell with the longest p95]
    #[arg(long, value_name = "CELL")]
    cell: Option<String>,
    #[command(flatten)]
    output: OutputFlags,
}

pub(super) fn execute(arguments: &Arguments, console: &dyn Console) -> Result<()> {
    let results = Results::open(&arguments.dir)?;
    let names = full_names(&results.finished().map(|(planned, _)| &planned.cell).collect_vec());
    let cells: Vec<(&PlannedCell, String)> =
        results.finished().map(|(planned, _)| planned).zip(names).collect();
    let (planned, name) = choose(&results, &cells, arguments.cell.as_deref())?;
    let mut sections = explain(&results, planned, &format!("Cell {}, {name}", planned.id))?;
    if sections.is_empty() {
        return Err(Error::Input("these results hold no packets; only `run` keeps them".into()));
    }
    if arguments.output.format.is_data()
        && let Some(second) = sections.split_off(1).pop()
    {
        sections[0].table.rows.extend(second.table.rows);
    }
    Section::mark_partial(sections.first_mut(), &results);
    console.warn(results.faults());
    arguments.output.printer(console).print(sections)
}

fn choose<'a>(
    results: &Results,
    cells: &'a [(&'a PlannedCell, String)],
    wanted: Option<&str>,
) -> Result<&'a (&'a PlannedCell, String)> {
    let Some(wanted) = wanted.map(str::to_lowercase) else {
        let p95 = |planned: &PlannedCell| {
            let summary = &results.cells[planned.id].as_ref()?.summary;
            summary.statistics(results.experiment(planned).metric).p95.value
        };
        let longest = cells.iter().max_by(|a, b| {
            p95(a.0).unwrap_or(f64::INFINITY).total_cmp(&p95(b.0).unwrap_or(f64::INFINITY))
        });
        return longest.ok_or_else(|| Error::Input("these results hold no finished cell".into()));
    };
    let words = |text: &str| {
        let words = text.split([' ', ',', '+', '(', ')']).filter(|word| !word.is_empty());
        words.map(str::to_lowercase).collect_vec()
    };
    let fits = |(planned, name): &&(&PlannedCell, String)| match wanted.parse::<usize>() {
        Ok(id) => planned.id == id,
        Err(_) => words(&wanted).iter().all(|word| words(name).contains(word)),
    };
    let (how_many, choices) = match &cells.iter().filter(fits).collect_vec()[..] {
        [only] => return Ok(only),
        [] => ("no cell", cells.iter().collect()),
        several => ("more than one cell", several.to_vec()),
    };
    let choices: Vec<String> =
        choices.iter().take(6).map(|(planned, name)| format!("{} ({name})", planned.id)).collect();
    Err(Error::at(
        "--cell",
        format!("{wanted:?} fits {how_many}; choose one such as {}", choices.join(", ")),
    ))
}
