//! Progress and time remaining, on standard error.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressDrawTarget, ProgressStyle};
use pqshake_model::Progress;

/// How often a log file gets a line, since it cannot show a bar.
const LOG_INTERVAL: Duration = Duration::from_secs(10);

pub struct Bar {
    bar: ProgressBar,
    pace: Mutex<Pace>,
    log: fn(String),
}

struct Pace {
    began: Instant,
    last_logged: Instant,
    /// How much was done by when, at ever longer intervals.
    history: Vec<(Duration, u64)>,
}

impl Bar {
    pub(crate) fn new(activity: &'static str, work: u64, log: fn(String)) -> Self {
        let style = ProgressStyle::with_template("{prefix} [{bar:40}] {percent}%{msg}")
            .map_or_else(|_| ProgressStyle::default_bar(), |style| style.progress_chars("=> "));
        let bar = ProgressBar::new(work).with_style(style).with_prefix(activity);
        Self { bar, pace: Mutex::new(Pace::new()), log }
    }

    /// One that shows nothing, for a caller who asks for its [`Bar::status`].
    pub fn hidden(activity: &'static str, work: u64) -> Self {
        let hidden = Self::new(activity, work, drop);
        hidden.bar.set_draw_target(ProgressDrawTarget::hidden());
        hidden
    }

    /// The share that is done, and a line that says so.
    pub fn status(&self) -> (f64, String) {
        let (done, all) = self.counts();
        (
            done as f64 / all.max(1) as f64,
            self.line(&self.pace.lock().unwrap_or_else(PoisonError::into_inner)),
        )
    }

    fn counts(&self) -> (u64, u64) {
        let all = self.bar.length().unwrap_or_default();
        (self.bar.position().min(all), all)
    }

    fn line(&self, pace: &Pace) -> String {
        let (done, all) = self.counts();
        let percent = 100 * u128::from(done) / u128::from(all.max(1));
        format!("{}: {percent}%{}", self.bar.prefix(), self.time_left(pace))
    }

    fn time_left(&self, pace: &Pace) -> String {
        let (done, all) = self.counts();
        let left = pace.time_left(pace.began.elapsed(), done, all);
        left.map_or(String::new(), |left| format!(", about {} left", HumanDuration(left)))
    }
}

impl Progress for Bar {
    fn restart_clock(&self) {
        *self.pace.lock().unwrap_or_else(PoisonError::into_inner) = Pace::new();
    }

    fn advance(&self, steps: u64) {
        let Self { bar, pace, log } = self;
        bar.inc(steps);
        let Ok(mut pace) = pace.try_lock() else { return };
        let now = pace.began.elapsed();
        let is_new = pace.note(now, self.counts().0);
        if !bar.is_hidden() {
            if is_new {
                bar.set_message(self.time_left(&pace));
            }
        } else if pace.last_logged.elapsed() >= LOG_INTERVAL {
            pace.last_logged = Instant::now();
            log(self.line(&pace));
        }
    }
}

impl Pace {
    fn new() -> Self {
        let now = Instant::now();
        Self { began: now, last_logged: now, history: vec![(Duration::ZERO, 0)] }
    }

    /// Says whether enough time has passed to add to the history.
    fn note(&mut self, now: Duration, done: u64) -> bool {
        const MIN_INTERVAL: Duration = Duration::from_millis(100);
        let is_due =
            self.history.last().is_none_or(|(then, _)| now >= then.mul_f64(1.01) + MIN_INTERVAL);
        if is_due {
            self.history.push((now, done));
        }
        is_due
    }

    /// At the slower of the overall and the recent pace, since the slow parts of a run are what
    /// is left at its end. `None` if nothing has moved, or nothing is left.
    fn time_left(&self, now: Duration, done: u64, all: u64) -> Option<Duration> {
        const RECENT_SHARE: f64 = 0.2;
        let since = now.mul_f64(1.0 - RECENT_SHARE);
        let recent = self.history.iter().rfind(|(then, had)| *then <= since && *had < done)?;
        let seconds = [&self.history[0], recent].map(|(then, had)| {
            (now - *then).as_secs_f64() * (all - done) as f64 / (done - had) as f64
        });
        let seconds = seconds[0].max(seconds[1]).ceil().min(1e12);
        (done < all).then(|| Duration::from_secs_f64(seconds))
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds left of 1,000 steps, after these were done by the end of each second.
    fn seconds_left(done: impl IntoIterator<Item = u64>) -> Option<u64> {
        let (mut pace, mut left) = (Pace::new(), None);
        for (now, done) in (1..).map(Duration::from_secs).zip(done) {
            pace.note(now, done);
            left = pace.time_left(now, done, 1000);
        }
        left.map(|left| left.as_secs())
    }

    #[test]
    fn a_steady_run_has_as_long_left_as_its_first_half_took() {
        assert_eq!(seconds_left((1..=50).map(|second| second * 10)), Some(50));
    }

    #[test]
    fn a_quick_first_half_does_not_hide_a_slow_second() {
        assert_eq!(seconds_left(500..510), Some(491));
    }

    #[test]
    fn no_time_is_given_without_a_pace_and_none_is_ever_zero() {
        assert_eq!(seconds_left([0, 0, 0]), None);
        assert_eq!(seconds_left([999]), Some(1));
        assert_eq!(seconds_left([500, 1000]), None);
    }
}
