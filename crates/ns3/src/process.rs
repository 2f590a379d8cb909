//! One running copy of the program. If it crashes or stalls, its last output is the error.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;

use pqshake_model::EngineError;

/// No single simulation takes nearly this long.
pub(crate) const REPLY_TIMEOUT: Duration = Duration::from_secs(60);

pub(crate) struct Process {
    /// The defaults of the ns-3 that it runs on.
    pub(crate) defaults: BTreeMap<String, String>,
    pub(crate) samples_run: u64,
    child: Child,
    batches: Sender<String>,
    lines: Receiver<String>,
    /// Its output that is not part of the protocol.
    complaints: Vec<String>,
    timeout: Duration,
}

impl Process {
    pub(crate) fn start(program: &Path, timeout: Duration) -> Result<Self, EngineError> {
        let spawned = Self::spawn(program, timeout);
        let mut process = spawned
            .map_err(|error| EngineError(format!("cannot start {}: {error}", program.display())))?;
        loop {
            let line = process.next_line()?;
            match line.splitn(3, ' ').collect::<Vec<_>>()[..] {
                ["ready"] => return Ok(process),
                ["default", name, value] => process.defaults.extend([(name.into(), value.into())]),
                _ => process.note_complaint(line),
            }
        }
    }

    pub(crate) fn send(&mut self, batch: String) -> Result<(), EngineError> {
        self.batches.send(batch).map_err(|_| self.failure(RecvTimeoutError::Disconnected))
    }

    pub(crate) fn next_line(&mut self) -> Result<String, EngineError> {
        self.lines.recv_timeout(self.timeout).map_err(|why| self.failure(why))
    }

    pub(crate) fn note_complaint(&mut self, line: String) {
        const MAX_KEPT: usize = 3;
        if self.complaints.len() < MAX_KEPT && !line.trim().is_empty() {
            self.complaints.push(line);
        }
    }

    fn spawn(program: &Path, timeout: Duration) -> io::Result<Self> {
        let (output, its_end) = io::pipe()?;
        let mut command = Command::new(program);
        command.stdin(Stdio::piped()).stdout(its_end.try_clone()?).stderr(its_end);
        // These would change ns-3's defaults and its randomness unseen.
        for variable in ["NS_ATTRIBUTE_DEFAULT", "NS_GLOBAL_VALUE", "NS_LOG"] {
            command.env_remove(variable);
        }
        // In a group of its own it does not get Ctrl-C, which would look like a crash. It ends
        // when its pipes close.
        let mut child = command.process_group(0).spawn()?;
        let mut input = child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
        // Threads do the waiting, so that a stall in either direction ends in a timeout.
        let ((batches, to_write), (read, lines)) = (channel::<String>(), channel());
        std::thread::spawn(move || {
            to_write.iter().try_for_each(|batch| input.write_all(batch.as_bytes()))
        });
        std::thread::spawn(move || {
            BufReader::new(output)
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| read.send(line))
        });
        Ok(Self {
            defaults: BTreeMap::new(),
            samples_run: 0,
            child,
            batches,
            lines,
            complaints: Vec::new(),
            timeout,
        })
    }

    fn failure(&mut self, why: RecvTimeoutError) -> EngineError {
        let _ = self.child.kill();
        let what = match (why, self.child.wait()) {
            (RecvTimeoutError::Timeout, _) => {
                format!("stalled for {} s and was stopped", self.timeout.as_secs())
            }
            (_, Ok(status)) => format!("ended early ({status})"),
            (_, Err(error)) => format!("ended early ({error})"),
        };
        let words = if self.complaints.is_empty() {
            "it said nothing".into()
        } else {
            self.complaints.join("; ")
        };
        EngineError(format!("ns-3 {what}: {words}"))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_that_says_nothing_is_stopped() {
        // `cat` waits for input, as a stalled simulation would wait for ever.
        let error = Process::start(Path::new("cat"), Duration::from_millis(50)).err().unwrap();
        assert!(error.0.contains("stalled"), "{error}");
    }

    #[test]
    fn a_process_that_ends_gives_its_last_words() {
        let error = Process::start(Path::new("uname"), REPLY_TIMEOUT).err().unwrap();
        assert!(error.0.contains("ended early") && error.0.contains("Linux"), "{error}");
    }
}
