//! The table of profiles.

use pqshake_model::{Keyword, Library, Side, Task};

use crate::axes::profile_columns;
use crate::{PlannedProfile, ProfileResult, Results, Sampling, Table, Value};

impl Results {
    /// A row per pair and side. Its column names are a contract.
    pub fn profile_table(&self) -> Table {
        Table::from_named(self.profiled().flat_map(|(planned, result)| {
            Side::BOTH.map(|side| self.profile_row(planned, result, side))
        }))
    }

    fn profile_row(
        &self,
        planned: &PlannedProfile,
        result: &ProfileResult,
        side: Side,
    ) -> Vec<(String, Value)> {
        let (tls, own) = (&planned.tls, &result.sides[side]);
        let mean = own.cpu_ms.mean.value;
        let named = |(name, value): (&str, Value)| (name.to_string(), value);
        let experiment = &self.manifest.plan.experiments[planned.experiment];
        let mut row = vec![named(("experiment", Value::text(&experiment.name)))];
        row.extend(profile_columns(tls));
        row.extend(
            [
                ("side", Value::text(side)),
                ("handshakes", result.handshakes.into()),
                ("cpu_ms", Value::rounded(mean)),
                ("user_ms", Value::rounded(Some(own.user_ms))),
                ("system_ms", Value::rounded(Some(own.system_ms))),
                ("process_cpu_ms", Value::rounded(Some(result.process_cpu_ms))),
                ("handshakes_per_cpu_second", Value::rounded(mean.map(|ms| 1e3 / ms))),
                ("handshakes_per_wall_second", Value::rounded(Some(result.per_wall_second))),
                ("packets", own.packets.into()),
            ]
            .map(named),
        );
        let share = |library| {
            (!own.shares_percent.is_empty())
                .then(|| own.shares_percent.get(library).copied().unwrap_or(0.0))
        };
        for library in Library::ALL {
            row.push((format!("{library}_percent"), Value::rounded(share(library))));
        }
        for task in Task::ALL {
            row.push((format!("{task}_ms"), Value::rounded(own.steps_ms.get(task).copied())));
        }
        row.extend(
            [
                ("heap_peak_bytes", own.heap_peak_bytes.into()),
                ("stack_peak_bytes", own.stack_peak_bytes.into()),
                ("stack_samples", own.stacks.values().sum::<u64>().into()),
                ("sampled_percent", Value::rounded(own.sampled_percent)),
            ]
            .map(named),
        );
        row.extend(own.cpu_ms.columns("cpu_ms"));
        row.push(("host".into(), self.manifest.host_or_own(&result.host).into()));
        let intervals = (&own.cpu_ms, Sampling::default(), result.handshakes);
        row.push((
            "warnings".into(),
            self.row_warnings(&result.warnings, intervals, &self.partial()),
        ));
        row
    }
}
