//! How samples came about, and which intervals that allows.
//!
//! The rules here look at the plan and not at the samples. A run that happens to lose nothing looks
//! like one that never could, and would give a narrow interval around the wrong value.

use pqshake_model::Loss;

use super::{Estimate, Statistics};

/// How often each packet of the handshake must be expected to be lost, over all samples.
const MIN_LOSSES: f64 = 10.0;
/// Each further loss of a packet doubles the wait. Past these chances of that, waits that are too
/// rare to be seen make up much of the mean, and of the deviation.
const MAX_REPEATED_LOSS: [f64; 2] = [0.155, 0.055];

#[derive(Debug, Clone, Copy)]
pub struct Sampling {
    /// How many recordings the samples play in turn; `None` if each is a handshake of its own.
    pub recordings: Option<usize>,
    pub loss: Loss,
    /// How much of the compute times' error counts: less than all in a comparison with samples
    /// that share it.
    pub cpu_share: f64,
}

impl Default for Sampling {
    fn default() -> Self {
        Self { recordings: None, loss: Loss::NONE, cpu_share: 1.0 }
    }
}

impl Sampling {
    /// Fewer compute times than this show too little of their tail to bound a deviation.
    pub(super) const MIN_FOR_DEVIATION: usize = 100;

    /// Whether loss is possible, yet too rare in so many samples to bound the mean or the deviation.
    pub fn has_few_losses(&self, samples: u64) -> bool {
        let chance = self.loss.mean().fraction();
        chance > 0.0 && (samples as f64) < (MIN_LOSSES / chance).round()
    }

    /// Takes the intervals that these samples cannot support from the mean and the deviation.
    pub(super) fn withhold(&self, statistics: &mut Statistics, samples: usize) {
        let has_few_losses = self.has_few_losses(samples as u64);
        let [mean, stddev] = self.has_heavy_tail().map(|is_heavy| is_heavy || has_few_losses);
        for (estimate, is_withheld) in [
            (&mut statistics.mean, mean),
            (&mut statistics.stddev, stddev || samples < Self::MIN_FOR_DEVIATION),
        ] {
            if is_withheld {
                *estimate = Estimate { value: estimate.value, ..Estimate::default() };
            }
        }
    }

    /// Names the statistics that lack a bound, and the remedy.
    pub(crate) fn warning(&self, statistics: &Statistics, samples: u64) -> Option<String> {
        let unbounded = statistics.estimates().into_iter();
        let unbounded = unbounded.filter(|(_, each)| each.value.is_some() && !each.is_bounded());
        let heavy = ["mean", "stddev"].into_iter().zip(self.has_heavy_tail());
        let heavy: Vec<&str> = heavy.filter(|(_, is)| *is).map(|(name, _)| name).collect();
        let (unfixable, others): (Vec<&str>, Vec<&str>) =
            unbounded.map(|(name, _)| name).partition(|name| heavy.contains(name));
        let remedy = match self.recordings {
            _ if statistics.max.is_none() => "a longer --timeout, or more samples",
            Some(_) if samples >= 10_000 && !self.has_few_losses(samples) => "more --recordings",
            Some(_) => "more --samples and --recordings",
            None => "more samples",
        };
        let sentences = [
            (others, format!("that takes {remedy}")),
            (unfixable, "at this loss rare long waits decide it, so quote percentiles".into()),
        ];
        let sentences = sentences.iter().filter(|(names, _)| !names.is_empty());
        let sentences: Vec<String> = sentences
            .map(|(names, why)| format!("no full interval for {}; {why}", names.join(", ")))
            .collect();
        (!sentences.is_empty()).then(|| sentences.join(" | "))
    }

    /// Whether the tail is too heavy to bound the mean, and to bound the deviation.
    fn has_heavy_tail(&self) -> [bool; 2] {
        let repeated = match self.loss {
            Loss::Bursty { to_good, loss_in_bad, .. } if self.loss.share_in_bad_state() > 0.0 => {
                (1.0 - to_good.fraction()) * loss_in_bad.fraction()
            }
            _ => 0.0,
        };
        MAX_REPEATED_LOSS.map(|limit| repeated.max(self.loss.mean().fraction()) > limit)
    }
}
