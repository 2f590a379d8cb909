//! What a QUIC client's handshake consisted of. Its transport sees only encrypted packets.

use pqshake_model::record::{CLIENT_HELLO, FINISHED, SERVER_HELLO};

/// RFC 9000, section 19.20.
const HANDSHAKE_DONE: u8 = 0x1e;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct QuicTrace {
    /// The size of the first ClientHello.
    pub hello_bytes: Option<u32>,
    pub has_hello_retry: bool,
    /// The server's messages from its last ServerHello to Finished, once that has come.
    pub flight_bytes: Option<u32>,
    /// The server has accepted the client's Finished (RFC 9001, section 4.1.2).
    pub is_confirmed: bool,
    bytes_since_server_hello: u32,
}

impl QuicTrace {
    pub(crate) fn handle_frame_read(&mut self, frame_type: u8) {
        self.is_confirmed |= frame_type == HANDSHAKE_DONE;
    }

    pub(crate) fn handle_written(&mut self, message_type: u8, bytes: u32) {
        if message_type == CLIENT_HELLO {
            self.has_hello_retry = self.hello_bytes.is_some();
            self.hello_bytes.get_or_insert(bytes);
        }
    }

    pub(crate) fn handle_read(&mut self, message_type: u8, bytes: u32) {
        let earlier = if message_type == SERVER_HELLO { 0 } else { self.bytes_since_server_hello };
        self.bytes_since_server_hello = earlier.saturating_add(bytes);
        if message_type == FINISHED {
            self.flight_bytes = Some(self.bytes_since_server_hello);
        }
    }
}
