//! A socket that records when its application read and wrote.

use std::io::{self, ErrorKind, Read, Write};

use mio::net::TcpStream;
use pqshake_model::Nanos;

use crate::relay::Clock;
use crate::side_log::Interval;

#[derive(Debug)]
pub(crate) struct TimedSocket {
    pub(crate) socket: TcpStream,
    pub(crate) intervals: Vec<Interval>,
    pub(crate) written: Vec<u8>,
    pub(crate) received: Vec<u8>,
    /// How the socket failed, if it did.
    pub(crate) failure: Option<ErrorKind>,
    clock: Clock,
    began: Nanos,
    /// Whether the application has been woken, but has not yet read or written.
    is_waking: bool,
}

impl TimedSocket {
    pub(crate) fn new(socket: TcpStream, clock: Clock) -> Self {
        let (written, received, failure, is_waking) = Default::default();
        let (intervals, began) = (Vec::with_capacity(32), clock.now());
        Self { socket, intervals, written, received, failure, clock, began, is_waking }
    }

    /// The application is given the CPU again.
    pub(crate) fn resume(&mut self) {
        self.began = self.clock.now();
        self.is_waking = true;
    }

    /// The application is done, or has to wait.
    pub(crate) fn pause(&mut self) {
        if !self.is_waking {
            let is_blocked = self.intervals.last().is_some_and(|last| last.is_blocked);
            self.end_interval(self.clock.now(), 0, is_blocked);
        }
    }

    pub(crate) fn bytes_read(&self) -> u32 {
        self.received.len() as u32
    }

    fn end_interval(&mut self, ended: Nanos, writes: usize, is_blocked: bool) {
        self.is_waking = false;
        let began = std::mem::replace(&mut self.began, ended);
        let (needs, writes) = (self.bytes_read(), writes as u32);
        self.intervals.push(Interval { needs, began, ended, writes, is_blocked });
    }

    fn keep_failure<T>(&mut self, outcome: io::Result<T>) -> io::Result<T> {
        let kind = outcome.as_ref().err().map(io::Error::kind);
        self.failure = self.failure.or(kind.filter(|kind| *kind != ErrorKind::WouldBlock));
        outcome
    }
}

impl Read for TimedSocket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (called, outcome) = (self.clock.now(), self.socket.read(buffer));
        let count = self.keep_failure(outcome)?;
        // The interval that began on waking belongs to the input that caused the wake-up.
        if !std::mem::take(&mut self.is_waking) {
            self.end_interval(called, 0, false);
        }
        self.received.extend_from_slice(&buffer[..count]);
        Ok(count)
    }
}

impl Write for TimedSocket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (called, outcome) = (self.clock.now(), self.socket.write(bytes));
        let outcome = self.keep_failure(outcome);
        let count = *outcome.as_ref().unwrap_or(&0);
        self.end_interval(called, count, outcome.is_err());
        self.written.extend_from_slice(&bytes[..count]);
        outcome
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
