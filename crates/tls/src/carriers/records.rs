//! TLS records on a stream, as over TCP.

use std::io::{Read, Write};
use std::rc::Rc;

use openssl::error::ErrorStack;
use openssl::ssl::{self, ErrorCode, Ssl, SslRef, SslStream};
use pqshake_model::{Flush, Side};
use pqshake_pki::CryptoError;
use pqshake_pki::error::Doing;

use super::flush::FlightBuffer;
use super::{Carrier, Failure, unless_would_block};
use crate::hook::{Hook, MessageObserver};

pub(crate) struct Records<T> {
    stream: SslStream<FlightBuffer<T>>,
    /// Whether it is a server that has yet to read EndOfEarlyData.
    is_in_early_data: bool,
    /// This is declared after `stream`, so that it is dropped later.
    _hook: Option<Rc<Hook>>,
}

impl<T: Read + Write> Records<T> {
    pub(crate) fn new(
        mut ssl: Ssl,
        side: Side,
        flush: Flush,
        transport: T,
        observer: Option<MessageObserver>,
    ) -> Result<Self, CryptoError> {
        match side {
            Side::Client => ssl.set_connect_state(),
            Side::Server => ssl.set_accept_state(),
        }
        let stream =
            SslStream::new(ssl, FlightBuffer::new(transport, flush)).doing("begin a connection")?;
        let pushes = flush == Flush::Push && side == Side::Server;
        let mut hook = None;
        if pushes || observer.is_some() {
            // SAFETY: the stream is new, and the order of the fields frees it before the hook.
            hook = Some(unsafe { Hook::install(stream.ssl(), pushes, observer) });
        }
        Ok(Self { stream, is_in_early_data: false, _hook: hook })
    }

    /// Whether the transport has taken all that was held back.
    fn drain(&mut self) -> Result<bool, Failure> {
        Ok(unless_would_block(self.stream.get_mut().flush().map(|()| 0))?.is_some())
    }
}

impl<T: Read + Write> Carrier<T> for Records<T> {
    fn handshake(&mut self) -> Result<Option<()>, Failure> {
        while self.is_in_early_data {
            if !self.drain()? || self.read_early(&mut [0])?.is_none() {
                return Ok(None);
            }
        }
        let done = unless_blocked(self.stream.do_handshake())?;
        if done.is_some() {
            self.stream.get_mut().stop_buffering();
        }
        Ok(done)
    }

    fn read(&mut self, buffer: &mut [u8]) -> Result<Option<usize>, Failure> {
        unless_blocked(self.stream.ssl_read(buffer))
    }

    fn write(&mut self, bytes: &[u8]) -> Result<Option<usize>, Failure> {
        unless_blocked(self.stream.ssl_write(bytes))
    }

    fn read_early(&mut self, buffer: &mut [u8]) -> Result<Option<usize>, Failure> {
        let count = unless_blocked(self.stream.read_early_data(buffer))?;
        self.is_in_early_data = count != Some(0);
        Ok(count)
    }

    fn write_early(&mut self, bytes: &[u8]) -> Result<Option<usize>, Failure> {
        if self.is_in_early_data {
            if !self.drain()? {
                return Ok(None);
            }
            // OpenSSL would not tell of the end of a record that a full socket left in its buffer.
            self.stream.get_mut().start_buffering();
        }
        unless_blocked(self.stream.write_early_data(bytes))
    }

    fn shutdown(&mut self) {
        let _ = self.stream.shutdown();
    }

    fn ssl(&self) -> &SslRef {
        self.stream.ssl()
    }

    fn transport(&mut self) -> &mut T {
        &mut self.stream.get_mut().transport
    }
}

fn unless_blocked<V>(outcome: Result<V, ssl::Error>) -> Result<Option<V>, Failure> {
    let error = match outcome {
        Ok(value) => return Ok(Some(value)),
        Err(error) => error,
    };
    match (error.code(), error.io_error(), error.ssl_error()) {
        (ErrorCode::WANT_READ | ErrorCode::WANT_WRITE, ..) => Ok(None),
        (_, Some(cause), _) => Err(Failure::of_socket(cause)),
        (_, _, Some(stack)) => Err(Failure::of_library(stack)),
        _ => Err(Failure::of_library(&ErrorStack::get())),
    }
}
