//! One request and its response, after the handshake or as its early data.

use pqshake_model::record::MAX_PLAINTEXT_BYTES;
use pqshake_model::{ResponseMarks, Side};

pub(crate) const REQUEST: &[u8] = b"GET / HTTP/1.1\r\nHost: www.example.com\r\n\r\n";
/// The header has a record of its own, so that the first byte does not wait for the body.
const HEADER: &[u8] =
    b"HTTP/1.1 200 OK\r\nContent-Type: application/octet-stream\r\nConnection: close\r\n\r\n";
static BODY: [u8; MAX_PLAINTEXT_BYTES] = [b'.'; MAX_PLAINTEXT_BYTES];

#[derive(Debug, Clone, Copy)]
pub(crate) struct Exchange {
    body_bytes: usize,
    is_early: bool,
    pub(crate) read: usize,
    pub(crate) written: usize,
}

pub(crate) enum Action {
    Read,
    Write(&'static [u8]),
}

impl Exchange {
    /// Where a response of this size ends, if it begins at `start` and has no framing.
    pub(crate) fn plain_marks(start: u32, body_bytes: u32) -> ResponseMarks {
        let header_end = start + HEADER.len() as u32;
        ResponseMarks { header_end, end: header_end + body_bytes }
    }

    pub(crate) fn new(body_bytes: u32, is_early: bool) -> Self {
        Self { body_bytes: body_bytes as usize, is_early, read: 0, written: 0 }
    }

    /// The same as `next`, for what does not wait for the end of the handshake: an early request, and
    /// the server's answer to it.
    pub(crate) fn next_early(&self, side: Side) -> Option<Action> {
        self.next(side).filter(|_| self.is_early && (side == Side::Server || self.written == 0))
    }

    /// `None` once the side is done.
    pub(crate) fn next(&self, side: Side) -> Option<Action> {
        let response_bytes = HEADER.len() + self.body_bytes;
        match side {
            Side::Client if self.written == 0 => Some(Action::Write(REQUEST)),
            Side::Client => (self.read < response_bytes).then_some(Action::Read),
            Side::Server if self.read < REQUEST.len() => Some(Action::Read),
            Side::Server if self.written == 0 => Some(Action::Write(HEADER)),
            Side::Server => Some(&BODY[..MAX_PLAINTEXT_BYTES.min(response_bytes - self.written)])
                .filter(|rest| !rest.is_empty())
                .map(Action::Write),
        }
    }
}
