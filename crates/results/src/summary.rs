//! What is kept of a finished cell beside its samples.

use std::collections::BTreeMap;

use pqshake_model::{
    Compressed, Handshake, Keyword, Marks, Metric, Nagle, Nanos, Outcome, Packet, Side, Sides,
};
use serde::{Deserialize, Serialize};

use crate::Diagnosis;
use crate::error::Result;
use crate::samples::{COUNTS, Field, Medians};
use crate::stats::sort;
use crate::{Estimator, Observed, ResultsError, SampleReader, Statistics, quantile};

/// The content of `cells/N.json`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CellResult {
    pub summary: Summary,
    pub round_trips: Option<u32>,
    /// The segments that each first flight takes when no window holds it back.
    pub flight_segments: Option<Sides<u32>>,
    /// How many real handshakes the compute times come from.
    pub recordings: u64,
    pub warnings: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed: Option<Observed>,
    /// The machine that made it, if that is known.
    #[serde(default)]
    pub host: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diagnosis: Option<Diagnosis>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub compressed: Option<Compressed>,
    /// The side whose flight waits under Nagle's algorithm when nothing is lost.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nagle_stall: Option<Side>,
    /// For each side that is a recorded program, what was seen of Nagle's algorithm.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nagle: Option<Sides<Option<Nagle>>>,
}

impl CellResult {
    /// Made on this machine, of samples that are each a real handshake.
    pub fn new(summary: Summary, warnings: Vec<String>) -> Self {
        let (recordings, host) = (summary.samples, Some(crate::this_host()));
        let (round_trips, flight_segments, observed) = (None, None, None);
        Self {
            summary,
            round_trips,
            flight_segments,
            recordings,
            warnings,
            observed,
            host,
            diagnosis: None,
            compressed: None,
            nagle_stall: None,
            nagle: None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub samples: u64,
    pub failures: u64,
    pub metrics: BTreeMap<Metric, Statistics>,
    pub medians: Sides<Medians>,
    /// The medians of what the machine added to live samples, by their columns' names.
    pub disturbance_ms: BTreeMap<String, f64>,
}

/// The content of `timelines/N.json`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Timelines {
    /// A handshake that lost nothing.
    pub clean: Option<Timeline>,
    /// The handshake at the 95th percentile of the experiment's metric.
    pub p95: Option<Timeline>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Timeline {
    pub marks: Marks,
    pub times_ms: BTreeMap<Metric, f64>,
    pub packets: Vec<Packet>,
    /// Each side's CPU time, where it is known.
    #[serde(default)]
    pub cpu_ns: Sides<Option<Nanos>>,
    /// `None` in results that are older than this field.
    #[serde(default)]
    pub outcome: Option<Outcome>,
}

impl Summary {
    /// Reads two columns at a time, so memory grows by a few words a sample.
    pub fn of(samples: &SampleReader, confidence_level: f64) -> Result<Self> {
        let (completed, other) = (samples.completions()?, samples.another()?);
        let estimator = samples.estimator(confidence_level)?;
        let half = |side: Side, samples: &SampleReader| {
            let own = Metric::ALL.iter().skip(side as usize).step_by(2);
            let metrics = own.map(|metric| {
                Ok((*metric, estimator.statistics(samples.numbers(Field::Time(*metric))?)))
            });
            let metrics: BTreeMap<_, _> = metrics.collect::<Result<_>>()?;
            Ok::<_, ResultsError>((metrics, medians(side, samples, &completed)?))
        };
        let (client, server) =
            rayon::join(|| half(Side::Client, samples), || half(Side::Server, &other));
        let ((mut metrics, client), (rest, server)) = (client?, server?);
        metrics.extend(rest);
        let mut disturbance_ms = BTreeMap::new();
        for &field in Field::DISTURBANCES {
            disturbance_ms.extend(median(samples.numbers(field)?).map(|ms| (field.name(), ms)));
        }
        let failures = completed.iter().filter(|done| !**done).count() as u64;
        let (samples, medians) = (completed.len() as u64, Sides { client, server });
        Ok(Self { samples, failures, metrics, medians, disturbance_ms })
    }

    pub fn statistics(&self, metric: Metric) -> Statistics {
        self.metrics.get(&metric).copied().unwrap_or_default()
    }
}

fn medians(side: Side, samples: &SampleReader, completed: &[bool]) -> Result<Medians> {
    let mut medians = Medians::default();
    for count in COUNTS {
        let mut values = samples.numbers(Field::Count(count, side))?;
        for (value, _) in
            values.iter_mut().zip(completed).filter(|(_, done)| count.is_cut_short && !**done)
        {
            *value = f64::INFINITY;
        }
        *(count.median)(&mut medians) = median(values);
    }
    Ok(medians)
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    sort(&mut values);
    quantile(&values, 0.5)
}

impl SampleReader {
    pub(crate) fn estimator(&self, level: f64) -> Result<Estimator> {
        // A damaged file must not ask for billions of rounds.
        let rounds = self.numbers(Field::Round)?.into_iter().map(|round| (round as u16).into());
        let [client, server] = Side::BOTH.map(|side| self.numbers(Field::cpu(side)));
        Ok(Estimator::new(level, self.sampling, rounds.collect(), [client?, server?]))
    }

    /// The metric's times, ascending, with infinity for a handshake that did not finish.
    pub fn sorted(&self, metric: Metric) -> Result<Vec<f64>> {
        let mut times = self.numbers(Field::Time(metric))?;
        sort(&mut times);
        Ok(times)
    }

    /// The number of the sample that stands at `fraction` of the way through the metric's ranks.
    pub fn sample_at(&self, metric: Metric, fraction: f64) -> Result<Option<u64>> {
        let times = self.numbers(Field::Time(metric))?.into_iter().map(f64::to_bits);
        let indices = self.numbers(Field::Index)?.into_iter().map(|index| index as u64);
        let mut ranked: Vec<(u64, u64)> = times.zip(indices).collect();
        let rank =
            ranked.len().checked_sub(1).map(|last| (last as f64 * fraction).round() as usize);
        Ok(rank.map(|rank| ranked.select_nth_unstable(rank).1.1))
    }
}

impl Timeline {
    pub fn of(handshake: &Handshake) -> Self {
        let time = |metric: &Metric| Some((*metric, handshake.sample.time(*metric)?.as_ms()));
        let times_ms = Metric::ALL.iter().filter_map(time).collect();
        Self {
            marks: handshake.transcript.marks,
            times_ms,
            packets: handshake.packets.into(),
            cpu_ns: handshake.sample.cpu,
            outcome: Some(handshake.sample.outcome),
        }
    }

    /// The segments that each first flight took, in a handshake that lost none.
    pub fn flight_segments(&self) -> Sides<u32> {
        let flights = self.marks.flights();
        Sides::from_fn(|side| {
            let is_in_flight = |(index, packet): &(usize, &Packet)| {
                let data = packet.payload();
                packet.from == side
                    && !data.is_empty()
                    && flights[side].contains(&data.start)
                    && !self.is_retransmission(*index)
            };
            self.packets.iter().enumerate().filter(is_in_flight).count() as u32
        })
    }
}
