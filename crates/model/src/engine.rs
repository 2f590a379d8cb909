use std::ops::{ControlFlow, Range};

use crate::{Cell, Invalid, Packet, Recording, Sample, Wire};

/// Something that carries handshakes over a cell's network.
pub trait Engine: Sync {
    /// Refuses a cell with a setting that this engine cannot honour.
    fn check(&self, cell: &Cell) -> Result<(), Invalid>;

    /// How many RTTs `handshake_ms` takes with no loss, rate limit or compute time.
    fn round_trips(&self, cell: &Cell, recording: &Recording) -> Result<u32, EngineError>;

    /// Gives `sink` the job's samples, until they are done or it asks to stop.
    fn run(&self, job: &Job<'_>, sink: &mut dyn Sink) -> Result<(), EngineError>;
}

/// Some of one cell's samples.
#[derive(Debug, Clone)]
pub struct Job<'a> {
    pub cell: &'a Cell,
    pub recording: &'a Recording,
    pub seed: u64,
    pub samples: Range<u64>,
    /// Whether the sink wants each sample's packets.
    pub trace: bool,
}

/// Takes samples as they finish.
pub trait Sink {
    /// `packets` are in order of sending and carry the bytes of `wire`; none unless traced.
    fn take(&mut self, sample: Sample, packets: &[Packet], wire: &Wire) -> ControlFlow<()>;
}

impl<F: FnMut(Sample, &[Packet], &Wire) -> ControlFlow<()>> Sink for F {
    fn take(&mut self, sample: Sample, packets: &[Packet], wire: &Wire) -> ControlFlow<()> {
        self(sample, packets, wire)
    }
}

/// Why a cell could not run. A handshake that the network defeats is a sample, not an error.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct EngineError(pub String);
