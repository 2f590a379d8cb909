//! The table of timed primitives.

use crate::{OperationResult, PlannedPrimitive, Results, Sampling, Table, Value};

impl Results {
    /// A row per algorithm and operation. Its column names are a contract.
    pub fn speed_table(&self) -> Table {
        let partial = &self.partial();
        let rows = self.timed().flat_map(|(planned, result)| {
            let row = |operation| self.speed_row(planned, operation, &result.host, partial);
            result.operations.iter().map(row)
        });
        Table::from_named(rows)
    }

    fn speed_row(
        &self,
        planned: &PlannedPrimitive,
        result: &OperationResult,
        host: &Option<String>,
        partial: &Option<String>,
    ) -> Vec<(String, Value)> {
        let info = self.manifest.algorithm(&planned.role, &planned.algorithm);
        let (library, code) = info.map(|info| info.run_by(&[&planned.stack])).unzip();
        let mut row: Vec<(String, Value)> = [
            ("experiment", Value::text(&self.manifest.plan.experiments[planned.experiment].name)),
            ("algorithm", Value::text(&planned.algorithm)),
            ("role", Value::text(&planned.role)),
            ("level", info.map(|info| info.level).into()),
            ("status", info.map(|info| &*info.status).into()),
            ("implementation", library.into()),
            ("code", code.flatten().into()),
            ("operation", Value::text(&result.operation)),
            ("samples", result.samples.into()),
        ]
        .map(|(name, value)| (name.into(), value))
        .into();
        row.extend(result.us.columns("us"));
        row.push(("ops_per_second".into(), Value::rounded(result.per_second())));
        row.push(("stack".into(), planned.stack.name().into()));
        row.push(("host".into(), self.manifest.host_or_own(host).into()));
        let intervals = (&result.us, Sampling::default(), result.samples);
        row.push(("warnings".into(), self.row_warnings(&result.warnings, intervals, partial)));
        row
    }
}
