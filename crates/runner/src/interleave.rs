//! Measures several candidates in turn, on one thread, while nothing else runs.

use pqshake_model::{Nanos, Observer, Progress, ROUNDS, turns};

/// Something that is measured a little in every round.
pub(crate) trait Candidate {
    /// About how many nanoseconds all its turns will take.
    fn work(&self) -> u64;

    fn take_turn(&mut self, turn: Turn) -> Result<(), String>;
}

#[derive(Clone, Copy)]
pub(crate) struct Turn<'a> {
    pub(crate) round: u32,
    pub(crate) progress: &'a dyn Progress,
    observer: &'a dyn Observer,
}

impl Turn<'_> {
    /// Counts up to `count`, unless the run is cancelled first.
    pub(crate) fn repeat(self, count: u64) -> impl Iterator<Item = u64> {
        (0..count).take_while(move |_| !self.observer.is_cancelled())
    }
}

/// Warms up a candidate for each item, and then gives each its turns. One that fails gets no more,
/// and is replaced by the reason. `None` if cancelled.
pub(crate) fn interleave<T, C: Candidate>(
    activity: &'static str,
    items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
    warm_up: impl Fn(T) -> Result<C, String>,
    observer: &dyn Observer,
) -> Option<Vec<Result<C, String>>> {
    let (items, mut candidates) = (items.into_iter(), Vec::new());
    let progress = observer.begin("Warming up", items.len() as u64);
    for item in items.take_while(|_| !observer.is_cancelled()) {
        candidates.push(warm_up(item));
        progress.advance(1);
    }
    drop(progress);

    let progress = observer.begin(activity, candidates.iter().flatten().map(C::work).sum());
    for (round, index) in
        turns(candidates.len(), ROUNDS.into()).take_while(|_| !observer.is_cancelled())
    {
        if let Ok(candidate) = &mut candidates[index]
            && let Err(reason) = candidate.take_turn(Turn { round, progress: &*progress, observer })
        {
            candidates[index] = Err(reason);
        }
    }
    (!observer.is_cancelled()).then_some(candidates)
}

/// The quickest of a few first runs. They fill OpenSSL's caches and the processor's, and are thrown away.
pub(crate) fn warm_cost(
    max_runs: usize,
    long_enough: Nanos,
    mut time_once: impl FnMut() -> Result<Nanos, String>,
) -> Result<Nanos, String> {
    let (mut quickest, mut total) = (Nanos::NEVER, Nanos::ZERO);
    for _ in 0..max_runs {
        let time = time_once()?;
        (quickest, total) = (quickest.min(time), total + time);
        if total >= long_enough {
            break;
        }
    }
    Ok(quickest.max(Nanos(1)))
}
