//! Standard output, standard error and signals. Only this crate touches them.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pqshake_model::{Error, Observer, Progress, Result, Tools};
use pqshake_report::{Format, Section, terminal_text};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use crate::Console;
use crate::progress::Bar;

/// Shows an operation's progress and notes on standard error, and its answer on standard output.
#[derive(Default)]
pub struct Terminal {
    tools: Tools,
    is_cancelled: Arc<AtomicBool>,
}

impl Terminal {
    pub(crate) fn new(tools: Tools) -> Self {
        Self { tools, ..Self::default() }
    }
}

impl Console for Terminal {
    fn tools(&self) -> &Tools {
        &self.tools
    }

    /// Ctrl-C or SIGTERM cancels the operation, and a second one ends the process at once.
    fn catch_signals(&self) -> Result<()> {
        for signal in [SIGINT, SIGTERM] {
            flag::register_conditional_shutdown(signal, 130, Arc::clone(&self.is_cancelled))?;
            flag::register(signal, Arc::clone(&self.is_cancelled))?;
        }
        Ok(())
    }

    fn warning(&self, message: &str) {
        log(format_args!("warning: {message}"));
    }

    fn error(&self, message: &str) {
        log(format_args!("error: {message}"));
    }

    fn show(&self, format: Format, sections: Vec<Section>) -> Result<()> {
        print(|out| Ok(Section::write_all(out, format, &sections)?))
    }
}

impl Observer for Terminal {
    fn begin(&self, activity: &'static str, work: u64) -> Box<dyn Progress> {
        Box::new(Bar::new(activity, work, log))
    }

    fn note(&self, message: &str) {
        log(message);
    }

    fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::Relaxed)
    }
}

/// Writes a line to standard error. Unlike `eprintln!`, it does not panic if that is closed.
pub(crate) fn log(line: impl std::fmt::Display) {
    // It may hold a file's name, or text from the wire.
    let _ = writeln!(io::stderr(), "{}", terminal_text(&line.to_string()));
}

/// Gives `content` standard output. A reader that leaves early, as `head` does, is no error.
pub(crate) fn print(content: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match content(&mut out).and_then(|()| Ok(out.flush()?)) {
        Err(Error::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome,
    }
}
