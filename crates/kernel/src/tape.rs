//! A socket that notes when its application read and wrote.

use std::io::{self, ErrorKind, Read, Write};

use mio::net::TcpStream;
use pqshake_model::Nanos;

use crate::relay::Clock;

/// A stretch of work between two calls on the socket.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Stretch {
    /// How much had been read when it began.
    pub(crate) needs: u32,
    pub(crate) began: Nanos,
    pub(crate) ended: Nanos,
    /// By the call that ended it.
    pub(crate) writes: u32,
    /// That call found the socket's buffer full, so the wait that follows is the network's.
    pub(crate) is_blocked: bool,
}

#[derive(Debug)]
pub(crate) struct Tape {
    pub(crate) socket: TcpStream,
    pub(crate) stretches: Vec<Stretch>,
    pub(crate) written: Vec<u8>,
    pub(crate) heard: Vec<u8>,
    /// How the socket failed, if it did.
    pub(crate) failure: Option<ErrorKind>,
    clock: Clock,
    began: Nanos,
    /// It has been woken, and has not yet found what for.
    is_waking: bool,
}

impl Tape {
    pub(crate) fn new(socket: TcpStream, clock: Clock) -> Self {
        let (stretches, written) = (Vec::with_capacity(32), Vec::new());
        Self {
            socket,
            stretches,
            written,
            heard: Vec::new(),
            failure: None,
            clock,
            began: clock.now(),
            is_waking: false,
        }
    }

    /// The application is given the CPU again.
    pub(crate) fn resume(&mut self) {
        self.began = self.clock.now();
        self.is_waking = true;
    }

    /// The application is done, or has to wait.
    pub(crate) fn pause(&mut self) {
        if !self.is_waking {
            let is_blocked = self.stretches.last().is_some_and(|last| last.is_blocked);
            self.end_stretch(self.clock.now(), 0, is_blocked);
        }
    }

    pub(crate) fn bytes_read(&self) -> u32 {
        self.heard.len() as u32
    }

    fn end_stretch(&mut self, ended: Nanos, writes: usize, is_blocked: bool) {
        self.is_waking = false;
        let began = std::mem::replace(&mut self.began, ended);
        self.stretches.push(Stretch {
            needs: self.bytes_read(),
            began,
            ended,
            writes: writes as u32,
            is_blocked,
        });
    }

    fn note<T>(&mut self, outcome: io::Result<T>) -> io::Result<T> {
        let kind = outcome.as_ref().err().map(io::Error::kind);
        self.failure = self.failure.or(kind.filter(|kind| *kind != ErrorKind::WouldBlock));
        outcome
    }
}

impl Read for Tape {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (called, outcome) = (self.clock.now(), self.socket.read(buffer));
        let count = self.note(outcome)?;
        // The stretch that began on waking belongs to the input that it woke for.
        if !std::mem::take(&mut self.is_waking) {
            self.end_stretch(called, 0, false);
        }
        self.heard.extend_from_slice(&buffer[..count]);
        Ok(count)
    }
}

impl Write for Tape {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (called, outcome) = (self.clock.now(), self.socket.write(bytes));
        let outcome = self.note(outcome);
        let count = *outcome.as_ref().unwrap_or(&0);
        self.end_stretch(called, count, outcome.is_err());
        self.written.extend_from_slice(&bytes[..count]);
        outcome
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
