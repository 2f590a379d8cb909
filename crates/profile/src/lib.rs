//! Sosnowski's white-box measurement: one handshake after another over loopback, with each side
//! on a thread of its own.

mod heap;
mod pair;
mod sampler;
mod stack;
mod symbols;
mod task_timer;
mod unwinder;
mod walker;

pub use pair::{Instrument, SideSlice, Slice, run_slice};
pub use sampler::{Samples, check_sampling};
pub use unwinder::Unwinder;
