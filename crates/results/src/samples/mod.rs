//! Every sample of a cell, in one Parquet file that also names the cell's axes.

mod guard;
mod reader;
mod writer;

use pqshake_model::{ColumnType, Keyword, Metric, Sample, Side};
pub use reader::SampleReader;
pub use writer::SampleWriter;
pub(crate) use writer::write_rows;

use crate::AXES;

pub(crate) const HOST: &str = "host";

/// A column that differs from sample to sample.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Field {
    Index,
    Round,
    Outcome,
    Time(Metric),
    Cpu(Side),
    Bytes(Side),
    Packets(Side),
    FlightBytes(Side),
    RelayDelay,
    RelayLate,
    CpuWait,
}

/// The names of a sample's columns, in order.
pub fn sample_columns() -> Vec<String> {
    let axes = AXES.iter().map(|axis| axis.name.to_string());
    axes.chain(Field::all().map(Field::name)).chain([HOST.into()]).collect()
}

impl Field {
    pub(crate) const DISTURBANCES: [Field; 3] =
        [Field::RelayDelay, Field::RelayLate, Field::CpuWait];

    fn all() -> impl Iterator<Item = Field> {
        let per_side: [fn(Side) -> Field; 4] =
            [Field::Cpu, Field::Bytes, Field::Packets, Field::FlightBytes];
        [Field::Index, Field::Round, Field::Outcome]
            .into_iter()
            .chain(Metric::ALL.iter().copied().map(Field::Time))
            .chain(per_side.into_iter().flat_map(|field| Side::BOTH.map(field)))
            .chain(Field::DISTURBANCES)
    }

    pub(crate) fn name(self) -> String {
        match self {
            Field::Index => "sample".into(),
            Field::Round => "round".into(),
            Field::Outcome => "outcome".into(),
            Field::Time(metric) => metric.to_string(),
            Field::Cpu(side) => format!("{side}_cpu_ms"),
            Field::Bytes(side) => format!("{side}_bytes"),
            Field::Packets(side) => format!("{side}_packets"),
            Field::FlightBytes(side) => format!("{side}_flight_bytes"),
            Field::RelayDelay => "relay_delay_ms".into(),
            Field::RelayLate => "relay_late_ms".into(),
            Field::CpuWait => "cpu_wait_ms".into(),
        }
    }

    fn column_type(self) -> ColumnType {
        match self {
            Field::Outcome => ColumnType::Text,
            Field::Time(_)
            | Field::Cpu(_)
            | Field::RelayDelay
            | Field::RelayLate
            | Field::CpuWait => ColumnType::Float,
            _ => ColumnType::Int,
        }
    }

    /// For any field but the outcome. Counts are far below where a float stops being exact.
    fn number(self, sample: &Sample) -> Option<f64> {
        match self {
            Field::Index => Some(sample.index as f64),
            Field::Round => Some(sample.round.into()),
            Field::Outcome => None,
            Field::Time(metric) => sample.time(metric).map(|time| time.as_ms()),
            Field::Cpu(side) => sample.cpu[side].map(|time| time.as_ms()),
            Field::Bytes(side) => sample.traffic.map(|traffic| traffic[side].ip_bytes as f64),
            Field::Packets(side) => sample.traffic.map(|traffic| traffic[side].packets.into()),
            Field::FlightBytes(side) => sample.flight_bytes[side].map(f64::from),
            Field::RelayDelay => sample.disturbance.map(|each| each.relay_delay.as_ms()),
            Field::RelayLate => sample.disturbance.map(|each| each.relay_late.as_ms()),
            Field::CpuWait => sample.disturbance.map(|each| each.cpu_wait.as_ms()),
        }
    }
}
