//! TLS records in a byte stream that may begin with something else (RFC 8446, section 5.1).

const HEADER_BYTES: usize = 5;
const CHANGE_CIPHER_SPEC: u8 = 20;
const ALERT: u8 = 21;
const HANDSHAKE: u8 = 22;
const ENCRYPTED: u8 = 23;
/// A plaintext preamble, such as STARTTLS or an HTTP CONNECT, is shorter than this.
const MOST_PREAMBLE_BYTES: u32 = 1 << 15;
/// Two key shares of the largest size, and more.
const MOST_HELLO_BYTES: usize = 1 << 18;
/// What it takes to know a first record.
const SIGN_BYTES: usize = HEADER_BYTES + 1;

#[derive(Debug, PartialEq)]
pub(super) enum Item<'a> {
    /// A whole handshake message in the clear.
    Message {
        kind: u8,
        body: &'a [u8],
    },
    Alert(u8),
    /// A whole encrypted record, with this many bytes after its header.
    Encrypted(usize),
    /// It is no TLS, or no longer is.
    Garbage,
}

#[derive(Debug, Default)]
pub(super) struct Records {
    /// How much of the stream has been taken.
    position: u32,
    /// Where its first record begins.
    start: Option<u32>,
    /// The end of the preamble so far, or what there is of a record's header.
    header: Vec<u8>,
    /// Of the current record's body.
    taken: usize,
    /// The bodies of records in the clear, until they make a whole message.
    clear: Vec<u8>,
    is_garbage: bool,
}

impl Records {
    pub(super) fn start(&self) -> u32 {
        self.start.unwrap_or(0)
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.clear.capacity()
    }

    /// Shows `visit` each item that these bytes complete, and where in the stream it ends.
    pub(super) fn add(&mut self, bytes: &[u8], visit: &mut impl FnMut(Item, u32)) {
        if self.is_garbage {
            return;
        }
        let is_sound =
            if self.start.is_some() { self.frame(bytes, visit) } else { self.hunt(bytes, visit) };
        if !is_sound {
            self.is_garbage = true;
            visit(Item::Garbage, self.position);
        }
    }

    fn hunt(&mut self, bytes: &[u8], visit: &mut impl FnMut(Item, u32)) -> bool {
        let mut text = std::mem::take(&mut self.header);
        text.extend_from_slice(bytes);
        let end = self.position + bytes.len() as u32;
        let Some(first) = find_first_record(&text) else {
            (self.position, self.header) =
                (end, text[text.len().saturating_sub(SIGN_BYTES - 1)..].into());
            return end <= MOST_PREAMBLE_BYTES;
        };
        self.position = end - (text.len() - first) as u32;
        self.start = Some(self.position);
        self.frame(&text[first..], visit)
    }

    fn frame(&mut self, mut bytes: &[u8], visit: &mut impl FnMut(Item, u32)) -> bool {
        while !bytes.is_empty() {
            let more = self.take(&mut bytes, HEADER_BYTES - self.header.len());
            self.header.extend_from_slice(more);
            let [kind, major, _, high, low] = self.header[..] else { break };
            if major != 3 || !(CHANGE_CIPHER_SPEC..=ENCRYPTED).contains(&kind) {
                return false;
            }
            let length = usize::from(u16::from_be_bytes([high, low]));
            let body = self.take(&mut bytes, length - self.taken);
            self.taken += body.len();
            if matches!(kind, HANDSHAKE | ALERT) {
                self.clear.extend_from_slice(body);
            }
            if self.taken == length {
                self.end_record(kind, visit);
            }
            if self.clear.len() > MOST_HELLO_BYTES {
                return false;
            }
        }
        true
    }

    fn end_record(&mut self, kind: u8, visit: &mut impl FnMut(Item, u32)) {
        self.header.clear();
        let length = std::mem::take(&mut self.taken);
        match kind {
            ENCRYPTED => visit(Item::Encrypted(length), self.position),
            ALERT => visit(
                Item::Alert(std::mem::take(&mut self.clear).last().copied().unwrap_or(0)),
                self.position,
            ),
            HANDSHAKE => {
                if let [kind, high, middle, low, ref rest @ ..] = self.clear[..]
                    && let Some(body) =
                        rest.get(..u32::from_be_bytes([0, high, middle, low]) as usize)
                {
                    visit(Item::Message { kind, body }, self.position);
                    // Only TLS 1.2 puts more in a hello's record.
                    self.clear = Vec::new();
                }
            }
            _ => {}
        }
    }

    fn take<'a>(&mut self, bytes: &mut &'a [u8], most: usize) -> &'a [u8] {
        let taken;
        (taken, *bytes) = bytes.split_at(most.min(bytes.len()));
        self.position = self.position.saturating_add(taken.len() as u32);
        taken
    }
}

/// Where a record begins that could be a side's first: one with a hello, or a fatal alert.
pub(super) fn find_first_record(bytes: &[u8]) -> Option<usize> {
    bytes.windows(SIGN_BYTES).position(|sign| {
        matches!(sign, [HANDSHAKE, 3, 0..=4, 0..=0x40, _, 1 | 2] | [ALERT, 3, 0..=4, 0, 2, 2])
    })
}

pub(super) fn begins_encrypted_record(bytes: &[u8]) -> bool {
    matches!(bytes, [ENCRYPTED, 3, 1..=3, 0..=0x48, ..])
}
