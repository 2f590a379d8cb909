//! Sosnowski's passive method: handshakes and their times from a capture, with no keys.
//!
//! Each layer hands on to the next: `file`, `frame`, `flows`, `flow`, `stream`, `records`, `handshake`.

mod connection;
mod file;
mod finished;
mod flow;
mod flows;
mod frame;
mod handshake;
mod hello;
mod records;
mod stream;
mod vantage;

use std::collections::BTreeSet;
use std::io::Read;
use std::ops::ControlFlow;

pub use connection::{Connection, Kind};
pub use file::{Flaw, NoCapture};
pub use flows::MOST_OPEN_FLOWS;
pub use vantage::{Legs, Vantage};

use flows::Flows;
use frame::Content;

/// What there is to say of a capture as a whole.
#[derive(Debug, Default)]
pub struct Reading {
    pub packets: u64,
    /// Why reading ended before the file did.
    pub flaw: Option<Flaw>,
    /// TCP packets that were cut short by the capture's snap length.
    pub snapped: u64,
    /// The link types that were passed over, by their numbers.
    pub unknown_links: BTreeSet<i32>,
    /// Connections that were given up to stay within [`MOST_OPEN_FLOWS`] and its memory.
    pub crowded_out: u64,
}

/// A pcap or pcapng capture whose header has been read.
pub struct Capture<'a>(file::Reader<'a>);

impl<'a> Capture<'a> {
    pub fn open(input: impl Read + Send + 'a) -> Result<Self, NoCapture> {
        file::open(input).map(Self)
    }

    /// Shows `visit` each connection once its handshake's fate is known, until it asks to stop.
    pub fn analyze(self, mut visit: impl FnMut(Connection) -> ControlFlow<()>) -> Reading {
        let (mut reading, mut flows) = (Reading::default(), Flows::default());
        let mut has_stopped = false;
        reading.flaw = file::read_frames(self.0, |frame| {
            reading.packets += 1;
            match frame::content(frame.link_type, frame.bytes) {
                Content::Tcp(segment) => {
                    reading.snapped += u64::from(segment.is_snapped);
                    flows.add_tcp(frame.time, &segment);
                }
                Content::QuicInitial { from, to } => flows.add_quic(frame.time, from, to),
                Content::UnknownLink => reading.unknown_links.extend([frame.link_type]),
                Content::Other => {}
            }
            let flow = flows.ended.drain(..).try_for_each(&mut visit);
            has_stopped = flow.is_break();
            flow
        });
        reading.crowded_out = flows.crowded_out;
        if !has_stopped {
            let _ = flows.finish().try_for_each(visit);
        }
        reading
    }
}
