//! Columns that hold a statistic of a time, such as `total_ms_p50`.

use pqshake_model::{Keyword, Metric};

/// `p50`, of `total_ms_p50`.
pub(crate) fn statistic(column: &str, metric: Metric) -> Option<&str> {
    column.strip_prefix(metric.name())?.strip_prefix('_')
}

/// The same statistic of another metric. A column that is no time stays as it is.
pub(crate) fn of_metric(column: &str, metric: Metric) -> String {
    let own = Metric::ALL.iter().find_map(|other| statistic(column, *other));
    own.map_or(column.into(), |statistic| format!("{metric}_{statistic}"))
}

/// Whether it takes in every sample, as a mean does and a percentile does not.
pub(crate) fn is_moment(column: &str) -> bool {
    column.ends_with("_mean") || column.ends_with("_stddev")
}
