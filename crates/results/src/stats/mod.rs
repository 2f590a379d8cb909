//! Statistics of one metric. A handshake that did not finish is an infinite value:
//! it ranks above all others, and whatever depends on it is `None`.

mod confidence;
mod estimate;
mod estimator;
mod mixture;
mod moments;
mod order;
mod recordings;
mod rounds;
mod sampling;

use confidence::Confidence;
pub use confidence::share_interval;
use estimate::{ESTIMATES, PERCENTILES, extremes, finite};
pub use estimate::{Estimate, Statistics};
pub use estimator::Estimator;
pub use mixture::{Component, Mixture};
use moments::Moments;
use order::percentiles;
pub use order::quantile;
pub(crate) use order::{median, select, sort};
use recordings::Recordings;
pub use sampling::Sampling;

#[cfg(test)]
mod tests;
