//! A blocking socket with one deadline, which records its bytes and their timing.

use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use pqshake_model::{Nanos, Sides};
use socket2::SockRef;

/// Long enough that a server which reads only once will have done so.
const SPLIT_PAUSE: Duration = Duration::from_millis(100);

/// How the client uses its socket.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DialMode {
    /// Closes with close_notify and a FIN.
    Graceful,
    /// Closes with a reset, so that no port stays in TIME_WAIT.
    Abortive,
    /// Sends its ClientHello in two parts.
    SplitHello,
    /// Never delays an ACK.
    AckAtOnce,
}

/// The longest wait within the server's flight.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Pause {
    pub length: Nanos,
    pub bytes_before: usize,
}

pub(crate) struct TimedStream {
    pub(crate) socket: TcpStream,
    pub(crate) streams: Sides<Vec<u8>>,
    /// How many of the server's bytes OpenSSL has taken.
    pub(crate) taken: usize,
    pub(crate) latest_write: Instant,
    pub(crate) pause: Pause,
    pub(crate) deadline: Instant,
    mode: DialMode,
    /// Whether the server has sent anything since the client's last write.
    is_mid_flight: bool,
}

impl TimedStream {
    pub(crate) fn new(socket: TcpStream, deadline: Instant, mode: DialMode) -> Self {
        let (streams, pause, taken, is_mid_flight) = Default::default();
        let latest_write = Instant::now();
        Self { socket, streams, taken, latest_write, pause, deadline, mode, is_mid_flight }
    }

    /// Reads all that has come in one system call, where OpenSSL would make two for each record.
    fn fill(&mut self) -> io::Result<()> {
        let (mut chunk, began) = ([0; 1 << 14], Instant::now());
        self.socket.set_read_timeout(Some(self.time_left()?))?;
        if self.mode == DialMode::AckAtOnce {
            SockRef::from(&self.socket).set_tcp_quickack(true)?;
        }
        let count = loop {
            match self.socket.read(&mut chunk) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                outcome => break outcome.map_err(as_timeout)?,
            }
        };
        let length = began.elapsed().into();
        if self.is_mid_flight && length > self.pause.length {
            self.pause = Pause { length, bytes_before: self.taken };
        }
        self.is_mid_flight = true;
        self.streams.server.extend_from_slice(&chunk[..count]);
        Ok(())
    }

    fn time_left(&self) -> io::Result<Duration> {
        let left = self.deadline.saturating_duration_since(Instant::now());
        if left.is_zero() { Err(as_timeout(ErrorKind::WouldBlock.into())) } else { Ok(left) }
    }
}

impl Read for TimedStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.taken == self.streams.server.len() {
            self.fill()?;
        }
        let count = (&self.streams.server[self.taken..]).read(buffer)?;
        self.taken += count;
        Ok(count)
    }
}

impl Write for TimedStream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.socket.set_write_timeout(Some(self.time_left()?))?;
        let splits = self.mode == DialMode::SplitHello && self.streams.client.is_empty();
        self.latest_write = Instant::now();
        let length = if splits { bytes.len() * 3 / 4 } else { bytes.len() };
        let count = self.socket.write(&bytes[..length]).map_err(as_timeout)?;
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

/// A blocking socket reports its timeout as `WouldBlock`.
fn as_timeout(error: io::Error) -> io::Error {
    match error.kind() {
        ErrorKind::WouldBlock => {
            io::Error::new(ErrorKind::TimedOut, "no answer within the timeout")
        }
        _ => error,
    }
}
