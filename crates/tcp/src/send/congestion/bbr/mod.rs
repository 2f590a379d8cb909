//! BBR version 1, which Linux has. Sections are those of draft-cardwell-iccrg-bbr-congestion-control-00.
//!
//! It paces at a multiple of the bandwidth that it has seen, and keeps a multiple of the
//! bandwidth-delay product in flight. Rates are in segments a second, unless they are the pacer's.

mod path;
mod policer;

use pqshake_model::Nanos;

use super::feedback::Feedback;
use super::window::CongestionWindow;
use crate::opening::Opened;
use crate::send::burst_size::{MIN_BURST_SEGMENTS, bytes_by_rate};
use crate::send::pacer::Pacer;
use crate::send::phase::Phase;
use crate::send::scoreboard::Scoreboard;
use path::Path;
use policer::Policer;

/// Section 4.3.2.1: 2 / ln 2, which doubles the rate each round trip.
const STARTUP_GAIN: f64 = 2.885;
/// Section 4.3.4.1.
const CYCLE_GAINS: [f64; 8] = [1.25, 0.75, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0];
const CYCLE_WINDOW_GAIN: f64 = 2.0;
/// Linux paces 1% under the estimate, so that queues drain.
const PACING_MARGIN: f64 = 0.99;
pub(super) const FIRST_PACING_GAIN: f64 = STARTUP_GAIN * PACING_MARGIN;
/// Section 4.3.2.2: the pipe is full after three round trips with less growth than this.
const FULL_PIPE_GROWTH: f64 = 1.25;
const FULL_PIPE_ROUNDS: u32 = 3;
/// Section 4.2.3.3.
const MIN_WINDOW: u32 = 4;
/// The window grows regardless until the usual initial one has been delivered.
const FIRST_DELIVERIES: u32 = 9;
/// Section 4.3.5.
const PROBE_RTT_DURATION: Nanos = Nanos::millis(200);

#[derive(Debug)]
pub(crate) struct Bbr {
    mss: u32,
    mode: Mode,
    path: Path,
    policer: Policer,
    /// The bandwidth that startup has to beat, and the rounds in which it has not.
    plateau: (f64, u32),
    is_pipe_full: bool,
    /// The window before loss recovery or ProbeRTT cut it.
    saved_window: u32,
    prior_phase: Phase,
    /// In the first round of recovery, one segment leaves for each that arrives.
    conserves_packets: bool,
    is_restarting: bool,
    entropy: u64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Mode {
    Startup,
    Drain,
    ProbeBandwidth {
        step: usize,
        since: Nanos,
    },
    /// It lasts for a time and a round trip, which both begin once little is in flight.
    ProbeRtt {
        until: Option<Nanos>,
        has_had_round: bool,
    },
}

/// Section 4.2.2: single segments below 1.2 Mbit/s.
pub(super) fn min_burst_segments(pacing_rate: f64) -> u32 {
    if pacing_rate < 1.2e6 / 8.0 { 1 } else { MIN_BURST_SEGMENTS }
}

impl Bbr {
    pub(super) fn new(opened: &Opened) -> Self {
        Self {
            mss: opened.config.mss,
            mode: Mode::Startup,
            path: Path::new(opened.at, opened.rtt),
            policer: Policer::Unseen,
            plateau: (0.0, 0),
            is_pipe_full: false,
            saved_window: 0,
            prior_phase: Phase::Open,
            conserves_packets: false,
            is_restarting: false,
            entropy: opened.config.ticks.entropy(),
        }
    }

    pub(super) fn handle_ack(
        &mut self,
        ack: &Feedback,
        window: &mut CongestionWindow,
        pacer: &mut Pacer,
        board: &mut Scoreboard,
    ) {
        let is_new_round = self.update_path(ack, window.segments(), board);
        self.advance_mode(ack, pacer, board.in_flight());
        self.probe_rtt(ack, is_new_round, window, board);
        self.set_pacing_rate(pacer, self.pacing_gain());
        if ack.delivered > 0 {
            window.set(self.next_window(ack, window.segments(), pacer, board));
        }
        if let Mode::ProbeRtt { .. } = self.mode {
            window.set(window.segments().min(MIN_WINDOW));
        }
    }

    /// Section 4.3.4.4: after the application's pause, it sends at the bandwidth and no faster.
    pub(super) fn restart(&mut self, now: Nanos, window: &mut CongestionWindow, pacer: &mut Pacer) {
        self.is_restarting = true;
        self.path.restart_excess(now);
        match self.mode {
            Mode::ProbeBandwidth { .. } => self.set_pacing_rate(pacer, 1.0),
            _ => self.end_probe_rtt_if_due(now, window),
        }
    }

