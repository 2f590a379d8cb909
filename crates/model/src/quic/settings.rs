//! The values of QUIC's axes.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Invalid, Nanos, keywords};

/// Every path must carry this, and a client's Initials are padded to it (RFC 9000, section 14).
pub const MIN_DATAGRAM: u32 = 1200;

keywords! {
    /// Whose behaviour the model copies, on both sides.
    QuicStack, "QUIC stack" {
        Openssl = "openssl",
        Quinn = "quinn",
        QuicGo = "quic-go",
    }
}

impl QuicStack {
    pub fn datagram(self) -> u32 {
        if self == QuicStack::QuicGo { 1280 } else { MIN_DATAGRAM }
    }

    /// In datagrams.
    pub fn initial_window(self) -> u32 {
        if self == QuicStack::QuicGo { 32 } else { 10 }
    }

    pub fn initial_rtt(self) -> Nanos {
        Nanos::millis(if self == QuicStack::QuicGo { 100 } else { 333 })
    }

    pub fn is_paced(self) -> bool {
        self != QuicStack::Openssl
    }

    /// How much of the handshake it holds until that is acknowledged, if there is a limit.
    pub fn crypto_buffer(self) -> Option<u32> {
        (self == QuicStack::Openssl).then_some(16_384)
    }

    /// Whether a loss can leave more of such a flight waiting than the receiver holds, so that it closes.
    pub fn can_overrun(self, flight_bytes: f64) -> bool {
        self != QuicStack::Quinn && flight_bytes > 16_384.0
    }
}

keywords! {
    /// How the server learns that the client's address is real (RFC 9000, section 8.1).
    Validation, "kind of validation" {
        /// Only by the handshake itself.
        None = "none",
        /// By a token from an earlier connection.
        Token = "token",
        Retry = "retry",
    }
}

/// How many times what it has received a server may send to an address that is not yet validated.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Amplification(pub Option<f64>);

impl Amplification {
    /// RFC 9000, section 8.
    pub const STANDARD: Self = Self(Some(3.0));
    pub const UNLIMITED: Self = Self(None);

    #[inline]
    pub fn allowance(self, received_bytes: u32) -> u32 {
        self.0.map_or(u32::MAX, |factor| (f64::from(received_bytes) * factor) as u32)
    }
}

impl FromStr for Amplification {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        if text.eq_ignore_ascii_case("unlimited") {
            return Ok(Self::UNLIMITED);
        }
        let factor = text.trim_end_matches(['x', 'X']).parse().ok();
        let factor = factor.filter(|factor| (1.0..=10_000.0).contains(factor));
        let problem =
            || Invalid(format!("{text:?} is not a factor from 1 to 10000, nor unlimited"));
        factor.map(|factor| Self(Some(factor))).ok_or_else(problem)
    }
}

impl fmt::Display for Amplification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(factor) => factor.fmt(f),
            None => f.pad("unlimited"),
        }
    }
}
