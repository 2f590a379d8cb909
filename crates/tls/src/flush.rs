//! The `flight` flush policy.

use std::io::{self, Read, Write};

/// A transport that can keep writes back until a flight is complete.
#[derive(Debug)]
pub(crate) struct Gate<T> {
    pub(crate) transport: T,
    held: Option<Vec<u8>>,
}

impl<T: Write> Gate<T> {
    pub(crate) fn open(transport: T) -> Self {
        Self { transport, held: None }
    }

    pub(crate) fn holding(transport: T) -> Self {
        Self { transport, held: Some(Vec::new()) }
    }

    /// Once the handshake is over, and all its flights are flushed.
    pub(crate) fn stay_open(&mut self) {
        self.held = None;
    }

    /// Writes what is held. If the transport would block, the rest stays for the next call.
    fn release(&mut self) -> io::Result<()> {
        while let Some(held) = self.held.as_mut().filter(|held| !held.is_empty()) {
            match self.transport.write(held)? {
                0 => return Err(io::ErrorKind::WriteZero.into()),
                written => drop(held.drain(..written)),
            }
        }
        Ok(())
    }
}

impl<T: Read> Read for Gate<T> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.transport.read(buffer)
    }
}

impl<T: Write> Write for Gate<T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.held {
            Some(held) => held.write(bytes),
            None => self.transport.write(bytes),
        }
    }

    /// Apart from `push`, OpenSSL flushes only at the end of a flight.
    fn flush(&mut self) -> io::Result<()> {
        self.release()
    }
}
