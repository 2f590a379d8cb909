//! The columns that differ from sample to sample. Each is declared once, here or as a [`Metric`].

use pqshake_model::ColumnType::{self, Float, Int, Text};
use pqshake_model::{Disturbance, Keyword, Metric, Nanos, Outcome, Sample, Side};
use serde::{Deserialize, Serialize};

use crate::{AXES, Value};

pub(crate) const HOST: &str = "host";

/// Each count gives samples the columns `client_NAME` and `server_NAME`, and the summary their
/// medians. Older results have them empty.
macro_rules! counts {
    ($($name:ident: $type:ident, is_cut_short: $is_cut_short:literal = $of:expr;)+) => {
        /// One side's median of each count.
        #[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
        pub struct Medians {
            $(pub $name: Option<f64>,)+
        }

        pub(crate) const COUNTS: &[Count] = &[$(Count {
            name: stringify!($name),
            column_type: $type,
            is_cut_short: $is_cut_short,
            of: |samples, side| numbers_by_side(samples, side, $of),
            median: |medians| &mut medians.$name,
        },)+];
    };
}

counts! {
    cpu_ms: Float, is_cut_short: true = |sample, side| Some(sample.cpu[side]?.as_ms());
    bytes: Int, is_cut_short: true = |sample, side| Some(sample.traffic?[side].ip_bytes as f64);
    packets: Int, is_cut_short: true = |sample, side| Some(sample.traffic?[side].packets.into());
    flight_bytes: Int, is_cut_short: false = |sample, side| Some(sample.flight_bytes[side]?.into());
    lost: Int, is_cut_short: true = |sample, side| Some(sample.lost?[side].into());
    timeouts: Int, is_cut_short: true = |sample, side| Some(sample.timers?[side].timeouts.into());
    probes: Int, is_cut_short: true = |sample, side| Some(sample.timers?[side].probes.into());
}

#[derive(Debug)]
pub(crate) struct Count {
    name: &'static str,
    pub(crate) column_type: ColumnType,
    /// Whether it stops counting when a handshake fails, which must then rank above all others.
    pub(crate) is_cut_short: bool,
    of: fn(&[Sample], Side) -> Vec<f64>,
    pub(crate) median: fn(&mut Medians) -> &mut Option<f64>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Field {
    Index,
    Round,
    Outcome,
    Time(Metric),
    Count(&'static Count, Side),
    Disturbance(&'static str, fn(Disturbance) -> Nanos),
}

/// The names of a sample's columns, in order.
pub fn sample_columns() -> Vec<String> {
    let axes = AXES.iter().map(|axis| axis.name.to_string());
    axes.chain(Field::all().map(Field::name)).chain([HOST.into()]).collect()
}

/// `None` unless samples have that column. The summary's column of that name has the same type.
pub fn sample_column_type(name: &str) -> Option<ColumnType> {
    let of_axis = AXES.iter().find(|axis| axis.name == name).map(|axis| axis.column_type);
    of_axis.or_else(|| Field::all().find(|field| field.name() == name).map(Field::column_type))
}

impl Field {
    pub(crate) const DISTURBANCES: &[Field] = &[
        Field::Disturbance("relay_delay_ms", |each| each.relay_delay),
        Field::Disturbance("relay_late_ms", |each| each.relay_late),
        Field::Disturbance("cpu_wait_ms", |each| each.cpu_wait),
    ];

    pub(crate) fn cpu(side: Side) -> Self {
        Field::Count(&COUNTS[0], side)
    }

    pub(super) fn all() -> impl Iterator<Item = Field> {
        [Field::Index, Field::Round, Field::Outcome]
            .into_iter()
            .chain(Metric::ALL.iter().copied().map(Field::Time))
            .chain(COUNTS.iter().flat_map(|count| Side::BOTH.map(|side| Field::Count(count, side))))
            .chain(Field::DISTURBANCES.iter().copied())
    }

    pub(crate) fn name(self) -> String {
        match self {
            Field::Index => "sample".into(),
            Field::Round => "round".into(),
            Field::Outcome => "outcome".into(),
            Field::Time(metric) => metric.to_string(),
            Field::Count(count, side) => format!("{side}_{}", count.name),
            Field::Disturbance(name, _) => name.into(),
        }
    }

    pub(super) fn column_type(self) -> ColumnType {
        match self {
            Field::Index | Field::Round => Int,
            Field::Outcome => Text,
            Field::Time(_) | Field::Disturbance(..) => Float,
            Field::Count(count, _) => count.column_type,
        }
    }

    /// One for each sample: NaN for null, and for an outcome its place in [`Outcome::ALL`]. Counts are
    /// far below where a float stops being exact.
    pub(super) fn numbers(self, samples: &[Sample]) -> Vec<f64> {
        match self {
            Field::Index => numbers(samples, |sample| Some(sample.index as f64)),
            Field::Round => numbers(samples, |sample| Some(sample.round.into())),
            Field::Outcome => numbers(samples, |sample| Some((sample.outcome as u8).into())),
            Field::Time(metric) => numbers(samples, |sample| sample.time(metric).map(Nanos::as_ms)),
            Field::Count(count, side) => (count.of)(samples, side),
            Field::Disturbance(_, of) => {
                numbers(samples, |sample| sample.disturbance.map(of).map(Nanos::as_ms))
            }
        }
    }

    /// What one of its [`Self::numbers`] stands for.
    pub(super) fn value(self, number: f64) -> Value {
        match self.column_type() {
            _ if number.is_nan() => Value::Null,
            Text => Outcome::ALL[number as usize].name().into(),
            Int => Value::Int(number as i64),
            _ => Value::Float(number),
        }
    }
}

fn numbers(samples: &[Sample], of: impl Fn(&Sample) -> Option<f64>) -> Vec<f64> {
    samples.iter().map(|sample| of(sample).unwrap_or(f64::NAN)).collect()
}

fn numbers_by_side(
    samples: &[Sample],
    side: Side,
    of: impl Fn(&Sample, Side) -> Option<f64>,
) -> Vec<f64> {
    numbers(samples, |sample| of(sample, side))
}
