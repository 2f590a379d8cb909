//! A process's standard output or error, of which only the end is kept.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::os::fd::{AsRawFd, OwnedFd};
use std::time::{Duration, Instant};

const KEPT_BYTES: usize = 2000;
/// Writing more would cost the program enough time to distort its handshakes.
const MAX_BYTES_PER_SECOND: usize = 8 << 20;

pub(super) struct Output {
    /// `None` once it is closed.
    pub(super) pipe: Option<File>,
    tail: Vec<u8>,
    /// When the current second began, and how much has come in it.
    second: (Instant, usize),
}

impl Output {
    pub(super) fn new(pipe: Option<OwnedFd>) -> Self {
        for pipe in pipe.iter() {
            // SAFETY: the descriptor is open, and the call takes only a number.
            unsafe { libc::fcntl(pipe.as_raw_fd(), libc::F_SETFL, libc::O_NONBLOCK) };
        }
        Self { pipe: pipe.map(File::from), tail: Vec::new(), second: (Instant::now(), 0) }
    }

    /// Takes what the pipe holds.
    pub(super) fn read(&mut self) {
        let mut buffer = [0; 1 << 16];
        match self.pipe.as_mut().map(|pipe| pipe.read(&mut buffer)) {
            Some(Ok(count @ 1..)) => {
                self.tail.extend(&buffer[..count]);
                self.tail.drain(..self.tail.len().saturating_sub(KEPT_BYTES));
                if self.second.0.elapsed() > Duration::from_secs(1) {
                    self.second = (Instant::now(), 0);
                }
                self.second.1 += count;
            }
            Some(Err(error)) if error.kind() == ErrorKind::WouldBlock => {}
            _ => self.pipe = None,
        }
    }

    pub(super) fn is_flooded(&self) -> bool {
        self.second.1 > MAX_BYTES_PER_SECOND
    }

    pub(super) fn text(&self) -> String {
        String::from_utf8_lossy(&self.tail).trim().into()
    }
}
