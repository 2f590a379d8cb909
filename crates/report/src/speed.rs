//! What `speed` prints for people.

use pqshake_results::{OperationResult, PlannedPrimitive, Results};

use crate::assumptions::declared_among;
use crate::section::text_table;
use crate::{Section, grouped, join, or_dash, unique};

/// `None` if the experiment timed nothing.
pub(crate) fn overview(results: &Results, experiment: usize) -> Option<Section> {
    let manifest = &results.manifest;
    let row = |planned: &PlannedPrimitive, result: &OperationResult| {
        let info = manifest.algorithm(&planned.role, &planned.algorithm);
        let code = info.map(|info| info.run_by(&[&planned.stack]));
        let code = code.map(|(library, code)| join(unique([library].into_iter().chain(code)), " "));
        let spread =
            result.us.p75.value.zip(result.us.p25.value).map(|(upper, lower)| upper - lower);
        vec![
            ("algorithm", planned.name()),
            ("operation", result.operation.clone()),
            ("median", or_dash(result.us.p50.value)),
            ("IQR", or_dash(spread)),
            ("a second", or_dash(result.per_second())),
            ("samples", grouped(result.samples as f64)),
            ("code", code.unwrap_or_default()),
        ]
    };
    let timed = results.timed().filter(|(planned, _)| planned.experiment == experiment);
    let rows = timed
        .flat_map(|(planned, result)| result.operations.iter().map(move |each| row(planned, each)));
    let table = text_table(rows);
    let cpu = &manifest.environment.cpu;
    let caption = format!("Microseconds per operation, measured on one core of {cpu}.");
    let mut legend = vec!["IQR: the spread of the middle half of the samples. a second: operations, from the mean time.".to_string()];
    if manifest.algorithms.iter().any(|info| info.role == "group" && info.kind == "classical") {
        legend.push("For Diffie-Hellman, encaps is a key generation and a derivation, and decaps a derivation.".into());
    }
    let own = results.timed().filter(|(planned, _)| planned.experiment == experiment);
    let infos =
        own.filter_map(|(planned, _)| manifest.algorithm(&planned.role, &planned.algorithm));
    legend.extend(declared_among(infos));
    let headings =
        vec![("median", "Median (µs)"), ("IQR", "IQR (µs)"), ("a second", "Operations a second")];
    (!table.rows.is_empty()).then(|| Section { table, legend, headings, ..Section::note(caption) })
}
