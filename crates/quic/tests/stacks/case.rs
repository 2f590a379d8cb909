//! What to run on a real stack, and what it did.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize};

/// What has not happened after this much virtual time never happens.
pub const TIME_LIMIT: Duration = Duration::from_secs(60);
pub const REQUEST_BYTES: usize = 41;

/// One connection over a link with an unbounded FIFO queue each way.
#[derive(Clone, Debug)]
pub struct Case {
    pub rtt: Duration,
    /// Bits a second each way, counting Ethernet, IPv4 and UDP headers.
    pub rate_bits: Option<u64>,
    /// X25519MLKEM768, or else X25519.
    pub hybrid: bool,
    /// The exact size of the leaf, which is the only certificate sent.
    pub certificate_bytes: usize,
    pub validation: Validation,
    /// The client sends a request once its handshake is complete, and gets this much back.
    pub response_bytes: Option<usize>,
    /// The handshake is resumed, and the request goes as 0-RTT data.
    pub early: bool,
    pub drops: Drops,
}

impl Default for Case {
    fn default() -> Self {
        Self {
            rtt: Duration::from_millis(100),
            rate_bits: None,
            hybrid: true,
            certificate_bytes: 500,
            validation: Validation::None,
            response_bytes: None,
            early: false,
            drops: Drops::default(),
        }
    }
}

/// How the server validates the client's address before the handshake does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Validation {
    None,
    Retry,
    /// The client has a token from an earlier connection, but resumes no session.
    Token,
}

/// Which of each side's datagrams to lose, counting from 1. They take no time on the link.
#[derive(Clone, Debug, Default)]
pub struct Drops {
    pub client: Vec<usize>,
    pub server: Vec<usize>,
}

/// Sizes are of CRYPTO streams, and times count from the client's first Initial.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Observed {
    pub client_hello_bytes: usize,
    pub server_hello_bytes: usize,
    /// quic-go shows only what it sent, which is less if the handshake stalled.
    pub server_handshake_bytes: usize,
    pub client_finished_bytes: usize,
    /// When the client's TLS handshake was complete.
    #[serde(deserialize_with = "optional_nanoseconds")]
    pub total: Option<Duration>,
    #[serde(deserialize_with = "optional_nanoseconds")]
    pub server_done: Option<Duration>,
    #[serde(deserialize_with = "optional_nanoseconds")]
    pub last_byte: Option<Duration>,
    /// All that was sent within the time limit, in order.
    pub datagrams: Vec<Datagram>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Datagram {
    pub side: Side,
    #[serde(deserialize_with = "nanoseconds")]
    pub sent: Duration,
    /// The UDP payload.
    pub bytes: usize,
    pub lost: bool,
    /// Its packets and frames, for people to read.
    pub contents: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Side {
    Client,
    Server,
}

impl fmt::Display for Observed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "ClientHello {} B, ServerHello {} B, server handshake {} B, client Finished {} B",
            self.client_hello_bytes,
            self.server_hello_bytes,
            self.server_handshake_bytes,
            self.client_finished_bytes
        )?;
        let [total, server_done, last_byte] = [self.total, self.server_done, self.last_byte]
            .map(|time| time.map_or("never".into(), |time| format!("{time:.3?}")));
        writeln!(f, "total {total}, server done {server_done}, last byte {last_byte}")?;
        let mut counts = [0; 2];
        for Datagram { side, sent, bytes, lost, contents } in &self.datagrams {
            counts[*side as usize] += 1;
            let number = counts[*side as usize];
            let ms = sent.as_secs_f64() * 1e3;
            let lost = if *lost { " LOST" } else { "" };
            writeln!(f, "{ms:9.3} ms {side:?} {number:<3} {bytes:4} B{lost} {contents}")?;
        }
        Ok(())
    }
}

fn nanoseconds<'de, D: Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
    u64::deserialize(input).map(Duration::from_nanos)
}

fn optional_nanoseconds<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Duration>, D::Error> {
    Ok(Option::deserialize(input)?.map(Duration::from_nanos))
}
