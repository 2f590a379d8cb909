//! The `flight` flush policy.

use std::io::{self, Read, Write};

use pqshake_model::Flush;

/// A transport that can hold writes back until a flight is complete.
#[derive(Debug)]
pub(super) struct FlightBuffer<T> {
    pub(super) transport: T,
    held: Option<Vec<u8>>,
}

impl<T: Write> FlightBuffer<T> {
    pub(super) fn new(transport: T, flush: Flush) -> Self {
        Self { transport, held: (flush == Flush::Flight).then(Vec::new) }
    }

    pub(super) fn start_buffering(&mut self) {
        self.held.get_or_insert_default();
    }

    /// Call this after the handshake, when all its flights have been flushed.
    pub(super) fn stop_buffering(&mut self) {
        self.held = None;
    }
}

impl<T: Read> Read for FlightBuffer<T> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.transport.read(buffer)
    }
}

impl<T: Write> Write for FlightBuffer<T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.held {
            Some(held) => held.write(bytes),
            None => self.transport.write(bytes),
        }
    }

    /// OpenSSL flushes only at the end of a flight, except under `push`. If the transport would
    /// block, the rest stays buffered for the next call.
    fn flush(&mut self) -> io::Result<()> {
        while let Some(held) = self.held.as_mut().filter(|held| !held.is_empty()) {
            match self.transport.write(held)? {
                0 => return Err(io::ErrorKind::WriteZero.into()),
                written => drop(held.drain(..written)),
            }
        }
        Ok(())
    }
}
