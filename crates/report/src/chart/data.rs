//! A chart's numbers as a table, to be saved beside its picture.

use pqshake_results::{Table, Value};

use super::{Chart, Place, Point, Spread};

impl Chart {
    pub(super) fn data(&self) -> Table {
        let finite = |number: Option<f64>| Value::rounded(number.filter(|it| it.is_finite()));
        let has_published = self.points.iter().any(|point| point.published.is_some());
        let row = |point: &Point| {
            let x = match &point.x {
                Place::Number(x) => finite(Some(*x)),
                Place::Category(name) => Value::text(name),
            };
            let bound = |bound: Option<f64>| finite(bound.filter(|_| !point.is_exact()));
            let mut row = vec![
                ("panel", Value::unless_empty(&point.panel)),
                ("series", Value::unless_empty(&point.series)),
                ("x", x),
                ("y", finite(point.y.value)),
                ("y_low", bound(point.y.low)),
                ("y_high", bound(point.y.high)),
                ("unfinished", (point.has_timed_out() || point.x == f64::INFINITY.into()).into()),
            ];
            if let Some(Spread(values)) = point.spread {
                row.extend(Spread::STATISTICS.into_iter().zip(values.map(|it| finite(Some(it)))));
            }
            row.extend(has_published.then(|| ("published", finite(point.published))));
            row.extend([
                ("x_label", Value::unless_empty(&self.x.label)),
                ("y_label", Value::unless_empty(&self.y.label)),
                ("provenance", Value::unless_empty(&self.provenance)),
            ]);
            let row = row.into_iter().map(|(name, value)| (name.to_string(), value));
            row.chain(point.details.iter().cloned()).collect()
        };
        Table::from_sparse(self.points.iter().map(row))
    }
}
