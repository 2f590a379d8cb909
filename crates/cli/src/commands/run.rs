use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use indicatif::{DecimalBytes, HumanDuration};
use pqshake_model::{Error, Result, shell_word};
use pqshake_plan::{KEYS, Key, Request, Tables};
use pqshake_report::{Format, Section, grouped};
use pqshake_results::{Results, RunStatus, Table, Value};
use pqshake_runner::Forecast;
use pqshake_study::Study;

use super::flags::{Flags, KeySet};
use super::present::present;
use crate::Console;
use crate::printer::Printer;

const EXAMPLES: &str = "Examples:
  pqshake run
  # Two key exchanges and two signatures, at three rates of loss
  pqshake run --groups x25519,X25519MLKEM768 --sigs ecdsa-p256,mldsa44 --rtt 50ms --loss 0,1%,5%
  # Does a wider initial window help a large certificate chain?
  pqshake run --sigs mldsa65 --network lte --initcwnd 10,20 --format csv";

/// Find what a handshake costs, for the algorithms and networks that you name
///
/// pqshake records real TLS handshakes on this machine, and simulates them on each network. A flag
/// marked [axis] takes a list with commas. Each combination of the lists' values is a cell, and
/// gets one row of results.
///
/// With no axis, it compares classical, hybrid and post-quantum handshakes on everyday networks.
/// If you name algorithms but no network, the network is ideal: it has no delay and no loss.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// A plan: a TOML file with these flags' names as its keys. Flags override it
    #[arg(value_name = "PLAN.toml")]
    plan: Option<PathBuf>,
    #[command(flatten)]
    flags: Flags<RunKeys>,
    /// With --on slurm: options for sbatch
    #[arg(last = true, value_name = "OPTIONS")]
    sbatch: Vec<OsString>,
    #[arg(skip)]
    pub(super) tables: Tables,
}

pub(super) fn execute(
    Arguments { plan, flags, sbatch, tables }: Arguments,
    console: &dyn Console,
) -> Result<()> {
    let request = Request::with_tables(plan.as_deref(), &tables, flags.0)?;
    run_request(&with_quick_warning(with_sbatch_options(request, sbatch)?), console)
}

pub(super) fn with_sbatch_options(mut request: Request, options: Vec<OsString>) -> Result<Request> {
    const NO_CLUSTER: &str = "what follows it is for sbatch; add --on slurm, or drop it";
    match &mut request.cluster {
        Some(cluster) => cluster.options = options,
        None if options.is_empty() => {}
        None => return Err(Error::at("--", NO_CLUSTER)),
    }
    Ok(request)
}

/// The warning is saved with the results, so that every output of theirs has it.
pub(super) fn with_quick_warning(mut request: Request) -> Request {
    const WARNING: &str =
        "--quick takes fewer samples and recordings; drop it for figures to publish";
    if Study::in_plan(&request.plan_text).is_ok_and(|study| study.is_some_and(|it| it.quick)) {
        request.warnings.push(WARNING.into());
    }
    request
}

pub(super) fn run_request(request: &Request, console: &dyn Console) -> Result<()> {
    console.catch_signals()?;
    if request.dry_run {
        return dry_run_request(request, console);
    }
    let results = pqshake_runner::run(request, console.tools(), console)?;
    console.saved(&results);
    if request.record_only && !console.is_cancelled() {
        console.log(format_args!(
            "The transcripts are saved; use them with: --replay {}",
            shell_word(results.folder.display())
        ));
        return Ok(());
    }
    if results.manifest.status != RunStatus::Finished {
        return Err(interrupted(request, &results));
    }
    present(&results, &Printer::of_request(console, request))
}

fn dry_run_request(request: &Request, console: &dyn Console) -> Result<()> {
    let forecasts = pqshake_runner::forecast(request, console.tools(), console)?;
    Printer::of_request(console, request).print_either(
        || forecast_section(&forecasts, Format::Csv).table,
        || vec![forecast_section(&forecasts, request.format)],
    )?;
    console.warn(&request.warnings);
    let errors: Vec<&String> = forecasts.iter().flat_map(|each| &each.errors).collect();
    errors.iter().for_each(|error| console.error(error));
    if errors.is_empty() { Ok(()) } else { Err(Error::Failed("some cells could not run".into())) }
}

fn interrupted(request: &Request, results: &Results) -> Error {
    let (done, all) = results.completion();
    let (saved, flags) = match &request.cluster {
        Some(cluster) if cluster.options.is_empty() => {
            ("the shards keep their cells".into(), " --on slurm")
        }
        Some(_) => ("the shards keep their cells".into(), " --on slurm -- (the same options)"),
        None if request.record_only => ("nothing is recorded".into(), " --record-only"),
        None => (format!("{done} of {all} cells are saved"), ""),
    };
    // A library is loaded only if the user names the plan that has it.
    let has_library =
        results.manifest.algorithms.iter().any(|it| it.origin.is_some() && !it.is_declared());
    let plan_file = shell_word(Results::plan_file(&results.folder).display());
    let schemes = if has_library { format!(" --schemes {plan_file}") } else { String::new() };
    Error::Interrupted(format!(
        "{saved}. Finish with: pqshake run --resume --out {}{schemes}{}{flags}",
        shell_word(results.folder.display()),
        pqshake_runner::command_flags(results.pending())
    ))
}

fn forecast_section(forecasts: &[Forecast], format: Format) -> Section {
    let sum = |part: fn(&Forecast) -> f64| forecasts.iter().map(part).sum::<f64>();
    let row = |work: &str, counts: [Option<u64>; 3], seconds: f64, bytes: f64| {
        let count = |count: Option<u64>| match format.is_data() {
            true => count.into(),
            false => count.map(|count| grouped(count as f64)).into(),
        };
        let mut row = vec![("work", Value::text(work))];
        row.extend(["count", "tried", "samples"].into_iter().zip(counts.map(count)));
        let time = HumanDuration(Duration::from_secs_f64(seconds.clamp(1.0, 1e12)));
        row.extend(match format.is_data() {
            true => [("seconds", seconds.ceil().into()), ("bytes", (bytes as u64).into())],
            false => {
                [("time", Value::text(time)), ("disk", Value::text(DecimalBytes(bytes as u64)))]
            }
        });
        row
    };
    let rows = forecasts.iter().map(|each| {
        let counts = [Some(each.count as u64), Some(each.tried as u64), each.samples];
        row(&each.work, counts, each.seconds, each.bytes)
    });
    let total = row("all", [None; 3], sum(|each| each.seconds), sum(|each| each.bytes));
    Section {
        table: Table::from_named(rows.chain([total])),
        legend: vec!["Estimates for this machine, from a brief trial of each kind of work. A few slow algorithms among those not tried can make it take much longer. The report is not counted. Nothing was saved.".into()],
        ..Section::default()
    }
}

pub(super) struct RunKeys;

impl KeySet for RunKeys {
    fn keys() -> impl Iterator<Item = (&'static Key, &'static str)> {
        KEYS.iter().map(|key| (key, key.help))
    }
}
