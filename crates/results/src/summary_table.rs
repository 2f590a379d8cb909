//! The summary: a row per finished cell. Its column names are a contract.

use pqshake_model::{ColumnType, Keyword, Metric, Side};

use crate::algorithm_info::scheme_columns;
use crate::samples::{COUNTS, Field};
use crate::{AXES, CellResult, Change, Observed, PlannedCell, Results, Table, Value};

type Row = Vec<(String, Value)>;

impl Results {
    /// The summary; or if the plan has no cells, the speed table or else the profile's.
    pub fn main_table(&self) -> Table {
        match (self.cells.len(), self.primitives.len(), self.profiles.len()) {
            (0, 1.., _) => self.speed_table(),
            (0, 0, 1..) => self.profile_table(),
            _ => self.summary_table(),
        }
    }

    pub fn summary_table(&self) -> Table {
        let partial = self.partial();
        Table::from_named(
            self.finished().map(|(planned, result)| self.row(planned, result, &partial)),
        )
    }

    /// How the median of the experiment's metric differs from the baseline's.
    pub fn change(&self, planned: &PlannedCell) -> Option<Change> {
        let metric = self.experiment(planned).metric;
        let median = |id: usize| Some(self.cells[id].as_ref()?.summary.statistics(metric).p50);
        let baseline = planned.baseline.filter(|baseline| *baseline != planned.id)?;
        Change::between(median(baseline)?, median(planned.id)?)
    }

    fn row(&self, planned: &PlannedCell, result: &CellResult, partial: &Option<String>) -> Row {
        let experiment = self.experiment(planned);
        let summary = &result.summary;
        let mut row: Row = Vec::new();
        let mut add = |name: &str, value: Value| row.push((name.into(), value));
        for axis in AXES.iter() {
            add(axis.name, axis.value(experiment, planned));
        }
        add("samples", summary.samples.into());
        add("failures", summary.failures.into());
        for &metric in Metric::ALL {
            for (name, value) in summary.statistics(metric).columns(metric.name()) {
                add(&name, value);
            }
        }
        for count in COUNTS {
            for side in Side::BOTH {
                let median = *(count.median)(&mut summary.medians[side].clone());
                // A median between two whole numbers is rounded, so that its column stays whole.
                let value = match count.column_type {
                    ColumnType::Int => median.map(|median| median.round() as u64).into(),
                    _ => Value::rounded(median),
                };
                add(&Field::Count(count, side).name(), value);
            }
        }
        for side in Side::BOTH {
            add(
                &format!("{side}_flight_segments"),
                result.flight_segments.map(|segments| segments[side]).into(),
            );
        }
        add("round_trips", result.round_trips.into());
        add(
            "total_round_trips",
            result
                .round_trips
                .map(|trips| trips + planned.cell.tls.transport.opening_round_trips())
                .into(),
        );
        add(
            "compress_saved_bytes",
            result.compressed.map_or(Value::Null, |it| Value::Int(it.saved_bytes)),
        );
        add("compress_ms", Value::rounded(result.compressed.map(|it| it.cpu.as_ms())));

        for name in Field::DISTURBANCES.iter().map(|field| field.name()) {
            add(&name, Value::rounded(summary.disturbance_ms.get(&name).copied()));
        }

        let change = self.change(planned);
        add("metric", Value::text(experiment.metric));
        add("baseline_cell", planned.baseline.into());
        add("change_ms", Value::rounded(change.map(|change| change.difference)));
        add("change_ms_low", Value::rounded(change.and_then(|change| change.low)));
        add("change_ms_high", Value::rounded(change.and_then(|change| change.high)));
        add("change_percent", Value::rounded(change.and_then(|change| change.percent)));

        add("recordings", result.recordings.into());
        let manifest = &self.manifest;
        for (role, info) in
            [("group", manifest.group(&planned.cell)), ("sig", manifest.sig(&planned.cell))]
        {
            add(&format!("{role}_level"), info.map(|info| info.level).into());
            let (library, code) =
                info.map(|info| info.run_by(&[&planned.cell.client, &planned.cell.server])).unzip();
            add(&format!("{role}_implementation"), library.into());
            add(&format!("{role}_code"), code.flatten().into());
        }
        for (name, value) in result.observed.iter().flat_map(Observed::columns) {
            add(&name, value);
        }
        add("nagle_stall", result.nagle_stall.map(|side| side.to_string()).into());
        let algorithms = [manifest.group(&planned.cell), manifest.sig(&planned.cell)];
        for (name, value) in scheme_columns(algorithms) {
            add(&name, value);
        }
        add("host", manifest.host_or_own(&result.host).into());
        let intervals =
            (&summary.statistics(experiment.metric), self.sampling(planned), summary.samples);
        add("warnings", self.row_warnings(&result.warnings, intervals, partial));
        row
    }
}
