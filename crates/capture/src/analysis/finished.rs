//! Tells the client's Finished from other encrypted records by their sizes alone.

use pqshake_model::record::MAX_PLAINTEXT_BYTES;

use super::snapshot::Snapshot;

/// The sizes that the cipher suite fixes. `overhead` is a record's inner content type and tag.
#[derive(Debug, Clone, Copy)]
pub(super) struct Sizes {
    overhead: usize,
    hash: usize,
}

/// What an encrypted record of a handshake can be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Guess {
    Alert,
    EndOfEarlyData,
    Finished,
    /// An empty Certificate, or a fragment of a longer message.
    NotTheEnd,
    /// A certificate, its signature, or a Finished that is padded or shares their record. The
    /// number is the content's size, padding included.
    MaybeTheEnd(usize),
}

impl Sizes {
    /// RFC 8446, appendix B.4.
    pub(super) fn of(cipher_suite: u16) -> Self {
        const AES_256_GCM_SHA384: u16 = 0x1302;
        const AES_128_CCM_8_SHA256: u16 = 0x1305;
        Self {
            overhead: 1 + if cipher_suite == AES_128_CCM_8_SHA256 { 8 } else { 16 },
            hash: if cipher_suite == AES_256_GCM_SHA384 { 48 } else { 32 },
        }
    }

    pub(super) fn guess(self, record_bytes: usize) -> Guess {
        let (content, finished) = (record_bytes.saturating_sub(self.overhead), 4 + self.hash);
        match content {
            2 => Guess::Alert,
            4 => Guess::EndOfEarlyData,
            _ if content == finished => Guess::Finished,
            _ if content < finished || content >= MAX_PLAINTEXT_BYTES => Guess::NotTheEnd,
            _ => Guess::MaybeTheEnd(content),
        }
    }
}

/// The client's records that may hold its Finished, where none has exactly that size.
#[derive(Debug)]
pub(super) struct Candidates {
    pub(super) first: Snapshot,
    pub(super) last: Snapshot,
    /// The sizes of the first three, which would be Certificate, CertificateVerify and Finished.
    sizes: Vec<usize>,
}

impl Candidates {
    pub(super) fn new(bytes: usize, snapshot: Snapshot) -> Self {
        Self { first: snapshot, last: snapshot, sizes: vec![bytes] }
    }

    pub(super) fn add(&mut self, bytes: usize, snapshot: Snapshot) {
        self.last = snapshot;
        if self.sizes.len() < 3 {
            self.sizes.push(bytes);
        }
    }

    /// When Finished came, if that can be told. A client that neither splits nor pads its messages
    /// has put them all in its first record. If it does either, any record may hold Finished.
    pub(super) fn finished(&self) -> Option<Snapshot> {
        // The record limits of RFC 6066, and the smallest block that is worth padding to.
        const LIMIT_STEP: usize = 512;
        const PADDING_STEP: usize = 16;
        let is_at_a_limit = self.sizes[0].is_multiple_of(LIMIT_STEP);
        let is_ambiguous = match self.sizes[..] {
            [first, second, ..] => {
                // Padding rounds up the content together with its type.
                let is_padded =
                    self.sizes.iter().all(|size| (size + 1).is_multiple_of(PADDING_STEP));
                (is_at_a_limit || is_padded || first == second) && self.first.time != self.last.time
            }
            _ => is_at_a_limit,
        };
        (!is_ambiguous).then_some(self.first)
    }
}
