use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::time::SystemTime;

use crate::{
    Cell, EngineError, Flag, Invalid, Nanos, Observer, Packet, Part, Recording, Sample, Transcript,
    Wire,
};

/// Like those of TLS, these come with the transcripts or the endpoints.
const ALWAYS_HONOURED: [&str; 6] =
    ["server", "client", "server-command", "client-command", "server-config", "client-config"];

/// Something that carries handshakes over a cell's network.
pub trait Engine: Sync {
    fn capabilities(&self) -> Capabilities;

    /// Refuses a value that this engine cannot honour, with the fix.
    fn check_values(&self, cell: &Cell) -> Result<(), Invalid>;

    /// Also refuses any axis that is off its default and that this engine would ignore.
    fn check(&self, cell: &Cell) -> Result<(), Invalid> {
        self.check_values(cell)?;
        cell.check_consistent()?;
        cell.check_peers()?;
        let honoured = self.capabilities().axes;
        for axis in Cell::axes() {
            let Flag { name, part, .. } = axis.flag;
            if part != Part::Tls
                && !ALWAYS_HONOURED.contains(&name)
                && !axis.is_default(cell)
                && !honoured.split(' ').any(|known| known == name)
            {
                return Err(Invalid(format!(
                    "it cannot honour --{name}; drop that, or use another engine"
                )));
            }
        }
        Ok(())
    }

    /// Fails if the cell needs a program that this machine lacks. It is quick, and starts nothing.
    fn check_installed(&self, _cell: &Cell) -> Result<(), EngineError> {
        Ok(())
    }

    /// The name and settings of the outside program that the cell runs, for the manifest.
    fn program(&self, _cell: &Cell, _: &dyn Observer) -> Option<(&'static str, Settings)> {
        None
    }

    /// Sets up what the cell needs, as a run would, and takes it down again.
    fn try_start(&self, _cell: &Cell) -> Result<(), EngineError> {
        Ok(())
    }

    /// The real time from the start of one of the job's handshakes to that of the next.
    fn spacing(&self, _job: &Job<'_>) -> Nanos {
        Nanos::ZERO
    }

    /// For each job, how many RTTs `handshake_ms` takes with no loss, rate limit or compute time;
    /// `None` where the engine cannot tell.
    fn round_trips(&self, jobs: &[Job<'_>]) -> Result<Vec<Option<u32>>, EngineError>;

    /// Gives `sink` the jobs' samples, until they are done or it asks to stop. A live engine
    /// interleaves neighbouring jobs that share a network, and samples may finish in any order.
    fn run(&self, jobs: &[Job<'_>], sink: &mut dyn Sink) -> Result<(), EngineError>;

    /// For running one job in parts.
    fn sampler<'a>(&'a self, job: Job<'a>) -> Sampler<'a> {
        Box::new(move |samples, sink| self.run(&[Job { samples, ..job.clone() }], sink))
    }
}

/// Gives a sink any range of one job's samples. It may keep what makes later ranges quicker.
pub type Sampler<'a> =
    Box<dyn FnMut(Range<u64>, &mut dyn Sink) -> Result<(), EngineError> + Send + 'a>;

#[derive(Debug, Clone, Copy)]
pub struct Capabilities {
    /// The flags that it honours, between spaces. Those of TLS come with the transcripts or endpoints.
    pub axes: &'static str,
    /// What its progress is called.
    pub activity: &'static str,
    /// Whether a sample takes milliseconds, so that jobs must be small to stop promptly.
    pub is_slow: bool,
    /// Whether it writes captures itself, to [`Job::capture_folder`].
    pub writes_captures: bool,
}

/// A program's `version`, and whatever else about it results depend on.
pub type Settings = BTreeMap<String, String>;

/// Some of one cell's samples.
#[derive(Debug, Clone)]
pub struct Job<'a> {
    pub cell: &'a Cell,
    pub recording: &'a Recording,
    pub seed: u64,
    pub samples: Range<u64>,
    /// A live engine begins no more samples once the job has had this long.
    pub duration: Option<Nanos>,
    /// The last samples, in the order in which a live engine begins them. Others go by number.
    pub order: &'a [u64],
    /// Whether the sink needs each sample's packets.
    pub trace: bool,
    /// Where an engine that writes captures of its own is to put them.
    pub capture_folder: Option<&'a Path>,
}

impl<'a> Job<'a> {
    pub fn new(cell: &'a Cell, recording: &'a Recording, seed: u64, samples: Range<u64>) -> Self {
        let (duration, order, trace, capture_folder) = Default::default();
        Self { cell, recording, seed, samples, duration, order, trace, capture_folder }
    }
}

/// A sample, with the transcript and the packets that it came from.
#[derive(Debug, Clone, Copy)]
pub struct Handshake<'a> {
    /// The index of its job among those that the engine was given.
    pub job: usize,
    pub sample: Sample,
    /// What was played, or what the live endpoints did.
    pub transcript: &'a Transcript,
    pub wire: &'a Wire,
    /// In order of sending; possibly none unless traced.
    pub packets: &'a [Packet],
    /// From an engine that has real packets: when the client called `connect`, and the bytes
    /// of each of `packets`.
    pub captured: Option<(SystemTime, &'a [Vec<u8>])>,
}

/// Takes samples as they finish.
pub trait Sink {
    fn take(&mut self, handshake: Handshake<'_>);

    /// The job has given all its samples.
    fn end_job(&mut self, _job: usize) {}

    /// The job cannot go on, and gives no more. The others can.
    fn fail_job(&mut self, _job: usize, _error: EngineError) {}

    fn wants_to_stop(&self) -> bool {
        false
    }
}

impl<F: FnMut(Handshake<'_>)> Sink for F {
    fn take(&mut self, handshake: Handshake<'_>) {
        self(handshake);
    }
}
