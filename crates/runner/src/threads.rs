use std::panic::resume_unwind;
use std::thread::Builder;

use pqshake_model::{Error, Result};

/// Classic McEliece and MAYO keep megabytes on the stack.
const STACK_BYTES: usize = 64 << 20;

pub fn thread_pool(jobs: Option<usize>) -> Result<rayon::ThreadPool> {
    let builder = rayon::ThreadPoolBuilder::new().num_threads(jobs.unwrap_or_else(cores));
    builder.stack_size(STACK_BYTES).build().map_err(too_many)
}

/// Runs `work` once on each of `count` threads, with its number. It is for work that mostly waits,
/// where a pool's idle threads would spin.
pub fn on_threads<T: Send>(
    count: usize,
    work: impl Fn(usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    std::thread::scope(|scope| {
        let work = &work;
        let spawn = |number| {
            Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, move || work(number))
        };
        let threads = (0..count).map(spawn).collect::<Result<Vec<_>, _>>();
        let threads = threads.map_err(too_many)?.into_iter();
        threads.map(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic))).collect()
    })
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

fn too_many(error: impl std::fmt::Display) -> Error {
    Error::at("--jobs", format!("{error}; ask for fewer threads"))
}
