//! Tells Finished from other encrypted records by their sizes alone.

/// What a record holds beside its message: the inner content type, and the tag.
#[derive(Debug, Clone, Copy)]
pub(super) struct Sizes {
    overhead: usize,
    hash: usize,
}

/// What an encrypted record of a handshake can be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Guess {
    Alert,
    Finished,
    /// EndOfEarlyData, an empty Certificate, or a fragment of a longer message.
    NotTheEnd,
    /// A certificate or its signature; or Finished, padded or in one record with them.
    MaybeTheEnd,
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
        const FULL: usize = 1 << 14;
        let (content, finished) = (record_bytes.saturating_sub(self.overhead), 4 + self.hash);
        match content {
            2 => Guess::Alert,
            _ if content == finished => Guess::Finished,
            _ if content < finished || content >= FULL => Guess::NotTheEnd,
            _ => Guess::MaybeTheEnd,
        }
    }
}
