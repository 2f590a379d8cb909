//! A view as a figure, with the published figures drawn over ours.

use pqshake_report::{
    Chart, ChartKind, ColumnLabel, Point, column_label, estimate_of, exact, join, unique,
    value_label,
};

use super::View;
use crate::frame::{Row, labels};

impl View {
    pub(super) fn chart(&self, rows: &[Row], kind: ChartKind) -> Chart {
        let (across, is_lines) =
            (self.across.as_deref().unwrap_or_default(), kind == ChartKind::Lines);
        let (y_label, names) = self.value_labels();
        let has_one_unit = y_label.unit.is_some();
        let x_label = column_label(if is_lines { across } else { "" });
        let mut chart = Chart::new(kind, "", x_label, y_label);
        chart.y.is_shared = has_one_unit && !is_lines;
        // A cross has no error bar, so figures that were published with intervals are a series.
        let has_interval = |row: &Row, column| {
            row.published_estimate(column).is_some_and(|theirs| theirs != exact(theirs.value))
        };
        let is_series = kind != ChartKind::Stack
            && rows.iter().any(|row| self.values.iter().any(|it| has_interval(row, it)));
        let has_panels = is_lines
            || (kind == ChartKind::Dots && (is_series || !across.is_empty() || !has_one_unit));
        // What all rows have in common is said once.
        let (naming, mut common): (Vec<String>, Vec<String>) = self
            .rows
            .iter()
            .cloned()
            .partition(|it| rows.iter().any(|row| row.get(it) != rows[0].get(it)));
        let naming = if naming.is_empty() { std::mem::take(&mut common) } else { naming };
        let common = labels(&common, &rows[0].texts(&common));
        chart.notes.extend((!common.is_empty()).then(|| format!("All are with {common}.")));
        for row in rows {
            let name = labels(&naming, &row.texts(&naming));
            let stop = value_label(across, &row.text(across));
            for (column, value) in self.values.iter().zip(&names) {
                let (panel, value) = if has_panels { (&**value, "") } else { ("", &**value) };
                let y = estimate_of(column, |name| row.find(name));
                let (series, point) = match row.number(across).filter(|_| is_lines) {
                    Some(x) => (name.clone(), Point::new(x, y)),
                    None => (join([value, &stop], ", "), Point::new(&*name, y)),
                };
                let point = Point { panel: panel.into(), ..point };
                if is_series {
                    let both = [("ours", Some(y)), ("published", row.published_estimate(column))];
                    chart.points.extend(both.into_iter().filter_map(|(whose, y)| {
                        Some(Point { series: join([&series, whose], ", "), y: y?, ..point.clone() })
                    }));
                } else {
                    chart.points.push(Point { series, published: row.published(column), ..point });
                }
            }
        }
        open_bounds_of_zero(&mut chart.points);
        chart
    }

    /// The y axis's label, and what tells the values apart if there are several.
    fn value_labels(&self) -> (ColumnLabel, Vec<String>) {
        let all = Vec::from_iter(self.values.iter().map(|column| column_label(column)));
        if let [only] = &all[..] {
            return (only.clone(), vec![String::new()]);
        }
        let unit = match unique(all.iter().map(|label| label.unit))[..] {
            [unit] => unit,
            _ => None,
        };
        let text = match unit {
            Some("ms" | "µs") => "Time",
            Some("bytes") => "Size",
            Some("%") => "Share",
            _ => "Value",
        };
        let name = |label: &ColumnLabel| {
            if unit.is_some() { label.text.clone() } else { label.to_string() }
        };
        (ColumnLabel { text: text.into(), unit }, all.iter().map(name).collect())
    }
}

/// One noisy time whose interval reaches down to 0 would keep all the rest off a logarithmic axis.
fn open_bounds_of_zero(points: &mut [Point]) {
    if points.iter().all(|point| point.y.value.is_none_or(|value| value > 0.0)) {
        for point in points {
            point.y.low.take_if(|low| *low == 0.0);
        }
    }
}
