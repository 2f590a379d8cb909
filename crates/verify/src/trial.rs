//! A live handshake, and the same one played by `sim`.

use pqshake_kernel::Kernel;
use pqshake_link::Seed;
use pqshake_model::{
    Cell, Engine, EngineError, Error, Handshake, Job, Metric, Nanos, Observer, Outcome, Packet,
    Progress, Recording, Sample, Side, Sink, Tools, Transcript,
};
use pqshake_plan::RecordingBudget;
use pqshake_runner::Recordings;
use pqshake_sim::Seeds;

pub(crate) const RECORDING_BUDGET: RecordingBudget = RecordingBudget::Within(Nanos::millis(60));
/// The CPU time that one check may spend on a cell's live handshakes.
const CPU_PER_CHECK: Nanos = Nanos::secs(15);
/// A handshake that computes for longer than this would hold up those of other cells.
const SLOW: Nanos = Nanos::millis(10);

pub(crate) struct Harness<'a> {
    pub(crate) kernel: Kernel<'a>,
    /// A long response comes in bursts of hundreds of packets, which would delay other handshakes.
    pub(crate) one_at_a_time: Kernel<'a>,
    pub(crate) recordings: &'a Recordings,
    pub(crate) seed: u64,
    pub(crate) tools: &'a Tools,
    pub(crate) observer: &'a dyn Observer,
}

/// One handshake on either engine.
#[derive(Debug, Clone)]
pub(crate) struct Trial {
    pub(crate) sample: Sample,
    pub(crate) packets: Vec<Packet>,
}

#[derive(Debug, Clone)]
pub(crate) struct LiveTrial {
    pub(crate) trial: Trial,
    pub(crate) transcript: Transcript,
}

impl Harness<'_> {
    pub(crate) fn recording(&self, cell: &Cell) -> Result<&Recording, Error> {
        recording_of(self.recordings, cell)
    }

    pub(crate) fn jobs<'a>(
        &'a self,
        cells: impl IntoIterator<Item = (&'a Cell, u64)>,
    ) -> Result<Vec<Job<'a>>, Error> {
        cells
            .into_iter()
            .map(|(cell, samples)| Ok(Job::new(cell, self.recording(cell)?, self.seed, 0..samples)))
            .collect()
    }

    /// Returns each job's handshakes.
    pub(crate) fn run_live(
        &self,
        activity: &'static str,
        jobs: &[Job],
    ) -> Result<Vec<Vec<LiveTrial>>, Error> {
        let mut runs = Vec::new();
        for alike in
            jobs.chunk_by(|a, b| (cpu_time(a.recording) > SLOW) == (cpu_time(b.recording) > SLOW))
        {
            runs.extend(self.run_on(&self.kernel, activity, alike)?);
        }
        Ok(runs)
    }

    /// Like `run_live`, but handshakes with a long response run one at a time.
    pub(crate) fn run_undisturbed(
        &self,
        activity: &'static str,
        jobs: &[Job],
    ) -> Result<Vec<Vec<LiveTrial>>, Error> {
        let mut runs = Vec::new();
        for alike in jobs.chunk_by(|a, b| is_long(a.cell) == is_long(b.cell)) {
            runs.extend(match is_long(alike[0].cell) {
                true => self.run_on(&self.one_at_a_time, activity, alike)?,
                false => self.run_live(activity, alike)?,
            });
        }
        Ok(runs)
    }

    fn run_on(
        &self,
        kernel: &Kernel,
        activity: &'static str,
        jobs: &[Job],
    ) -> Result<Vec<Vec<LiveTrial>>, Error> {
        let progress = self
            .observer
            .begin(activity, jobs.iter().map(|job| job.samples.end - job.samples.start).sum());
        let mut collector = Collector {
            jobs,
            kept: vec![Vec::new(); jobs.len()],
            failure: None,
            progress,
            observer: self.observer,
        };
        kernel.run(jobs, &mut collector)?;
        match collector.failure {
            Some(error) => Err(error.into()),
            None if self.observer.is_cancelled() => Err(interrupted()),
            None => Ok(collector.kept),
        }
    }

    /// Plays the live handshake as sample `index` of the cell, which selects its seed.
    pub(crate) fn simulate(&self, cell: &Cell, live: &LiveTrial, index: u64) -> Trial {
        self.play(cell, live, index, index)
    }

    /// Plays it over the links that it had, with one of many phases of the hosts' timers.
    pub(crate) fn simulate_at_phase(&self, cell: &Cell, live: &LiveTrial, phase: u64) -> Trial {
        self.play(cell, live, live.trial.sample.index, phase)
    }

    fn play(&self, cell: &Cell, live: &LiveTrial, index: u64, phase: u64) -> Trial {
        let mut with_relay = cell.clone();
        with_relay.network.rtt += live.trial.sample.disturbance.unwrap_or_default().relay_delay * 2;
        let (seed, mut packets) = (Seed::of_cell(self.seed, cell), Vec::new());
        let seeds = Seeds { links: seed.of_sample(index), hosts: seed.of_sample(phase) };
        let sample = pqshake_sim::simulate_with(
            &with_relay,
            &live.transcript,
            seeds,
            index,
            Some(&mut packets),
        );
        Trial { sample, packets }
    }
}

