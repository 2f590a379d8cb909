//! Plays one job's samples, and simulates only those that its memo lacks.

use std::ops::{ControlFlow, Range};

use pqshake_link::{Link, Seed};
use pqshake_model::{Handshake, Job, Sample, Sink};

use crate::connection::Log;
use crate::memo::Memo;
use crate::{Seeds, play};

pub(crate) struct Player<'a> {
    job: Job<'a>,
    cell_seed: Seed,
    /// `None` if the job needs packets, or if more than loss is left to chance.
    memo: Option<Memo>,
    log: Log,
}

impl<'a> Player<'a> {
    pub(crate) fn new(job: Job<'a>) -> Self {
        let has_memo = !job.trace && Link::only_loses_by_chance(&job.cell.network);
        Self {
            cell_seed: Seed::of_cell(job.seed, job.cell),
            memo: has_memo.then(|| Memo::new(job.recording.transcripts.len())),
            log: Log { packets: job.trace.then(Vec::new), ..Log::default() },
            job,
        }
    }

    /// `number` is the job's among those that the sink knows.
    pub(crate) fn run(
        &mut self,
        number: usize,
        samples: Range<u64>,
        sink: &mut dyn Sink,
    ) -> ControlFlow<()> {
        let recording = self.job.recording;
        for index in samples {
            if sink.wants_to_stop() {
                return ControlFlow::Break(());
            }
            let turn = recording.turn_of(index);
            let (sample, transcript) = (self.sample(index, turn), &recording.transcripts[turn]);
            sink.take(Handshake {
                job: number,
                sample,
                transcript,
                wire: &recording.wires[transcript.wire],
                packets: self.log.packets.as_deref().unwrap_or_default(),
                captured: None,
            });
        }
        sink.end_job(number);
        ControlFlow::Continue(())
    }

    fn sample(&mut self, index: u64, turn: usize) -> Sample {
        let (cell, seed) = (self.job.cell, self.cell_seed.of_sample(index));
        if let Some(earlier) = self.memo.as_ref().and_then(|memo| memo.find(cell, turn, seed)) {
            return Sample { index, ..*earlier };
        }
        let (transcript, seeds) =
            (&self.job.recording.transcripts[turn], Seeds { links: seed, hosts: seed });
        self.log.restart(self.memo.is_some());
        let sample = play(cell, transcript, seeds, index, &mut self.log);
        if let Some(memo) = self.memo.as_mut().filter(|_| self.log.is_repeatable) {
            memo.insert(cell, turn, seed, &self.log.senders, &sample);
        }
        sample
    }
}

#[cfg(test)]
mod tests {
    use pqshake_model::{Cell, Marks, Recording, Sides, Step, TlsSetup, Transcript, parse_netem};

    use super::*;

    /// The share of new samples that the memo has, once it has seen 1,000.
    fn share_found(netem: &str) -> f64 {
        let step = |needs, writes| Step { needs, writes, compute: "300us".parse().unwrap() };
        let transcript = Transcript {
            steps: Sides {
                client: vec![step(0, 1400), step(7000, 80)],
                server: vec![step(1400, 7000), step(1480, 0)],
            },
            marks: Marks { client_finished_end: 1480, ..Marks::default() },
            ..Transcript::default()
        };
        let cell = Cell::new(TlsSetup::new("g", "s"), parse_netem(netem).unwrap());
        let recording = Recording {
            setup: cell.setup(),
            transcripts: vec![transcript],
            wires: vec![Default::default()],
            compressed: None,
            operations: None,
        };
        let mut player = Player::new(Job::new(&cell, &recording, 1, 0..0));
        let _ = player.run(0, 0..1000, &mut |_: Handshake| {});
        let Player { memo: Some(memo), cell_seed, .. } = player else { return 0.0 };
        let found =
            (1000..2000).filter_map(|index| memo.find(&cell, 0, cell_seed.of_sample(index)));
        found.count() as f64 / 1000.0
    }

    #[test]
    fn samples_that_lose_little_need_no_simulation() {
        for delay in ["2ms", "15ms", "25ms", "100ms"] {
            assert_eq!(share_found(&format!("delay {delay} rate 100mbit")), 1.0, "{delay}");
        }
        assert!(share_found("delay 25ms loss 5%") > 0.5);
        assert_eq!(share_found("delay 25ms 1ms"), 0.0);
    }
}