    /// Section 4.2.3.4.
    pub(super) fn save_window(&mut self, window: u32) {
        let is_cut = self.prior_phase.is_recovering() || matches!(self.mode, Mode::ProbeRtt { .. });
        self.saved_window = if is_cut { self.saved_window.max(window) } else { window };
    }

    pub(super) fn handle_timeout(&mut self, board: &Scoreboard) {
        (self.prior_phase, self.plateau.0) = (Phase::Loss, 0.0);
        self.policer.observe(true, true, board, self.mss);
    }

    pub(super) fn undo(&mut self) {
        (self.plateau, self.policer) = ((0.0, 0), Policer::Unseen);
    }

    /// Returns whether the ACK begins a round trip.
    fn update_path(&mut self, ack: &Feedback, window: u32, board: &Scoreboard) -> bool {
        let Some(sample) = &ack.sample else { return false };
        let is_new_round = self.path.count_round(sample, board.delivery.delivered());
        self.conserves_packets &= !is_new_round;
        if is_new_round
            && matches!(self.mode, Mode::ProbeBandwidth { .. })
            && self.policer.expires()
        {
            self.begin_cycle(ack.now);
        } else if sample.is_app_limited {
            self.policer.dismiss();
        } else {
            self.policer.observe(ack.lost > 0, is_new_round, board, self.mss);
        }
        self.path.add_sample(sample);
        self.path.note_excess(ack, is_new_round, self.bandwidth(), window);
        if is_new_round && !sample.is_app_limited && !self.is_pipe_full {
            let (bandwidth, (level, rounds)) = (self.path.bandwidth(), self.plateau);
            self.plateau = if bandwidth >= level * FULL_PIPE_GROWTH {
                (bandwidth, 0)
            } else {
                (level, rounds + 1)
            };
            self.is_pipe_full = self.plateau.1 >= FULL_PIPE_ROUNDS;
        }
        is_new_round
    }

    /// Sections 4.3.3 and 4.3.4.3.
    fn advance_mode(&mut self, ack: &Feedback, pacer: &Pacer, in_flight: u32) {
        let gain = self.pacing_gain();
        // What will be in flight when the pacer next lets a burst go.
        let at_departure = |in_flight: u32| {
            let leaving = self.bandwidth() * (pacer.next_departure() - ack.now).as_secs();
            let burst = if gain > 1.0 { self.burst_segments(pacer) } else { 0 };
            (in_flight + burst).saturating_sub(leaving as u32)
        };
        let target = |gain| self.target_window(self.path.bandwidth(), gain, 0, pacer);
        match self.mode {
            Mode::ProbeBandwidth { step, since } => {
                let (is_long, in_flight) =
                    (ack.now - since > self.path.min_rtt, at_departure(ack.prior_in_flight));
                let is_over = match gain.total_cmp(&1.0) {
                    std::cmp::Ordering::Greater => {
                        is_long && (ack.lost > 0 || in_flight >= target(gain))
                    }
                    std::cmp::Ordering::Less => is_long || in_flight <= target(1.0),
                    std::cmp::Ordering::Equal => is_long,
                };
                if is_over {
                    self.mode = Mode::ProbeBandwidth {
                        step: (step + 1) % CYCLE_GAINS.len(),
                        since: ack.now,
                    };
                }
            }
            Mode::Startup | Mode::Drain if self.is_pipe_full => {
                match at_departure(in_flight) <= target(1.0) {
                    true => self.begin_cycle(ack.now),
                    false => self.mode = Mode::Drain,
                }
            }
            Mode::Startup | Mode::Drain | Mode::ProbeRtt { .. } => {}
        }
    }

    /// Section 4.3.4.2: at a random step, but not the one that drains.
    fn begin_cycle(&mut self, now: Nanos) {
        let choices = CYCLE_GAINS.len() as u64 - 1;
        let step = (2 + self.entropy % choices) as usize % CYCLE_GAINS.len();
        self.entropy /= choices;
        self.mode = Mode::ProbeBandwidth { step, since: now };
    }

