//! What engines and the recorder need of a TLS stack in this process.

use crate::{Progress, TlsError};

/// One side of one connection. `read` and `write` give `None` if the transport would block.
pub trait PeerSession<T> {
    /// Takes the handshake, and any response, as far as the transport allows.
    fn advance(&mut self) -> Result<Progress, TlsError>;

    fn is_established(&self) -> bool;

    /// Checks that a finished client made the intended handshake, and returns its key log. A server
    /// is given nothing with which to make another.
    fn confirm(&self) -> Result<String, TlsError>;

    fn read(&mut self, buffer: &mut [u8]) -> Result<Option<usize>, TlsError>;

    fn write(&mut self, bytes: &[u8]) -> Result<Option<usize>, TlsError>;

    /// Sends close_notify if it can.
    fn shutdown(&mut self);

    fn transport(&mut self) -> &mut T;

    /// Lets another program's client come to its end: whatever it sends gets an empty page. Returns
    /// whether the connection can now be closed.
    fn answer_client(&mut self) -> bool {
        const PAGE: &[u8] = b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: 1\r\nConnection: close\r\n\r\n\n";
        match self.read(&mut [0; pqshake_model::record::MAX_PLAINTEXT_BYTES]) {
            Ok(None) => return false,
            Ok(Some(1..)) => drop(self.write(PAGE)),
            Ok(Some(0)) | Err(_) => {}
        }
        self.shutdown();
        true
    }
}