impl Trial {
    /// Infinite if it did not finish.
    pub(crate) fn ms(&self, metric: Metric) -> f64 {
        self.sample.time(metric).map_or(f64::INFINITY, |time| time.as_ms())
    }
}

pub(crate) fn recording_of<'a>(
    recordings: &'a Recordings,
    cell: &Cell,
) -> Result<&'a Recording, Error> {
    recordings[&cell.setup()]
        .as_ref()
        .map_err(|reason| Error::Failed(format!("{}: {reason}", cell.setup())))
}

/// How many such handshakes one check has the time for.
pub(crate) fn affordable(recording: &Recording) -> u64 {
    CPU_PER_CHECK.0.div_ceil(cpu_time(recording).0.max(1))
}

pub(crate) fn cpu_time(recording: &Recording) -> Nanos {
    Side::BOTH.map(|side| recording.typical().compute(side)).into_iter().sum()
}

/// What a live link took at one time: single packets, or with offloads, bursts.
pub(crate) fn bursts(packets: &[Packet]) -> impl Iterator<Item = &[Packet]> {
    packets.chunk_by(|a, b| (a.from, a.sent) == (b.from, b.sent))
}

/// Whether the response outgrows the sockets' first buffers.
pub(crate) fn is_long(cell: &Cell) -> bool {
    cell.tls.response.is_some_and(|bytes| bytes > 64 << 10)
}

pub(crate) fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    pqshake_results::quantile(&values, 0.5).unwrap_or(f64::INFINITY)
}

pub(crate) fn interrupted() -> Error {
    Error::Interrupted("nothing was judged".into())
}

struct Collector<'a> {
    jobs: &'a [Job<'a>],
    kept: Vec<Vec<LiveTrial>>,
    failure: Option<EngineError>,
    progress: Box<dyn Progress>,
    observer: &'a dyn Observer,
}

impl Sink for Collector<'_> {
    fn take(&mut self, handshake: Handshake<'_>) {
        let Handshake { job, sample, transcript, packets, .. } = handshake;
        let recording = self.jobs[job].recording;
        // Another program's steps cannot be seen live, and a handshake that failed has only some.
        let transcript = match sample.outcome {
            _ if recording.setup.processes().next().is_some() => {
                recording.transcript_for(sample.index)
            }
            Outcome::Complete => transcript,
            _ => recording.typical(),
        };
        self.kept[job].push(LiveTrial {
            trial: Trial { sample, packets: packets.into() },
            transcript: transcript.clone(),
        });
        self.progress.advance(1);
    }

    fn fail_job(&mut self, _job: usize, error: EngineError) {
        self.failure = Some(error);
    }

    fn wants_to_stop(&self) -> bool {
        self.failure.is_some() || self.observer.is_cancelled()
    }
}
