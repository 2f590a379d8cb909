use pqshake_model::{Error, Result};

/// Classic McEliece and MAYO keep megabytes on the stack.
const STACK_BYTES: usize = 64 << 20;

pub fn thread_pool(jobs: Option<usize>) -> Result<rayon::ThreadPool> {
    let builder = rayon::ThreadPoolBuilder::new().num_threads(jobs.unwrap_or_else(cores));
    builder
        .stack_size(STACK_BYTES)
        .build()
        .map_err(|error| Error::at("--jobs", format!("{error}; ask for fewer threads")))
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
