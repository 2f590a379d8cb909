use std::fmt;

/// The Version field of a long header.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Version(pub u32);

impl Version {
    /// Marks a Version Negotiation packet (RFC 9000, section 17.2.1).
    pub const NEGOTIATION: Self = Self(0);
    pub const V1: Self = Self(1);
    /// RFC 9369, section 3.1.
    pub const V2: Self = Self(0x6b33_43cf);

    /// The number of the IETF draft that it stands for.
    pub fn draft(self) -> Option<u8> {
        match self.0.to_be_bytes() {
            [0xff, 0, 0, draft] => Some(draft),
            _ => None,
        }
    }

    /// Whether its packets can be parsed, and its Initial keys derived.
    pub fn is_supported(self) -> bool {
        self.key_schedule().is_some()
    }

    pub(super) fn key_schedule(self) -> Option<rustls::quic::Version> {
        match (self, self.draft()) {
            (Self::V1, _) | (_, Some(33 | 34)) => Some(rustls::quic::Version::V1),
            (Self::V2, _) => Some(rustls::quic::Version::V2),
            (_, Some(29..=32)) => Some(rustls::quic::Version::V1Draft),
            _ => None,
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (*self, self.draft()) {
            (Self::V1, _) => f.write_str("1"),
            (Self::V2, _) => f.write_str("2"),
            (_, Some(draft)) => write!(f, "draft {draft}"),
            (Self(number), None) => write!(f, "{number:#010x}"),
        }
    }
}
