//! Keeps what a command says, until Python asks for it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use pqshake_cli::{Bar, Console, Terminal};
use pqshake_model::{Observer, Progress, Result, Tools};
use pqshake_report::{Format, Section};
use pqshake_results::{Results, Table};

pub(crate) struct Recorder {
    tools: Tools,
    /// Shows progress and notes as the command line does, instead of keeping them.
    terminal: Option<Terminal>,
    is_cancelled: AtomicBool,
    record: Mutex<Record>,
}

#[derive(Default)]
pub(crate) struct Record {
    pub(crate) stages: Vec<Weak<Bar>>,
    pub(crate) notes: Vec<String>,
    pub(crate) warnings: Vec<String>,
    pub(crate) errors: Vec<String>,
    pub(crate) table: Option<Table>,
    pub(crate) results: Option<Results>,
}

impl Recorder {
    pub(crate) fn new(tools: Tools, uses_terminal: bool) -> Self {
        let (is_cancelled, record) = Default::default();
        Self { tools, terminal: uses_terminal.then(Terminal::default), is_cancelled, record }
    }

    pub(crate) fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
    }

    pub(crate) fn record(&self) -> MutexGuard<'_, Record> {
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Observer for Recorder {
    fn begin(&self, activity: &'static str, work: u64) -> Box<dyn Progress> {
        if let Some(terminal) = &self.terminal {
            return terminal.begin(activity, work);
        }
        let (bar, stages) = (Arc::new(Bar::hidden(activity, work)), &mut self.record().stages);
        stages.retain(|stage| stage.strong_count() > 0);
        stages.push(Arc::downgrade(&bar));
        Box::new(Shared(bar))
    }

    fn note(&self, message: &str) {
        match &self.terminal {
            Some(terminal) => terminal.note(message),
            None => self.record().notes.push(message.into()),
        }
    }

    fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::Relaxed)
    }
}

impl Console for Recorder {
    fn tools(&self) -> &Tools {
        &self.tools
    }

    /// Signals are Python's, which cancels the command.
    fn catch_signals(&self) -> Result<()> {
        Ok(())
    }

    fn warning(&self, message: &str) {
        self.record().warnings.push(message.into());
    }

    fn error(&self, message: &str) {
        self.record().errors.push(message.into());
    }

    fn show(&self, _format: Format, sections: Vec<Section>) -> Result<()> {
        self.record().table = sections.into_iter().next().map(|section| section.table);
        Ok(())
    }

    fn is_program(&self) -> bool {
        true
    }

    fn saved(&self, results: &Results) {
        self.record().results = Some(results.clone());
    }
}

struct Shared(Arc<Bar>);

impl Progress for Shared {
    fn advance(&self, steps: u64) {
        self.0.advance(steps);
    }

    fn restart_clock(&self) {
        self.0.restart_clock();
    }
}
