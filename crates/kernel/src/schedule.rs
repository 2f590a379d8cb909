//! Which sample begins next, and when. Handshakes wait for the network side by side, but are
//! spaced so that they seldom wait for the CPU.

use std::collections::VecDeque;

use pqshake_model::{Job, Nanos, Outcome, Sample, Side};

const ROUNDS: u64 = 10;
/// Starts are this many times a handshake's CPU cost apart, on average.
const HEADROOM: f64 = 2.5;
/// What the kernel and the relay are taken to spend on each connection, and on each packet.
const CONNECTION_COST: Nanos = Nanos::micros(300);
const PACKET_COST: Nanos = Nanos::micros(30);

pub(crate) struct Schedule<'a> {
    jobs: &'a [Job<'a>],
    states: Vec<State>,
    /// The jobs that take turns now: neighbours on one network.
    wave: VecDeque<usize>,
    next_wave: usize,
    /// The job of the latest start, and when that was.
    latest: Option<(usize, Nanos)>,
    next_start: Nanos,
    starts: u64,
}

struct State {
    next_index: u64,
    under_way: u64,
    /// From each of its starts to the next start of any job.
    time_had: Nanos,
    /// Of one handshake: as recorded at first, then following the live ones.
    cpu: Nanos,
    overhead: Nanos,
    is_withdrawn: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Turn {
    pub(crate) job: usize,
    pub(crate) index: u64,
    pub(crate) round: u32,
}

impl<'a> Schedule<'a> {
    pub(crate) fn new(jobs: &'a [Job<'a>]) -> Self {
        let state = |job: &Job| State {
            next_index: job.samples.start,
            under_way: 0,
            time_had: Nanos::ZERO,
            cpu: recorded_cpu(job),
            overhead: overhead(job),
            is_withdrawn: false,
        };
        let states = jobs.iter().map(state).collect();
        Self {
            jobs,
            states,
            wave: VecDeque::new(),
            next_wave: 0,
            latest: None,
            next_start: Nanos::ZERO,
            starts: 0,
        }
    }

    /// When the next sample may begin beside others. On an idle machine it need not wait.
    pub(crate) fn next_start(&self) -> Nanos {
        self.next_start
    }

    /// Begins the next sample, if there is one. Adds to `ended` the jobs found to be complete.
    pub(crate) fn begin(&mut self, now: Nanos, ended: &mut Vec<usize>) -> Option<Turn> {
        if let Some((job, then)) = self.latest.take() {
            self.states[job].time_had += now - then;
        }
        loop {
            let number = self.wave.pop_front().or_else(|| self.start_wave())?;
            let (job, state) = (&self.jobs[number], &mut self.states[number]);
            let by_count = (state.next_index - job.samples.start) * ROUNDS
                / (job.samples.end - job.samples.start).max(1);
            let by_time =
                job.duration.map_or(0, |duration| state.time_had.0 * ROUNDS / duration.0.max(1));
            let round = by_count.max(by_time);
            if state.is_withdrawn || round >= ROUNDS || job.samples.is_empty() {
                ended.extend((state.withdraw() && state.under_way == 0).then_some(number));
                continue;
            }
            let turn = Turn { job: number, index: state.next_index, round: round as u32 };
            state.next_index += 1;
            state.under_way += 1;
            // Even spacing could put every handshake's work on top of another's, an RTT apart.
            const GOLDEN_RATIO: f64 = 0.618_033_988_749_895;
            self.starts += 1;
            let unevenness = 0.75 + (self.starts as f64 * GOLDEN_RATIO).fract() / 2.0;
            self.next_start = now + (state.cpu + state.overhead).scaled(HEADROOM * unevenness);
            self.latest = Some((number, now));
            self.wave.push_back(number);
            return Some(turn);
        }
    }

    /// One of the job's samples is over. Says whether that was its last.
    pub(crate) fn finish(&mut self, job: usize, sample: &Sample) -> bool {
        let state = &mut self.states[job];
        if sample.outcome == Outcome::Complete && sample.cpu.server.is_some() {
            state.cpu = (state.cpu * 15 + sample.total_cpu()) / 16;
        }
        state.under_way -= 1;
        state.is_withdrawn && state.under_way == 0
    }

    /// The job begins no more samples.
    pub(crate) fn withdraw(&mut self, job: usize) {
        self.states[job].withdraw();
    }

    fn start_wave(&mut self) -> Option<usize> {
        let network = &self.jobs.get(self.next_wave)?.cell.network;
        let size = self.jobs[self.next_wave..]
            .iter()
            .take_while(|job| job.cell.network == *network)
            .count();
        self.wave.extend(self.next_wave..self.next_wave + size);
        self.next_wave += size;
        self.wave.pop_front()
    }
}

impl State {
    /// Says whether it was still taking turns.
    fn withdraw(&mut self) -> bool {
        !std::mem::replace(&mut self.is_withdrawn, true)
    }
}

/// How far apart the job's handshakes begin, on average, before any has been timed live.
pub fn spacing(job: &Job) -> Nanos {
    (recorded_cpu(job) + overhead(job)).scaled(HEADROOM)
}

fn recorded_cpu(job: &Job) -> Nanos {
    let transcripts = &job.recording.transcripts;
    let compute = transcripts.iter().flat_map(|each| Side::BOTH.map(|side| each.compute(side)));
    compute.sum::<Nanos>() / transcripts.len() as u64
}

fn overhead(job: &Job) -> Nanos {
    let packets = job.recording.transcripts[0].data_packets(job.cell.max_payload());
    CONNECTION_COST + PACKET_COST * packets
}
