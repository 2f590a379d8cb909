//! Sosnowski's passive method: handshakes and their times from a capture, with no keys.
//!
//! Each layer hands on to the next: `file`, `frame`, `flows`, `flow`, `stream`, `records`, `handshake`.
//! For UDP, `flows` hands on to `quic`.

mod connection;
mod duplicates;
mod file;
mod finished;
mod flow;
mod flows;
mod frame;
mod handshake;
mod hello;
mod hellos;
mod quic;
mod records;
mod retired;
mod skipped;
mod snapshot;
mod stream;
mod vantage;
mod window;

use std::io::Read;
use std::ops::ControlFlow;

use pqshake_model::Nanos;

pub use connection::{Connection, Kind, QuicDetails};
pub use file::{Flaw, NoCapture};
pub use flows::MAX_OPEN_FLOWS;
pub use hellos::Hellos;
pub use quic::MAX_QUIC_FLOWS_ON_PORTS;
pub use skipped::{Skipped, SkippedCounts};
pub use vantage::{Legs, Vantage};

use crate::quic_wire::begins_with_long_header;
use file::Frame;
use flows::Flows;
use frame::{Fragments, Packet};

/// A pcap or pcapng capture whose header has been read.
pub struct Capture<'a>(file::Reader<'a>);

impl<'a> Capture<'a> {
    pub fn open(input: impl Read + Send + 'a) -> Result<Self, NoCapture> {
        file::open(input).map(Self)
    }

    /// The time of its first packet.
    pub fn start(self) -> Option<Nanos> {
        let mut start = None;
        file::read_frames(self.0, |frame| {
            let Ok(frame) = frame else { return ControlFlow::Continue(()) };
            start = frame.time;
            ControlFlow::Break(())
        });
        start
    }
}

/// Follows connections through one capture file, or through several that continue each other.
#[derive(Default)]
pub struct Analysis {
    flows: Flows,
    fragments: Fragments,
    /// The times of the first and the latest packet of the file that was read last.
    span: Option<(Nanos, Nanos)>,
    files: usize,
    totals: Totals,
}

/// The counts for one file.
#[derive(Debug, Default)]
pub struct Reading {
    pub packets: u64,
    /// Why reading ended before the file did.
    pub flaw: Option<Flaw>,
    /// TCP packets and QUIC handshake packets that were cut short by the capture's snap length.
    pub snapped: u64,
}

/// The counts for all the files.
#[derive(Debug, Default)]
pub struct Totals {
    pub skipped: SkippedCounts,
    /// Connections that were evicted to stay within [`MAX_OPEN_FLOWS`],
    /// [`MAX_QUIC_FLOWS_ON_PORTS`] and the memory limit.
    pub crowded_out: u64,
}

/// How a file relates in time to the one that was read before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Succession {
    /// It begins as the other ends, as when tcpdump rotates its files.
    Seamless,
    /// Connections may go on in it, but packets in between may be missing.
    AfterGap,
    /// It overlaps the other or comes before it, so it is a capture of its own.
    Unrelated,
}

impl Analysis {
    /// Calls `visit` with each connection once its outcome is known, until `visit` asks to stop.
    pub fn read(
        &mut self,
        capture: Capture,
        mut visit: impl FnMut(Connection) -> ControlFlow<()>,
    ) -> Reading {
        let mut stats = Reading::default();
        stats.flaw = file::read_frames(capture.0, |frame| match frame {
            Ok(frame) => {
                if stats.packets == 0 {
                    self.begin_file(frame.time, &mut visit)?;
                }
                stats.packets += 1;
                stats.snapped += self.add(&frame);
                self.flows.ended.drain(..).try_for_each(&mut visit)
            }
            Err(reason) => {
                self.totals.skipped.add(reason, 1);
                ControlFlow::Continue(())
            }
        });
        self.files += 1;
        stats
    }

    /// How a file whose first packet has this time relates to the last one read.
    pub fn succession(&self, start: Option<Nanos>) -> Succession {
        // Packets from different queues are written a little out of order.
        const MAX_OVERLAP: Nanos = Nanos::millis(10);
        // This is shorter than a backed-off retransmission timeout, so an active flow has packets
        // after it.
        const MAX_ROTATION_DELAY: Nanos = Nanos::secs(1);
        match start.zip(self.span) {
            Some((start, (first, last)))
                if start > first && last - start <= MAX_OVERLAP.min((last - first) / 2) =>
            {
                if start - last <= MAX_ROTATION_DELAY {
                    Succession::Seamless
                } else {
                    Succession::AfterGap
                }
            }
            _ => Succession::Unrelated,
        }
    }

    /// Calls `visit` with the connections that are still open, until it asks to stop.
    pub fn finish(mut self, visit: impl FnMut(Connection) -> ControlFlow<()>) -> Totals {
        let _ = self.end_capture(visit);
        self.totals
    }

    fn begin_file(
        &mut self,
        start: Option<Nanos>,
        visit: impl FnMut(Connection) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        match (self.succession(start), start) {
            (Succession::Unrelated, _) | (_, None) => self.end_capture(visit)?,
            (succession, Some(start)) => {
                self.flows.resume_at(start, succession == Succession::Seamless)
            }
        }
        self.span = start.zip(start);
        ControlFlow::Continue(())
    }

    /// Returns the number of packets in the frame that count as [`Reading::snapped`].
    fn add(&mut self, frame: &Frame) -> u64 {
        if let (Some((_, last)), Some(time)) = (&mut self.span, frame.time) {
            *last = time;
        }
        let (Self { flows, fragments, files, totals, .. }, mut snapped) = (self, 0);
        let dissected = frame::dissect(frame, fragments, |packet| {
            snapped += u64::from(match &packet {
                Packet::Tcp(segment) => segment.is_snapped(),
                Packet::Udp(udp) => udp.is_snapped && begins_with_long_header(udp.payload),
            });
            if let Err(reason) = flows.add(frame.time, *files, &packet) {
                totals.skipped.add(reason, 1);
            }
        });
        if let Err(reason) = dissected {
            totals.skipped.add(reason, 1);
        }
        snapped
    }

    fn end_capture(&mut self, visit: impl FnMut(Connection) -> ControlFlow<()>) -> ControlFlow<()> {
        let (flows, fragments) =
            (std::mem::take(&mut self.flows), std::mem::take(&mut self.fragments));
        self.totals.skipped.add(Skipped::LoneFragment, fragments.finish());
        self.totals.crowded_out += flows.crowded_out;
        flows.finish().try_for_each(visit)
    }
}
