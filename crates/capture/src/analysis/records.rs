//! TLS records in a byte stream that may begin with something else (RFC 8446, section 5.1).

use pqshake_model::record::{
    self, ALERT, APPLICATION_DATA, CHANGE_CIPHER_SPEC, CLIENT_HELLO, HANDSHAKE, HEADER_BYTES,
    SERVER_HELLO,
};

/// A plaintext preamble, such as STARTTLS or an HTTP CONNECT, is shorter than this.
const MAX_PREAMBLE_BYTES: u32 = 1 << 15;
/// This has room for two key shares of the largest size, and more.
pub(super) const MAX_HELLO_BYTES: usize = 1 << 18;

#[derive(Debug, PartialEq)]
pub(super) enum Item<'a> {
    /// A whole ClientHello or ServerHello, and where in the stream its first record begins.
    Hello {
        kind: u8,
        body: &'a [u8],
        start: u32,
        has_preamble: bool,
    },
    Alert(u8),
    /// A whole encrypted record, with this many bytes after its header.
    Encrypted(usize),
    /// A handshake record with no hello, or an encrypted alert that shows its type. TLS 1.3 has neither.
    Tls12,
    /// The stream is not TLS, or has stopped being TLS. A preamble is whatever came before its
    /// first record.
    Garbage {
        has_preamble: bool,
    },
}

#[derive(Debug, Default)]
pub(super) struct Records {
    /// How much of the stream has been taken.
    position: u32,
    /// Where its first record begins.
    start: Option<u32>,
    /// The end of the preamble so far, or what there is of a record's header.
    header: Vec<u8>,
    /// How much of the current record's body has come.
    body_bytes: usize,
    /// The bodies of records in the clear, until they make a whole message.
    plaintext: Vec<u8>,
    /// Where the first of those records begins.
    plaintext_start: u32,
    is_garbage: bool,
}

impl Records {
    /// How many bytes it takes to recognise a side's first record.
    pub(super) const SIGNATURE_BYTES: usize = HEADER_BYTES + 1;

    pub(super) fn start(&self) -> Option<u32> {
        self.start
    }

    pub(super) fn is_within_hello(&self) -> bool {
        !self.plaintext.is_empty()
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.plaintext.capacity()
    }

    /// Calls `visit` with each item that these bytes complete, and where in the stream it ends.
    pub(super) fn add(&mut self, bytes: &[u8], visit: &mut impl FnMut(Item, u32)) {
        if self.is_garbage {
            return;
        }
        let is_valid =
            if self.start.is_some() { self.frame(bytes, visit) } else { self.search(bytes, visit) };
        if !is_valid {
            self.is_garbage = true;
            visit(Item::Garbage { has_preamble: self.has_preamble() }, self.position);
        }
    }

    fn has_preamble(&self) -> bool {
        self.start.is_some_and(|start| start > 0)
    }

    fn search(&mut self, bytes: &[u8], visit: &mut impl FnMut(Item, u32)) -> bool {
        let mut text = std::mem::take(&mut self.header);
        text.extend_from_slice(bytes);
        let end = self.position + bytes.len() as u32;
        let Some(first) = find_first_record(&text) else {
            (self.position, self.header) =
                (end, text[text.len().saturating_sub(Self::SIGNATURE_BYTES - 1)..].into());
            return end <= MAX_PREAMBLE_BYTES;
        };
        self.position = end - (text.len() - first) as u32;
        self.start = Some(self.position);
        self.frame(&text[first..], visit)
    }

    fn frame(&mut self, mut bytes: &[u8], visit: &mut impl FnMut(Item, u32)) -> bool {
        while !bytes.is_empty() {
            let more = self.take(&mut bytes, HEADER_BYTES - self.header.len());
            self.header.extend_from_slice(more);
            let Some((kind, length)) = record::header(&self.header) else { break };
            let major_version = self.header[1];
            if major_version != 3 || !(CHANGE_CIPHER_SPEC..=APPLICATION_DATA).contains(&kind) {
                return false;
            }
            if self.plaintext.is_empty() {
                self.plaintext_start = self.position.saturating_sub(HEADER_BYTES as u32);
            }
            let body = self.take(&mut bytes, length - self.body_bytes);
            self.body_bytes += body.len();
            if matches!(kind, HANDSHAKE | ALERT) {
                self.plaintext.extend_from_slice(body);
            }
            if self.body_bytes == length {
                self.end_record(kind, visit);
            }
            if self.plaintext.len() > MAX_HELLO_BYTES {
                return false;
            }
        }
        true
    }

    fn end_record(&mut self, kind: u8, visit: &mut impl FnMut(Item, u32)) {
        self.header.clear();
        let length = std::mem::take(&mut self.body_bytes);
        let item = match (kind, &self.plaintext[..], record::message_header(&self.plaintext)) {
            (APPLICATION_DATA, ..) => return visit(Item::Encrypted(length), self.position),
            (ALERT, &[.., description], _) if length <= 2 => Item::Alert(description),
            (HANDSHAKE, _, Some((kind @ (CLIENT_HELLO | SERVER_HELLO), length, rest))) => {
                let (start, has_preamble) = (self.plaintext_start, self.has_preamble());
                match rest.get(..length) {
                    Some(body) => Item::Hello { kind, body, start, has_preamble },
                    None if length > MAX_HELLO_BYTES => Item::Tls12,
                    None => return,
                }
            }
            (ALERT | HANDSHAKE, _, Some(_)) => Item::Tls12,
            _ => return,
        };
        visit(item, self.position);
        // Only TLS 1.2 puts more in a hello's record.
        self.plaintext = Vec::new();
    }

    fn take<'a>(&mut self, bytes: &mut &'a [u8], max: usize) -> &'a [u8] {
        let taken;
        (taken, *bytes) = bytes.split_at(max.min(bytes.len()));
        self.position = self.position.saturating_add(taken.len() as u32);
        taken
    }
}

/// Where a record begins that could be a side's first: one with a hello, or a fatal alert.
pub(super) fn find_first_record(bytes: &[u8]) -> Option<usize> {
    bytes.windows(Records::SIGNATURE_BYTES).position(|start| {
        matches!(start, [HANDSHAKE, 3, 0..=4, 0..=0x40, _, 1 | 2] | [ALERT, 3, 0..=4, 0, 2, 2])
    })
}

pub(super) fn begins_encrypted_record(bytes: &[u8]) -> bool {
    matches!(bytes, [APPLICATION_DATA, 3, 1..=3, 0..=0x48, ..])
}
