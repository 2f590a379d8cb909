//! Which sample begins next, and when. Handshakes wait for the network side by side, but are
//! spaced so that they seldom wait for the CPU.

use std::collections::VecDeque;

use pqshake_model::{Job, Nanos, Outcome, Sample, Side};

const ROUNDS: u64 = pqshake_model::ROUNDS as u64;
/// The mean time between starts, as a multiple of a handshake's CPU cost.
const HEADROOM: f64 = 2.5;
/// Less will do where waits for the CPU hardly show: the RTT is at least `LONG_RTT` times that cost,
/// and there is enough loss to make the upper percentiles.
const LOSSY_HEADROOM: f64 = 1.75;
const LONG_RTT: u64 = 30;
const HIGH_LOSS: f64 = 0.02;
/// What the kernel and the relay are taken to spend on each connection, and on each packet.
const CONNECTION_COST: Nanos = Nanos::micros(300);
const PACKET_COST: Nanos = Nanos::micros(30);

pub(crate) struct Schedule<'a> {
    jobs: &'a [Job<'a>],
    states: Vec<State>,
    /// The jobs that are being interleaved now, which are adjacent and share a network.
    batch: VecDeque<usize>,
    next_batch: usize,
    /// The job of the latest start, and when that was.
    latest: Option<(usize, Nanos)>,
    next_start: Nanos,
    starts: u64,
}

struct State {
    next_index: u64,
    in_flight: u64,
    /// The job's share of the time: the sum from each of its starts to the next start of any job.
    elapsed: Nanos,
    /// The CPU time of one handshake: the recorded time at first, then a moving average of live
    /// ones.
    cpu: Nanos,
    /// The same for the other programs, whose time the recording lacks.
    process_cpu: Nanos,
    overhead: Nanos,
    is_stopped: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct SampleId {
    pub(crate) job: usize,
    pub(crate) index: u64,
    pub(crate) round: u32,
}

impl<'a> Schedule<'a> {
    pub(crate) fn new(jobs: &'a [Job<'a>]) -> Self {
        let state = |job: &Job| State {
            next_index: job.samples.start,
            in_flight: 0,
            elapsed: Nanos::ZERO,
            cpu: recorded_cpu(job),
            process_cpu: Nanos::ZERO,
            overhead: overhead(job),
            is_stopped: false,
        };
        let states = jobs.iter().map(state).collect();
        let (batch, next_batch, latest, next_start, starts) = Default::default();
        Self { jobs, states, batch, next_batch, latest, next_start, starts }
    }

    /// When the next sample may begin. If no other is in flight, it need not wait.
    pub(crate) fn next_start(&self) -> Nanos {
        self.next_start
    }

    /// Begins the next sample, if there is one. Adds to `ended` the jobs found to be complete.
    pub(crate) fn begin(&mut self, now: Nanos, ended: &mut Vec<usize>) -> Option<SampleId> {
        if let Some((job, then)) = self.latest.take() {
            self.states[job].elapsed += now - then;
        }
        loop {
            let number = self.batch.pop_front().or_else(|| self.start_batch())?;
            let (job, state) = (&self.jobs[number], &mut self.states[number]);
            let round_of = |index: u64| {
                (index - job.samples.start) * ROUNDS / (job.samples.end - job.samples.start).max(1)
            };
            let by_time =
                job.duration.map_or(0, |duration| state.elapsed.0 * ROUNDS / duration.0.max(1));
            let round = round_of(state.next_index).max(by_time);
            if state.is_stopped || round >= ROUNDS || job.samples.is_empty() {
                if !state.is_stopped && state.in_flight == 0 {
                    ended.push(number);
                }
                state.is_stopped = true;
                continue;
            }
            let reordered =
                job.order.iter().nth_back((job.samples.end - 1 - state.next_index) as usize);
            let (index, round) = match reordered {
                Some(&index) => (index, round_of(index)),
                None => (state.next_index, round),
            };
            let id = SampleId { job: number, index, round: round as u32 };
            state.next_index += 1;
            state.in_flight += 1;
            self.space_after(number, now);
            self.latest = Some((number, now));
            self.batch.push_back(number);
            return Some(id);
        }
    }

    /// Sets the next start, after one of the job's handshakes that begins now.
    pub(crate) fn space_after(&mut self, job: usize, now: Nanos) {
        let state = &self.states[job];
        // Even spacing could make each handshake compute just as an earlier one does.
        const GOLDEN_RATIO: f64 = 0.618_033_988_749_895;
        self.starts += 1;
        let jitter = 0.75 + (self.starts as f64 * GOLDEN_RATIO).fract() / 2.0;
        let cost = state.cpu.max(state.process_cpu) + state.overhead;
        self.next_start = now + spacing_for(&self.jobs[job], cost).scaled(jitter);
    }

    /// Another program has been seen to take this much CPU time for a handshake.
    pub(crate) fn expect_cpu(&mut self, job: usize, cpu: Nanos) {
        let expected = &mut self.states[job].process_cpu;
        *expected = if cpu > *expected * 2 { cpu } else { (*expected * 15 + cpu) / 16 };
    }

    /// Accounts for a finished sample, and returns whether it was the job's last.
    pub(crate) fn finish(&mut self, job: usize, sample: &Sample) -> bool {
        let state = &mut self.states[job];
        if sample.outcome == Outcome::Complete && sample.cpu.server.is_some() {
            state.cpu = (state.cpu * 15 + sample.total_cpu()) / 16;
        }
        state.in_flight -= 1;
        state.is_stopped && state.in_flight == 0
    }

    /// The job begins no more samples.
    pub(crate) fn stop(&mut self, job: usize) {
        self.states[job].is_stopped = true;
    }

    fn start_batch(&mut self) -> Option<usize> {
        let network = &self.jobs.get(self.next_batch)?.cell.network;
        let rest = &self.jobs[self.next_batch..];
        let size = rest.iter().take_while(|job| job.cell.network == *network).count();
        self.batch.extend(self.next_batch..self.next_batch + size);
        self.next_batch += size;
        self.batch.pop_front()
    }
}

/// How far apart the job's handshakes begin, on average, before any has been timed live.
pub fn spacing(job: &Job) -> Nanos {
    spacing_for(job, recorded_cpu(job) + overhead(job))
}

fn spacing_for(job: &Job, cost: Nanos) -> Nanos {
    let network = &job.cell.network;
    let hides_waits = network.rtt >= cost * LONG_RTT && network.loss.mean().fraction() >= HIGH_LOSS;
    cost.scaled(if hides_waits { LOSSY_HEADROOM } else { HEADROOM })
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
