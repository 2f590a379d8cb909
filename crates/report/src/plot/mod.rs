//! One figure of a run's results, by the user's choice of columns.

mod files;
mod measure;
mod names;
mod notes;
mod points;
mod roles;
mod rows;

use pqshake_model::{Error, Result};
use pqshake_results::Results;

use crate::drawing::font;
use crate::{Chart, ChartKind, Figure, Length, Limits, Scale, Selector, Size, Topic};
pub use files::PLOT_ENDINGS;
use measure::Measures;
use roles::Roles;
use rows::Rows;

/// What fits on a page beside a caption.
const MAX_HEIGHT_MM: f64 = 215.0;

/// Whatever is empty or `None` is chosen to suit the results.
#[derive(Debug, Clone, Default)]
pub struct PlotRequest {
    /// The table whose rows are drawn.
    pub from: Option<Topic>,
    pub selector: Selector,
    pub kind: Option<ChartKind>,
    pub x: AxisRequest,
    pub y: AxisRequest,
    pub series: Vec<String>,
    pub panels: Vec<String>,
    /// Whether categories go from the least value to the greatest, and not as in the plan.
    pub is_sorted: bool,
    pub renames: Vec<(String, String)>,
    /// In place of the caption's first sentence.
    pub title: Option<String>,
    pub size: Size,
}

#[derive(Debug, Clone, Default)]
pub struct AxisRequest {
    pub columns: Vec<String>,
    pub label: Option<String>,
    pub scale: Scale,
    pub limits: Limits,
    /// Whether each panel has a range of its own.
    pub is_free: bool,
}

pub struct Plot {
    pub figure: Figure,
    /// About the figure. Those about the numbers are in [`Results::warnings`].
    pub warnings: Vec<String>,
}

impl Plot {
    pub fn of(results: &Results, request: &PlotRequest) -> Result<Self> {
        request.size.check().map_err(|problem| Error::Input(problem.0))?;
        let (mut request, mut warnings) = (request.clone(), Vec::new());
        // What a distribution is of lies along x, so either flag may name it.
        if request.kind.is_some_and(ChartKind::is_distribution) {
            request.y.columns.append(&mut request.x.columns);
        }
        let mut rows = Rows::select(results, &request)?;
        let has_roles =
            [&request.x.columns, &request.series, &request.panels].iter().any(|it| !it.is_empty());
        if !has_roles && request.selector.columns().all(|column| column != "experiment") {
            warnings.extend(rows.keep_first_experiment());
        }
        let measures = Measures::choose(&rows, &request)?;
        rows.drop_baselines(&measures.columns)?;
        let records = rows.records(&measures);
        let roles = Roles::choose(&rows, &records, &request)?;
        let mut chart = points::chart(&rows, &records, &roles, &measures, &request)?;
        apply(&request, &mut chart)?;
        let figure = chart.figure(results).ok_or_else(|| {
            let columns = measures.columns.join(" or ");
            Error::at(
                "--y",
                format!("none of these rows has a {columns}; choose another column, or other rows"),
            )
        })?;
        warnings.extend(height_warning(&figure, request.size));
        warnings.extend(font_warning(&figure));
        Ok(Self { figure, warnings })
    }
}

/// Gives the chart what the user chose of its looks.
fn apply(request: &PlotRequest, chart: &mut Chart) -> Result<()> {
    let is_ccdf = chart.kind == ChartKind::Ccdf;
    let xs = chart.points.iter().filter_map(|point| point.number());
    let ys = chart.points.iter().flat_map(|point| point.extent()).filter(|y| !is_ccdf || *y > 0.0);
    let least = [xs.fold(f64::INFINITY, f64::min), ys.fold(f64::INFINITY, f64::min)];
    if chart.kind.has_categories()
        && (request.x.scale != Scale::Auto || request.x.limits != Limits::default())
    {
        let problem = format!(
            "x is names in a figure of {}; --y-scale and --y-range act on its values, whichever way it lies",
            chart.kind
        );
        return Err(Error::at("--x-scale or --x-range", problem));
    }
    let axes = [("x", &request.x, &mut chart.x), ("y", &request.y, &mut chart.y)];
    for ((name, asked, axis), least) in axes.into_iter().zip(least) {
        let least = asked.limits.min.unwrap_or(least.min(asked.limits.max.unwrap_or(least)));
        let is_log =
            asked.scale == Scale::Log || (is_ccdf && name == "y" && asked.scale == Scale::Auto);
        if is_log && least <= 0.0 {
            return Err(Error::at(
                &format!("--{name}-scale"),
                format!(
                    "a log scale cannot show {least}; give --{name}-range a lower end above zero, or use a linear scale"
                ),
            ));
        }
        axis.label = asked.label.clone().unwrap_or(std::mem::take(&mut axis.label));
        (axis.scale, axis.limits, axis.is_shared) = (asked.scale, asked.limits, !asked.is_free);
    }
    chart.title = request.title.clone().unwrap_or(std::mem::take(&mut chart.title));
    (chart.renames, chart.size) = (request.renames.clone(), Some(request.size));
    Ok(())
}

fn height_warning(figure: &Figure, size: Size) -> Option<String> {
    let height = figure.dimensions()[1].millimetres();
    let limit = size.height.map_or(MAX_HEIGHT_MM, Length::millimetres);
    let than = if size.height.is_some() { "--height" } else { "a page holds" };
    (height > limit + 0.5).then(|| {
        format!("the figure is {height:.0} mm high, which is more than {than}; draw fewer rows with --where, or give it more --width")
    })
}

fn font_warning(figure: &Figure) -> Option<String> {
    let lacking = String::from_iter(figure.characters().iter().filter(|it| !font::has(**it)));
    (!lacking.is_empty()).then(|| {
        format!("the figure's font lacks {lacking}, which is a box unless this machine has a font for it; --rename gives another name")
    })
}
