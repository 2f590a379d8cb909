//! Progress and time remaining, on standard error.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};

use crate::cli::tell;

/// How often a log file gets a line, in place of a terminal's bar.
const LOG_INTERVAL: Duration = Duration::from_secs(10);

pub(crate) struct Progress {
    bar: ProgressBar,
    last_logged: Mutex<Instant>,
}

impl Progress {
    pub(crate) fn new(activity: &'static str, work: u64) -> Self {
        let style = ProgressStyle::with_template("{prefix} [{bar:40}] {percent}%, {eta} left")
            .map_or_else(|_| ProgressStyle::default_bar(), |style| style.progress_chars("=> "));
        let bar = ProgressBar::new(work).with_style(style).with_prefix(activity);
        Self { bar, last_logged: Mutex::new(Instant::now()) }
    }

    pub(super) fn hidden() -> Self {
        Self { bar: ProgressBar::hidden(), last_logged: Mutex::new(Instant::now()) }
    }

    pub(crate) fn advance(&self, work: u64) {
        self.bar.inc(work);
        if self.bar.is_hidden()
            && self.bar.length().is_some()
            && let Ok(mut last) = self.last_logged.try_lock()
            && last.elapsed() >= LOG_INTERVAL
        {
            *last = Instant::now();
            let percent = 100 * self.bar.position() / self.bar.length().unwrap_or(1).max(1);
            let left = HumanDuration(self.bar.eta());
            tell(format_args!("{}: {percent}%, about {left} left", self.bar.prefix()));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
