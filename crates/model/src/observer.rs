//! How an operation reports to its caller, who decides what is shown and when to stop.

pub trait Observer: Sync {
    /// Begins a stage of `work` steps, which ends when the result is dropped.
    fn begin(&self, activity: &'static str, work: u64) -> Box<dyn Progress>;

    /// Something that the user should know before the operation returns.
    fn note(&self, message: &str);

    /// Whether to stop at the next point where no finished work is lost.
    fn is_cancelled(&self) -> bool;
}

pub trait Progress: Send + Sync {
    fn advance(&self, steps: u64);

    /// The time so far says nothing about the pace from now on.
    fn restart_clock(&self) {}
}

/// Shows nothing, and never cancels.
pub struct Silent;

impl Observer for Silent {
    fn begin(&self, _activity: &'static str, _work: u64) -> Box<dyn Progress> {
        Box::new(Silent)
    }

    fn note(&self, _message: &str) {}

    fn is_cancelled(&self) -> bool {
        false
    }
}

impl Progress for Silent {
    fn advance(&self, _steps: u64) {}
}
