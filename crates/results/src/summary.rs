//! What is kept of a finished cell beside its samples.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use itertools::Itertools;
use pqshake_model::{
    Compressed, Handshake, Keyword, Marks, Metric, Nagle, Nanos, Outcome, Packet, Side, Sides,
};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Diagnosis;
use crate::error::Result;
use crate::samples::{COUNTS, Field, Medians};
use crate::stats::{median, select, sort};
use crate::{Estimator, Observed, SampleReader, Statistics};

/// Columns are summarised side by side up to this many values in all, or else two at a time.
const MAX_VALUES_HELD: usize = 16 << 20;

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
    /// Reads only a few columns at a time, so memory grows by a few words a sample.
    pub fn of(samples: &SampleReader, confidence_level: f64) -> Result<Self> {
        let (completed, estimator) =
            rayon::join(|| samples.completions(), || samples.estimator(confidence_level));
        let (completed, estimator) = (completed?, estimator?);
        let times = Metric::ALL.iter().copied().map(Field::Time);
        let counts = COUNTS.iter().flat_map(|it| Side::BOTH.map(|side| Field::Count(it, side)));
        let fields = times.chain(counts).chain(Field::DISTURBANCES.iter().copied());
        let summary = Mutex::new(Self {
            samples: completed.len() as u64,
            failures: completed.iter().filter(|done| !**done).count() as u64,
            metrics: BTreeMap::new(),
            medians: Sides::default(),
            disturbance_ms: BTreeMap::new(),
        });
        let locked = || summary.lock().unwrap_or_else(PoisonError::into_inner);
        let add = |field: Field| {
            let mut values = samples.numbers(field)?;
            match field {
                Field::Time(metric) => {
                    let statistics = estimator.statistics(values);
                    locked().metrics.insert(metric, statistics);
                }
                Field::Count(count, side) => {
                    let failed = values.iter_mut().zip(&completed).filter(|(_, done)| !**done);
                    if count.is_cut_short {
                        failed.for_each(|(value, _)| *value = f64::INFINITY);
                    }
                    let median = median(&mut values);
                    *(count.median)(&mut locked().medians[side]) = median;
                }
                _ => {
                    let median = median(&mut values);
                    locked().disturbance_ms.extend(median.map(|ms| (field.name(), ms)));
                }
            }
            Ok(())
        };
        let at_once = (MAX_VALUES_HELD / completed.len().max(1)).max(2);
        try_in_parallel(&Vec::from_iter(fields), at_once, add)?;
        Ok(summary.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    pub fn statistics(&self, metric: Metric) -> Statistics {
        self.metrics.get(&metric).copied().unwrap_or_default()
    }
}

/// Takes the fields in order, and at most `at_once` of them at a time.
fn try_in_parallel(
    fields: &[Field],
    at_once: usize,
    work: impl Fn(Field) -> Result<()> + Sync,
) -> Result<()> {
    let next = AtomicUsize::new(0);
    let take = || fields.get(next.fetch_add(1, Ordering::Relaxed)).copied();
    let workers = (0..at_once.min(rayon::current_num_threads())).into_par_iter();
    workers.try_for_each(|_| std::iter::from_fn(take).try_for_each(&work))
}

impl SampleReader {
    pub(crate) fn estimator(&self, level: f64) -> Result<Estimator> {
        // A damaged file must not ask for billions of rounds.
        let rounds = self.numbers(Field::Round)?.into_iter().map(|round| (round as u16).into());
        let cpu = |side| self.numbers(Field::cpu(side));
        let (client, server) = rayon::join(|| cpu(Side::Client), || cpu(Side::Server));
        Ok(Estimator::new(level, self.sampling, rounds.collect(), [client?, server?]))
    }

    /// The metric's times, ascending, with infinity for a handshake that did not finish.
    pub fn sorted(&self, metric: Metric) -> Result<Vec<f64>> {
        let mut times = self.numbers(Field::Time(metric))?;
        sort(&mut times);
        Ok(times)
    }

    /// The row that stands at `fraction` of the way through the metric's ranks. Of equal times, the
    /// earlier ranks lower.
    pub fn row_at(&self, metric: Metric, fraction: f64) -> Result<Option<usize>> {
        let times = self.numbers(Field::Time(metric))?;
        let Some(last) = times.len().checked_sub(1) else { return Ok(None) };
        let (rank, mut ranked) = ((last as f64 * fraction).round() as usize, times.clone());
        select(&mut ranked, [rank]);
        let equal_below = ranked[..rank].iter().filter(|time| **time == ranked[rank]).count();
        Ok(times.iter().positions(|time| *time == ranked[rank]).nth(equal_below))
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