    /// Section 4.3.5.
    fn probe_rtt(
        &mut self,
        ack: &Feedback,
        is_new_round: bool,
        window: &mut CongestionWindow,
        board: &mut Scoreboard,
    ) {
        let has_expired = self.path.add_rtt(ack.now, ack.rtt);
        if has_expired && !self.is_restarting && !matches!(self.mode, Mode::ProbeRtt { .. }) {
            self.mode = Mode::ProbeRtt { until: None, has_had_round: false };
            self.save_window(window.segments());
        }
        self.is_restarting &= ack.delivered == 0;
        let Mode::ProbeRtt { until, has_had_round } = &mut self.mode else { return };
        board.delivery.mark_app_limited(board.in_flight());
        if until.is_some() {
            *has_had_round |= is_new_round;
            if *has_had_round {
                self.end_probe_rtt_if_due(ack.now, window);
            }
        } else if board.in_flight() <= MIN_WINDOW {
            *until = Some(ack.now + PROBE_RTT_DURATION);
            self.path.restart_round(board.delivery.delivered());
        }
    }

    fn end_probe_rtt_if_due(&mut self, now: Nanos, window: &mut CongestionWindow) {
        if matches!(self.mode, Mode::ProbeRtt { until: Some(until), .. } if now > until) {
            self.path.confirm_min_rtt(now);
            window.set(window.segments().max(self.saved_window));
            self.mode = Mode::Startup;
            if self.is_pipe_full {
                self.begin_cycle(now);
            }
        }
    }

    /// Section 4.2.1: until the pipe is full, the rate only rises.
    fn set_pacing_rate(&self, pacer: &mut Pacer, gain: f64) {
        let rate = gain * PACING_MARGIN * self.bandwidth() * f64::from(self.mss);
        pacer.rate = if self.is_pipe_full { rate } else { pacer.rate.max(rate) };
    }

    /// Sections 4.2.3.4 and 4.2.3.6.
    fn next_window(
        &mut self,
        ack: &Feedback,
        window: u32,
        pacer: &Pacer,
        board: &Scoreboard,
    ) -> u32 {
        let (mut window, conserving) =
            (window.saturating_sub(ack.lost).max(1), board.in_flight() + ack.delivered);
        let prior = std::mem::replace(&mut self.prior_phase, ack.phase);
        if ack.phase == Phase::FastRecovery && prior != Phase::FastRecovery {
            (self.conserves_packets, window) = (true, conserving);
            self.path.restart_round(board.delivery.delivered());
        } else if prior.is_recovering() && !ack.phase.is_recovering() {
            (self.conserves_packets, window) = (false, window.max(self.saved_window));
        }
        if self.conserves_packets {
            return window.max(conserving);
        }
        let gain = match self.mode {
            Mode::Startup | Mode::Drain => STARTUP_GAIN,
            Mode::ProbeBandwidth { .. } => CYCLE_WINDOW_GAIN,
            Mode::ProbeRtt { .. } => 1.0,
        };
        let excess =
            if self.is_pipe_full { self.path.excess_allowance(self.bandwidth()) } else { 0 };
        let target = self.target_window(self.bandwidth(), gain, excess, pacer);
        if self.is_pipe_full {
            window = target.min(window + ack.delivered);
        } else if window < target || board.delivery.delivered() < FIRST_DELIVERIES {
            window += ack.delivered;
        }
        window.max(MIN_WINDOW)
    }

    /// Section 4.2.3.2, with room for three bursts. It is even, since a lone segment's ACK is delayed.
    fn target_window(&self, bandwidth: f64, gain: f64, excess: u32, pacer: &Pacer) -> u32 {
        let product = (gain * bandwidth * self.path.min_rtt.as_secs()).ceil() as u32;
        let to_probe =
            if matches!(self.mode, Mode::ProbeBandwidth { step: 0, .. }) { 2 } else { 0 };
        (product + excess + 3 * self.burst_segments(pacer)).next_multiple_of(2) + to_probe
    }

    fn burst_segments(&self, pacer: &Pacer) -> u32 {
        (bytes_by_rate(pacer.rate) / self.mss).max(min_burst_segments(pacer.rate))
    }

    fn bandwidth(&self) -> f64 {
        self.policer.rate().unwrap_or(self.path.bandwidth())
    }

    fn pacing_gain(&self) -> f64 {
        match self.mode {
            Mode::Startup => STARTUP_GAIN,
            Mode::Drain => 1.0 / STARTUP_GAIN,
            Mode::ProbeBandwidth { step, .. } if self.policer.rate().is_none() => CYCLE_GAINS[step],
            Mode::ProbeBandwidth { .. } | Mode::ProbeRtt { .. } => 1.0,
        }
    }
}
