//! One mark of a chart.

use pqshake_results::{Estimate, Value};

use crate::columns::split_statistic;

#[derive(Debug, Clone)]
pub struct Point {
    /// These two are empty if the chart has only one.
    pub panel: String,
    pub series: String,
    pub x: Place,
    /// An infinite value is a handshake that did not finish. See [`exact`] for one with no error.
    pub y: Estimate,
    /// A paper's figure for y.
    pub published: Option<f64>,
    pub spread: Option<Spread>,
    /// Further columns for its row of the figure's data. One called `name` is also its tooltip.
    pub details: Vec<(String, Value)>,
}

/// Where a point is along x.
#[derive(Debug, Clone, PartialEq)]
pub enum Place {
    Number(f64),
    Category(String),
}

/// The rest of a box, whose median is y. Each is infinite if it did not finish.
#[derive(Debug, Clone, Copy)]
pub struct Spread(pub [f64; 5]);

impl Spread {
    pub const STATISTICS: [&str; 5] = ["min", "p25", "p75", "p95", "p99"];
}

impl Point {
    pub fn new(x: impl Into<Place>, y: Estimate) -> Self {
        let (panel, series, details) = Default::default();
        Self { panel, series, x: x.into(), y, published: None, spread: None, details }
    }

    pub(super) fn has_timed_out(&self) -> bool {
        self.y.value == Some(f64::INFINITY)
    }

    pub(super) fn is_exact(&self) -> bool {
        self.y == exact(self.y.value)
    }

    /// Whether it has an error bar of its own to draw.
    pub(super) fn has_interval(&self) -> bool {
        self.y.value.is_some_and(f64::is_finite)
            && !self.is_exact()
            && self.y.low.or(self.y.high).is_some()
    }

    pub(crate) fn number(&self) -> Option<f64> {
        if let Place::Number(x) = self.x { Some(x).filter(|x| x.is_finite()) } else { None }
    }

    pub(super) fn category(&self) -> String {
        match &self.x {
            Place::Number(x) => x.to_string(),
            Place::Category(name) => name.clone(),
        }
    }

    /// All that its y axis must reach.
    pub(crate) fn extent(&self) -> impl Iterator<Item = f64> {
        let bounds = [self.y.low, self.y.high].map(|bound| bound.filter(|_| self.has_interval()));
        let spread = self.spread.into_iter().flat_map(|spread| spread.0);
        [self.y.value, self.published].into_iter().chain(bounds).flatten().chain(spread)
    }
}

impl From<f64> for Place {
    fn from(number: f64) -> Self {
        Place::Number(number)
    }
}

impl From<String> for Place {
    fn from(name: String) -> Self {
        Place::Category(name)
    }
}

impl From<&str> for Place {
    fn from(name: &str) -> Self {
        Place::Category(name.into())
    }
}

/// A value that gets no error bar, such as a count of bytes.
pub fn exact(value: impl Into<Option<f64>>) -> Estimate {
    let value = value.into();
    Estimate { value, low: value, high: value }
}

/// A column of a table's row, with its interval. `get` is `None` for a column that the table
/// lacks. A statistic that is null because handshakes failed is infinite.
pub fn estimate_of<'a>(column: &str, get: impl Fn(&str) -> Option<&'a Value>) -> Estimate {
    let number = |name: &str| get(name)?.as_number();
    let has_timed_out = |column: &str| {
        let Some((quantity, _)) = split_statistic(column) else { return false };
        // With no minimum although some finished, the cell does not have that metric at all.
        let is_timed =
            number(&format!("{quantity}_min")).is_some() || number("failures") == number("samples");
        number(column).is_none() && number("failures") > Some(0.0) && is_timed
    };
    let median =
        get("metric").filter(|_| column.starts_with("change_")).map(|it| format!("{it}_p50"));
    if has_timed_out(median.as_deref().unwrap_or(column)) {
        return exact(f64::INFINITY);
    }
    let value = number(column);
    let [low, high] =
        ["low", "high"].map(|end| get(&format!("{column}_{end}")).map_or(value, Value::as_number));
    Estimate { value, low, high }
}
