//! A blocking socket with one deadline, which records its bytes and their timing.

use std::io::{self, BufRead, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use pqshake_model::{Nanos, Sides};
use socket2::SockRef;

/// Long enough that a server which reads only once will have done so.
pub(crate) const SPLIT_PAUSE: Duration = Duration::from_millis(100);

/// How the client uses its socket.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DialMode {
    /// Closes with close_notify and a FIN, or over QUIC once the server has confirmed the handshake.
    Graceful,
    /// Closes with a reset, so that no port stays in TIME_WAIT. Over QUIC it closes at once.
    Abortive,
    /// Sends its ClientHello in two parts. Over QUIC the first datagram comes last.
    SplitHello,
    /// Stays for what the server sends after Finished. It may delay its ACKs, as Linux does, or not.
    Listen { delays_acks: bool },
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
    /// How long one read may wait, within the deadline.
    pub(crate) idle_limit: Option<Duration>,
    pub(crate) ignores_write_errors: bool,
    mode: DialMode,
    /// Whether the server has sent anything since the client's last write.
    is_mid_flight: bool,
}

impl TimedStream {
    pub(crate) fn new(socket: TcpStream, deadline: Instant) -> Self {
        Self {
            socket,
            streams: Sides::default(),
            taken: 0,
            latest_write: Instant::now(),
            pause: Pause::default(),
            deadline,
            idle_limit: None,
            ignores_write_errors: false,
            mode: DialMode::Graceful,
            is_mid_flight: false,
        }
    }

    /// Forgets what was said in the clear.
    pub(crate) fn for_tls(mut self, mode: DialMode) -> Self {
        let streams =
            Sides { client: Vec::new(), server: self.streams.server.split_off(self.taken) };
        Self { streams, mode, ..Self::new(self.socket, self.deadline) }
    }

    /// Reads all that has come in one system call, where OpenSSL would make two for each record.
    fn fill(&mut self) -> io::Result<()> {
        let (mut chunk, began) = ([0; 1 << 14], Instant::now());
        let wait = self.time_left()?.min(self.idle_limit.unwrap_or(Duration::MAX));
        self.socket.set_read_timeout(Some(wait))?;
        if let DialMode::Listen { delays_acks } = self.mode {
            let socket = SockRef::from(&self.socket);
            socket.set_tcp_cork(false)?;
            if !delays_acks {
                socket.set_tcp_quickack(true)?;
            }
        }
        let count = loop {
            match self.socket.read(&mut chunk) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                outcome => break outcome.map_err(as_timeout)?,
            }
        };
        let length = began.elapsed().into();
        if self.is_mid_flight && count > 0 && length > self.pause.length {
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

impl BufRead for TimedStream {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.taken == self.streams.server.len() {
            self.fill()?;
        }
        Ok(&self.streams.server[self.taken..])
    }

    fn consume(&mut self, count: usize) {
        self.taken += count;
    }
}

impl Read for TimedStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}

impl Write for TimedStream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.socket.set_write_timeout(Some(self.time_left()?))?;
        let splits = self.mode == DialMode::SplitHello && self.streams.client.is_empty();
        if let DialMode::Listen { .. } = self.mode {
            // A request leaves with Finished. Over a short path it could otherwise come late enough to
            // acknowledge the server's tickets, which a distant client's never does.
            SockRef::from(&self.socket).set_tcp_cork(true)?;
        }
        self.latest_write = Instant::now();
        let length = if splits { bytes.len() * 3 / 4 } else { bytes.len() };
        let count = match self.socket.write(&bytes[..length]) {
            Err(_) if self.ignores_write_errors => length,
            outcome => outcome.map_err(as_timeout)?,
        };
        if splits {
            std::thread::sleep(SPLIT_PAUSE);
            self.deadline += SPLIT_PAUSE;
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
