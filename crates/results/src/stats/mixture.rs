//! One distribution of times, from several sets of samples that each stand for a share of handshakes.

use super::confidence::ranks_around;
use super::{Estimate, Recordings, Statistics, finite};

#[derive(Debug, Clone, Default)]
pub struct Mixture {
    level: f64,
    times: Distribution,
    /// The same, with compute times as short and as long as the recordings allow.
    shifted: [Distribution; 2],
    /// The margins of the median compute time, which hold the machine's drift between rounds.
    drift: [f64; 2],
    /// The sum of the samples' squared weights. Its inverse is Kish's effective sample size.
    squares: f64,
    has_loss: bool,
}

/// Each time with its share of handshakes; once accumulated, with the share that is no slower.
#[derive(Debug, Clone, Default)]
struct Distribution(Vec<(f64, f64)>);

/// Samples that play some recordings in turn.
pub struct Component {
    pub weight: f64,
    /// Whether its network loses packets, which leaves each sample to chance.
    pub has_loss: bool,
    /// Infinite for a handshake that did not finish.
    pub times_ms: Vec<f64>,
    /// Each recording's round, and each side's compute times.
    pub rounds: Vec<u32>,
    pub cpu_ms: [Vec<f64>; 2],
}

impl Mixture {
    /// The weights add up to 1.
    pub fn of(components: &[Component], level: f64) -> Self {
        let mut mixture = Self { level, ..Self::default() };
        components.iter().for_each(|component| mixture.add(component));
        mixture.times.accumulate();
        mixture.shifted.iter_mut().for_each(Distribution::accumulate);
        mixture
    }

    /// Its interval covers the network's chance and the recordings'. A tail of few recordings has
    /// a bound all the same, from the range of their compute times.
    pub fn percentile(&self, percent: f64) -> Estimate {
        let (fraction, count) = (percent / 100.0, self.squares.recip().round());
        let at_rank = |rank: usize| self.times.at((rank as f64 + 0.5) / count);
        let (low, high) = ranks_around(fraction, count as usize, self.level);
        let value = self.times.at(fraction);
        let margins = [0, 1].map(|direction| {
            let moved = self.shifted[direction].at(fraction).zip(value);
            moved.map_or(0.0, |(moved, value)| (moved - value).abs()).max(self.drift[direction])
        });
        // The shares are exact, so without loss no chance can carry a percentile into another component.
        let [low, high] =
            [low, high].map(|rank| if self.has_loss { rank.and_then(at_rank) } else { value });
        Estimate { value, low, high }.widened(margins)
    }

    fn add(
        &mut self,
        Component { weight, has_loss, times_ms, rounds, cpu_ms: [client, server] }: &Component,
    ) {
        let each = weight / times_ms.len() as f64;
        self.squares += weight * each;
        self.has_loss |= has_loss;
        self.times.0.extend(times_ms.iter().map(|ms| (*ms, each)));

        let shifts = Recordings::new(rounds.len(), self.level, [client, server]).shifts(times_ms);
        for (direction, shifted) in self.shifted.iter_mut().enumerate() {
            let moved = times_ms.iter().zip(shifts.cycle());
            shifted.0.extend(moved.map(|(ms, by)| (ms + by[direction], each)));
        }
        let totals = client.iter().zip(server).map(|(client, server)| client + server);
        let totals = Vec::from_iter(rounds.iter().copied().zip(totals));
        let margins = Statistics::of_rounds(&totals, self.level).p50.margins();
        for (drift, margin) in self.drift.iter_mut().zip(margins) {
            *drift += weight * finite(margin).unwrap_or(0.0);
        }
    }
}

impl Distribution {
    fn accumulate(&mut self) {
        self.0.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut so_far = 0.0;
        for (_, share) in &mut self.0 {
            so_far += *share;
            *share = so_far;
        }
    }

    fn at(&self, share: f64) -> Option<f64> {
        // Rounding must not decide on which side of two components a share falls.
        let (ms, _) = self.0.get(self.0.partition_point(|(_, so_far)| *so_far < share - 1e-9))?;
        finite(*ms)
    }
}
