//! How some rows were made: by which engine, from how many samples, and at what CPU scale.

use pqshake_model::{EngineKind, Keyword, without_variant};
use pqshake_report::{grouped, join, unique};
use pqshake_results::Value;

use crate::frame::Row;

#[derive(Default)]
pub(crate) struct Provenance {
    engines: Vec<String>,
    /// The fewest and the most of any row. Sizes have none.
    samples: Option<[f64; 2]>,
    cpu_scales: Vec<String>,
    /// Declared schemes and modelled devices, such as `sensor modelled`.
    assumptions: Vec<String>,
    is_quick: bool,
}

impl Provenance {
    pub(crate) fn of(rows: &[Row]) -> Self {
        let samples = || rows.iter().filter_map(|row| row.number("samples"));
        let [fewest, most] = [f64::min, f64::max].map(|pick| samples().reduce(pick));
        let cpu_scale = |row: &Row| {
            let [client, server] = cpu_scales(*row).map(|scale| scale.map(|it| it.to_string()));
            Some(join(unique([client?, server?]), "/"))
        };
        Self {
            engines: unique(rows.iter().map(|row| row.text("engine"))),
            samples: fewest.zip(most).map(Into::into),
            cpu_scales: unique(rows.iter().filter_map(cpu_scale)),
            assumptions: unique(rows.iter().flat_map(|row| assumptions(*row))),
            is_quick: rows.iter().any(|row| row.get("quick").as_bool() == Some(true)),
        }
    }

    /// Such as `simulated (sim), 400 samples each, CPU scale 1, --quick`.
    pub(crate) fn describe(&self) -> String {
        let Some([fewest, most]) = self.samples else { return "as the libraries give them".into() };
        let engine = |name: &String| {
            EngineKind::parse(name).map_or("measured".into(), pqshake_report::provenance)
        };
        let counts = join(unique([fewest, most].map(grouped)), " to ");
        let parts = [
            Some(join(self.engines.iter().map(engine), " and ")),
            Some(format!("{counts} {} each", if most == 1.0 { "sample" } else { "samples" })),
            self.cpu_scale().map(|scales| format!("CPU scale {scales}")),
            Some(self.assumptions.join(", ")),
            self.is_quick.then(|| "--quick".into()),
        ];
        join(parts.into_iter().flatten(), ", ")
    }

    /// `samples` is the fewest of any row.
    pub(crate) fn columns(&self) -> [(&'static str, Value); 4] {
        [
            ("engine", Value::unless_empty(join(&self.engines, " and "))),
            ("samples", self.samples.map(|[fewest, _]| fewest as u64).into()),
            ("cpu_scale", self.cpu_scale().into()),
            ("quick", self.samples.map(|_| self.is_quick).into()),
        ]
    }

    fn cpu_scale(&self) -> Option<String> {
        (!self.cpu_scales.is_empty()).then(|| self.cpu_scales.join(" and "))
    }
}

fn assumptions(row: Row) -> impl Iterator<Item = String> {
    let is_declared = row.text("implementation").ends_with("declared");
    let scheme = row.text(if is_declared { "algorithm" } else { "declared" });
    let schemes = Vec::from_iter(
        scheme.split_terminator('+').map(|name| format!("{} declared", without_variant(name))),
    );
    let devices = ["client_device", "server_device"].map(|column| row.text(column));
    let devices = devices.into_iter().filter(|name| !["", "this"].contains(&name.as_str()));
    schemes.into_iter().chain(devices.map(|name| format!("{name} modelled")))
}

pub(crate) fn cpu_scales(row: Row) -> [Option<f64>; 2] {
    ["client_cpu_scale", "server_cpu_scale"].map(|column| row.number(column))
}
