//! Extrapolates from the items that there was time to try.

use std::time::{Duration, Instant};

use pqshake_model::{Error, Result};

/// Each kind of work is tried for about this long.
const TRIAL: Duration = Duration::from_secs(4);

/// One kind of work.
#[derive(Debug)]
pub struct Forecast {
    pub work: String,
    pub count: usize,
    /// How many of them were tried.
    pub tried: usize,
    pub samples: Option<u64>,
    pub seconds: f64,
    pub bytes: f64,
    /// Why those that failed their trial cannot run.
    pub errors: Vec<String>,
}

/// One item's cost, or why it cannot run; `None` if it could not be tried.
pub(super) type Trial = Option<Result<Cost, String>>;

pub(super) struct Cost {
    pub(super) seconds: f64,
    pub(super) bytes: f64,
}

/// Tries items from all over the list, for as long as time allows.
pub(super) fn extrapolate<T>(
    work: &str,
    items: &[T],
    mut try_one: impl FnMut(&T) -> Result<Trial>,
) -> Result<Forecast> {
    let mut order: Vec<usize> = (0..items.len()).collect();
    order.sort_by_key(|index| (*index as u32).wrapping_mul(0x9e37_79b9));
    let (mut costs, mut errors, mut began) = (Vec::new(), Vec::new(), None);
    for index in order {
        match try_one(&items[index])? {
            Some(Ok(cost)) => costs.push(cost),
            Some(Err(error)) if errors.contains(&error) => {}
            Some(Err(error)) => errors.push(error),
            None => continue,
        }
        if began.get_or_insert_with(Instant::now).elapsed() > TRIAL {
            break;
        }
    }
    let scale = items.len() as f64 / costs.len().max(1) as f64;
    let total = |part: fn(&Cost) -> f64| scale * costs.iter().map(part).fold(0.0, |sum, x| sum + x);
    let (seconds, bytes) = (total(|cost| cost.seconds), total(|cost| cost.bytes));
    let (count, tried) = (items.len(), costs.len());
    Ok(Forecast { work: work.into(), count, tried, samples: None, seconds, bytes, errors })
}

pub(super) fn interrupted() -> Error {
    Error::Interrupted("nothing was run".into())
}
