use std::path::PathBuf;

use pqshake_model::{Invalid, Keyword, Result};
use pqshake_plan::{choose_baseline, parse_confidence};
use pqshake_report::{
    AxisRequest, ChartKind, Length, Limits, PLOT_ENDINGS, Plot, PlotRequest, Scale, Selector, Size,
    Topic,
};
use pqshake_results::Results;

use super::values::BASELINE_HELP;
use crate::Console;

const EXAMPLES: &str = "Examples:
  pqshake run --groups x25519,X25519MLKEM768 --rtt 30ms,150ms --loss 0,2%,5% --out results
  pqshake plot results
  pqshake plot results --x loss --y p95 --series group --panels rtt --out loss
  # The slowest handshakes at 5% loss, across both columns of a page
  pqshake plot results --kind ccdf --where loss_percent=5 --width page --out tail";

/// Draw a figure of saved results for a paper, as PDF, SVG and PNG
///
/// It also writes the figure's data as CSV, and a LaTeX float with its caption. The columns that
/// you can name are those of summary.csv in the results folder.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// A results folder
    dir: PathBuf,
    /// lines, bars, stack, dots, boxes, cdf, ccdf (the tail, on a log scale), heat or scatter [default: to suit the columns]
    #[arg(long, value_parser = parse_kind)]
    kind: Option<ChartKind>,
    /// The column along the bottom, such as rtt_ms or group [default: the number with the most values, or the algorithms]
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    x: Vec<String>,
    /// What is drawn, such as total_ms_p95 or server_bytes; a heat map's colour [default: the median of the run's metric]
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    y: Vec<String>,
    /// A line, a bar or a heat map's row for each value of these; y stands for the --y columns [default: the algorithms]
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    series: Vec<String>,
    /// A panel for each value of these [default: without --series, whatever else varies]
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    panels: Vec<String>,
    /// Draw only the rows for which all terms hold, as in 'group=mlkem*,x25519 sig!=rsa:2048 rtt_ms>=50'
    #[arg(long = "where", value_name = "TERMS")]
    selectors: Vec<Selector>,
    /// The table to draw: summary, speed, profile, ranking, hybrid, loss, independence, flush or amplification [default: the run's own]
    #[arg(long, value_name = "NAME", value_parser = Topic::parse)]
    from: Option<Topic>,
    #[arg(long, value_name = "VALUES", help = BASELINE_HELP)]
    baseline: Option<String>,
    /// Confidence level of the intervals [default: the run's]
    #[arg(long, value_name = "PERCENT", value_parser = parse_confidence)]
    confidence: Option<f64>,
    /// The files' name, to which .pdf, .svg, .png, .csv and .tex are added; only an earlier plot is replaced
    #[arg(long, value_name = "PATH", default_value = "plot")]
    out: PathBuf,
    #[command(flatten)]
    looks: Looks,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Looks")]
struct Looks {
    /// The figure's width: column (80mm), page (164mm), or a length in mm, cm, in, pt or bp
    #[arg(long, value_name = "LENGTH", default_value = "column")]
    width: Length,
    /// The figure's height [default: to suit what the figure holds]
    #[arg(long, value_name = "LENGTH")]
    height: Option<Length>,
    /// The size of all text, from 8
    #[arg(long, value_name = "POINTS", default_value_t = Size::default().font_size)]
    font_size: f64,
    /// linear, log, or auto: log if the values span a factor of more than 20
    #[arg(long, value_name = "SCALE", default_value = "auto", value_parser = Scale::parse)]
    x_scale: Scale,
    /// The same for y; bars are linear unless it is log
    #[arg(long, value_name = "SCALE", default_value = "auto", value_parser = Scale::parse)]
    y_scale: Scale,
    /// The ends of the x axis, such as 0:500; either may be left out
    #[arg(long, value_name = "MIN:MAX", allow_hyphen_values = true)]
    x_range: Option<Limits>,
    /// The same for y
    #[arg(long, value_name = "MIN:MAX", allow_hyphen_values = true)]
    y_range: Option<Limits>,
    /// The x axis's label, in place of the column's own
    #[arg(long, value_name = "TEXT")]
    x_label: Option<String>,
    /// The same for y
    #[arg(long, value_name = "TEXT")]
    y_label: Option<String>,
    /// Give each panel a range of its own on these axes
    #[arg(long, value_name = "AXES", value_delimiter = ',', value_parser = ["x", "y"])]
    free: Vec<String>,
    /// Order the bars, dots or boxes by their values
    #[arg(long)]
    sort: bool,
    /// Write another name in the picture, as in mlkem768=ML-KEM-768; may be repeated
    #[arg(long, value_name = "OLD=NEW", value_parser = parse_rename)]
    rename: Vec<(String, String)>,
    /// The caption's first sentence. No title is drawn
    #[arg(long, value_name = "TEXT")]
    caption: Option<String>,
}

pub(super) fn execute(arguments: Arguments, console: &dyn Console) -> Result<()> {
    let mut results = Results::open(&arguments.dir)?;
    if let Some(level) = arguments.confidence {
        results = results.at_confidence(level)?;
    }
    if let Some(baseline) = &arguments.baseline {
        choose_baseline(&mut results, baseline)?;
    }
    let out = arguments.out.clone();
    let plot = Plot::of(&results, &arguments.request())?;
    let stem = plot.save(&out)?;
    console.log(&plot.figure.caption);
    console.warn([results.warnings(), plot.warnings].concat());
    let [width, height] = plot.figure.dimensions().map(Length::millimetres);
    let files = format!("{}.{{{}}}", stem.display(), PLOT_ENDINGS.join(","));
    console.log(format_args!("The figure is {width:.0} by {height:.0} mm, in {files}"));
    Ok(())
}

impl Arguments {
    fn request(self) -> PlotRequest {
        let Self { kind, x, y, series, panels, selectors, from, looks, .. } = self;
        let axis = |name: &str, columns, label, scale, limits: Option<Limits>| {
            let is_free = looks.free.iter().any(|axis| axis == name);
            AxisRequest { columns, label, scale, limits: limits.unwrap_or_default(), is_free }
        };
        PlotRequest {
            from,
            selector: selectors.into_iter().collect(),
            kind,
            x: axis("x", x, looks.x_label, looks.x_scale, looks.x_range),
            y: axis("y", y, looks.y_label, looks.y_scale, looks.y_range),
            series,
            panels,
            is_sorted: looks.sort,
            renames: looks.rename,
            title: looks.caption,
            size: Size { width: looks.width, height: looks.height, font_size: looks.font_size },
        }
    }
}

/// An agreement needs published values, which only a study has.
fn parse_kind(text: &str) -> Result<ChartKind, Invalid> {
    let kinds = ChartKind::ALL.iter().filter(|kind| **kind != ChartKind::Agreement);
    let found = kinds.clone().find(|kind| kind.name().eq_ignore_ascii_case(text));
    found.copied().ok_or_else(|| Invalid::unknown("kind", text, kinds.map(|kind| kind.name())))
}

/// The old name may itself hold an equals sign, as a swept scheme's does.
fn parse_rename(text: &str) -> Result<(String, String), Invalid> {
    let names = text.rsplit_once('=').map(|(old, new)| (old.into(), new.into()));
    names.ok_or_else(|| Invalid::new("give the old name and the new, as in mlkem768=ML-KEM-768"))
}
