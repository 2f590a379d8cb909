//! What `speed` prints for people.

use pqshake_results::{OperationResult, PlannedPrimitive, Results, Table, Value};

use crate::{Section, grouped, significant};

/// `None` if the experiment timed nothing.
pub(crate) fn overview(results: &Results, experiment: usize) -> Option<Section> {
    let manifest = &results.manifest;
    let row = |planned: &PlannedPrimitive, result: &OperationResult| {
        let info = manifest.algorithm(&planned.role, &planned.algorithm);
        let number = |value: Option<f64>| value.map_or("-".into(), significant);
        let spread =
            result.us.p75.value.zip(result.us.p25.value).map(|(upper, lower)| upper - lower);
        let row = [
            ("algorithm", planned.algorithm.clone()),
            ("operation", result.operation.clone()),
            ("median", number(result.us.p50.value)),
            ("IQR", number(spread)),
            ("a second", number(result.per_second())),
            ("samples", grouped(result.samples as f64)),
            (
                "code",
                info.map_or(String::new(), |info| format!("{} {}", info.implementation, info.code)),
            ),
        ];
        row.map(|(name, text)| (name, Value::Text(text))).into()
    };
    let timed = results.timed().filter(|(planned, _)| planned.experiment == experiment);
    let rows = timed
        .flat_map(|(planned, result)| result.operations.iter().map(move |each| row(planned, each)));
    let table = Table::from_named(rows);
    let caption = format!(
        "Microseconds per operation, measured on one core of {}.",
        manifest.environment.cpu
    );
    let mut legend = vec!["IQR: the spread of the middle half of the samples. a second: operations, from the mean time.".to_string()];
    if manifest.algorithms.iter().any(|info| info.role == "group" && info.kind == "classical") {
        legend.push("For Diffie-Hellman, encaps is a key generation and a derivation, and decaps a derivation.".into());
    }
    (!table.rows.is_empty()).then(|| Section {
        caption: vec![caption],
        table,
        legend,
        findings: Vec::new(),
    })
}
