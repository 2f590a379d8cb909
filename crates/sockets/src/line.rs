//! A blocking socket with one deadline, which notes what passed and when.

use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use pqshake_model::{Nanos, Sides};
use socket2::SockRef;

use crate::Manner;

/// Long enough that a server which reads only once will have done so.
const SPLIT_PAUSE: Duration = Duration::from_millis(100);

/// The longest wait within the server's flight.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Pause {
    pub length: Nanos,
    pub bytes_before: usize,
}

pub(crate) struct Line {
    pub(crate) socket: TcpStream,
    pub(crate) streams: Sides<Vec<u8>>,
    /// How many of the server's bytes OpenSSL has taken.
    pub(crate) taken: usize,
    pub(crate) latest_write: Instant,
    pub(crate) pause: Pause,
    pub(crate) deadline: Instant,
    manner: Manner,
    /// Whether the server has spoken since the client last did.
    is_mid_flight: bool,
}

impl Line {
    pub(crate) fn new(socket: TcpStream, deadline: Instant, manner: Manner) -> Self {
        let (streams, pause) = Default::default();
        Self {
            socket,
            streams,
            taken: 0,
            latest_write: Instant::now(),
            pause,
            deadline,
            manner,
            is_mid_flight: false,
        }
    }

    /// One call takes all that has come, which spares OpenSSL two for each record.
    fn fill(&mut self) -> io::Result<()> {
        let (mut chunk, began) = ([0; 1 << 14], Instant::now());
        self.socket.set_read_timeout(Some(self.time_left()?))?;
        if self.manner == Manner::AckAtOnce {
            SockRef::from(&self.socket).set_tcp_quickack(true)?;
        }
        let count = loop {
            match self.socket.read(&mut chunk) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                outcome => break outcome.map_err(as_timeout)?,
            }
        };
        let length = began.elapsed().into();
        if std::mem::replace(&mut self.is_mid_flight, true) && length > self.pause.length {
            self.pause = Pause { length, bytes_before: self.taken };
        }
        self.streams.server.extend_from_slice(&chunk[..count]);
        Ok(())
    }

    fn time_left(&self) -> io::Result<Duration> {
        let left = self.deadline.saturating_duration_since(Instant::now());
        if left.is_zero() { Err(as_timeout(ErrorKind::WouldBlock.into())) } else { Ok(left) }
    }
}

impl Read for Line {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.taken == self.streams.server.len() {
            self.fill()?;
        }
        let count = (&self.streams.server[self.taken..]).read(buffer)?;
        self.taken += count;
        Ok(count)
    }
}

impl Write for Line {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.socket.set_write_timeout(Some(self.time_left()?))?;
        let splits = self.manner == Manner::SplitHello && self.streams.client.is_empty();
        self.latest_write = Instant::now();
        let count = self
            .socket
            .write(&bytes[..if splits { bytes.len() * 3 / 4 } else { bytes.len() }])
            .map_err(as_timeout)?;
        if splits {
            std::thread::sleep(SPLIT_PAUSE);
        }
        self.streams.client.extend_from_slice(&bytes[..count]);
        self.is_mid_flight = false;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A blocking socket says that it would block when its time is up.
fn as_timeout(error: io::Error) -> io::Error {
    match error.kind() {
        ErrorKind::WouldBlock => {
            io::Error::new(ErrorKind::TimedOut, "no answer within the timeout")
        }
        _ => error,
    }
}
