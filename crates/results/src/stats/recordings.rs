//! The uncertainty that comes from having only so many recordings, however many samples play them.
//!
//! Each recording is moved to the slowest time that its rank among the others allows, and then to
//! the quickest. How far a percentile of the samples moves with them is its margin. Under loss, the
//! samples then stay on their step of the distribution.

use super::confidence::{Critical, ranks_around};
use super::{ESTIMATES, Moments, PERCENTILES, Statistics, extremes, percentiles};

/// Sample `i` plays recording `i % count`.
#[derive(Debug)]
pub(super) struct Recordings {
    /// For each rank among the recordings, the ranks that bound it.
    ranks: Vec<(Option<usize>, Option<usize>)>,
    critical: Option<Critical>,
    /// The most by which compute time can set two recordings apart.
    cpu_range: f64,
}

/// How much quicker and slower each recording's samples might truly be.
#[derive(Debug)]
pub(super) struct Shifts {
    /// Each recording's quickest sample, in which the network had the least part.
    floors: Vec<f64>,
    by_recording: Vec<[f64; 2]>,
    range: f64,
}

impl Recordings {
    /// `cpu` has each side's compute times, or infinity where another program's are not known.
    pub(super) fn new(count: usize, level: f64, cpu: [&[f64]; 2]) -> Self {
        let ranks = |rank: usize| ranks_around((rank as f64 + 0.5) / count as f64, count, level);
        let range = |times: &[f64]| match extremes(times) {
            _ if times.iter().all(|time| time.is_infinite()) => f64::INFINITY,
            [min, max] => max - min,
        };
        Self {
            ranks: (0..count).map(ranks).collect(),
            critical: Critical::new(level, count),
            cpu_range: cpu.into_iter().map(range).sum(),
        }
    }

    /// A recording that no other bounds is moved past the extreme one by the range of them all.
    pub(super) fn shifts(&self, values: &[f64]) -> Shifts {
        let mut floors = vec![f64::INFINITY; self.ranks.len()];
        for turn in values.chunks(floors.len()) {
            floors
                .iter_mut()
                .zip(turn)
                .for_each(|(floor, value)| *floor = if value < floor { *value } else { *floor });
        }
        let ceiling = extremes(&floors)[0] + self.cpu_range;
        floors.iter_mut().for_each(|floor| *floor = floor.min(ceiling));
        let mut order: Vec<usize> = (0..floors.len()).collect();
        order.sort_by(|a, b| floors[*a].total_cmp(&floors[*b]));
        let [min, max] = extremes(&floors);
        let range = max - min;
        let mut by_recording = vec![[0.0; 2]; floors.len()];
        for (recording, (low, high)) in order.iter().zip(&self.ranks) {
            let low = low.map_or(min - range, |rank| floors[order[rank]]);
            let high = high.map_or(max + range, |rank| floors[order[rank]]);
            by_recording[*recording] = [low, high].map(|bound| bound - floors[*recording]);
        }
        Shifts { floors, by_recording, range }
    }

    /// The margins below and above each estimate, whose intervals so far are those of sampling.
    /// One is infinite where the recordings are too few, unless the network's chance outweighs it.
    pub(super) fn margins(
        &self,
        values: &[f64],
        sampled: &Statistics,
        scratch: &mut Vec<f64>,
    ) -> [[f64; 2]; ESTIMATES] {
        let (shifts, mut margins) = (self.shifts(values), [[0.0; 2]; ESTIMATES]);
        if shifts.range == 0.0 {
            return margins;
        }
        let estimates = sampled.estimates().map(|(_, estimate)| estimate);
        for direction in 0..2 {
            scratch.clear();
            for turn in values.chunks(shifts.by_recording.len()) {
                let pairs = turn.iter().zip(&shifts.by_recording);
                scratch.extend(pairs.map(|(ms, by)| ms + by[direction]));
            }
            for (index, moved) in percentiles(scratch, &[]).into_iter().enumerate() {
                let Some((moved, value)) = moved.zip(estimates[index].value) else { continue };
                let margin = (moved - value).abs();
                // Only a shift past the extreme recording is this large. It is ample for a
                // median, but says nothing of a tail.
                let is_extrapolated = margin > 0.99 * shifts.range && PERCENTILES[index] != 0.5;
                let matters = margin > estimates[index].margins()[direction];
                margins[index][direction] =
                    if is_extrapolated && matters { f64::INFINITY } else { margin };
            }
        }
        // A few recordings seldom show the long tail of a signing time, so the mean allows for
        // the same unseen ones as the median.
        let floors = Moments::of(&shifts.floors);
        margins[PERCENTILES.len()] = floors.mean_reaching(shifts.range, self.critical).margins();
        let (_, variance) = Moments::intervals(&shifts.floors, self.critical);
        margins[PERCENTILES.len() + 1] = self.deviation_margins(variance.margins(), sampled);
        margins
    }

    fn deviation_margins(&self, [below, above]: [f64; 2], sampled: &Statistics) -> [f64; 2] {
        let Some(stddev) = sampled.stddev.value else { return [0.0; 2] };
        let moved = |by: f64| ((stddev * stddev + by).max(0.0).sqrt() - stddev).abs();
        let is_extrapolated = self.ranks.len() < super::Sampling::MIN_FOR_DEVIATION;
        // A tenfold error in the guess must not matter.
        match is_extrapolated && moved(10.0 * above) > sampled.stddev.margins()[1] {
            true => [f64::INFINITY; 2],
            false => [moved(-below), moved(above)],
        }
    }
}

impl Shifts {
    /// For each sample in turn, what to add to make it quicker, and slower.
    pub(super) fn cycle(&self) -> impl Iterator<Item = [f64; 2]> {
        self.by_recording.iter().copied().cycle()
    }
}
