//! The sending half of a connection: which bytes go out when.

mod buffer;
mod congestion_window;
mod cubic;
mod hystart;
mod loss_probe;
mod rack;
mod recovery;
mod retransmission_timer;
mod rtt;
mod scoreboard;

use pqshake_model::Nanos;
use pqshake_model::tcp::{ByteRange, Segment};

use super::Config;
use super::opening::Opened;
use buffer::SendBuffer;
use congestion_window::CongestionWindow;
use loss_probe::Probe;
use rack::Rack;
use recovery::{Phase, Recovery};
use retransmission_timer::{Purpose, RetransmissionTimer};
pub(super) use rtt::RttEstimator;
use scoreboard::{AckNews, Scoreboard, Status};

#[derive(Debug)]
pub(super) struct Sender {
    config: Config,
    buffer: SendBuffer,
    peer_window_end: u32,
    /// Where the latest segment that was not full ends.
    short_segment_end: u32,
    board: Scoreboard,
    rtt: RttEstimator,
    window: CongestionWindow,
    rack: Rack,
    recovery: Recovery,
    timer: RetransmissionTimer,
    probe: Option<Probe>,
    probe_due: bool,
}

impl Sender {
    pub(super) fn new(opened: &Opened, peer_window: u32) -> Self {
        let config = opened.config;
        Self {
            config,
            buffer: SendBuffer::new(config.mss, opened.initial_window),
            peer_window_end: peer_window,
            short_segment_end: 0,
            board: Scoreboard::new(),
            rtt: RttEstimator::new(opened.rtt),
            window: CongestionWindow::new(config.congestion_control, opened.initial_window),
            rack: Rack::default(),
            recovery: Recovery::default(),
            timer: RetransmissionTimer::new(config.ticks),
            probe: None,
            probe_due: false,
        }
    }

    pub(super) fn write(&mut self, bytes: u32) {
        self.buffer.write(bytes, self.board.acknowledged());
    }

    pub(super) fn is_write_blocked(&self) -> bool {
        self.buffer.is_blocked()
    }

    pub(super) fn handle_ack(&mut self, now: Nanos, ack: &Segment) {
        self.peer_window_end = self.peer_window_end.max(ack.ack + ack.window);
        if self.board.outstanding() == 0 && self.probe.is_none() {
            return;
        }
        let (rack, least_rtt) = (&mut self.rack, self.rtt.least());
        let news = self.board.apply(ack, |sent| rack.note_delivery(now, sent, least_rtt));
        self.measure_rtt(now, ack, &news);
        self.settle_loss_probe(ack, &news);
        let found = self.update_recovery(now, ack, &news);

        if let Some(wait) = found.suspect_overdue_in {
            self.timer.set_reordering(now, wait);
        } else if news.advanced || self.sacks_data_sent_before_head(&news) {
            self.restart_timer(now);
        }
        if self.recovery.phase == Phase::FastRecovery {
            let made_headway = news.advanced && !found.losses.any;
            self.window.reduce_gradually(news.delivered, self.board.in_flight(), made_headway);
        } else if news.advanced {
            self.window.grow(now, news.delivered);
        }
        self.buffer.handle_ack(self.board.acknowledged(), self.window.segments());
    }

    pub(super) fn next_timer(&self) -> Nanos {
        self.timer.fires_at()
    }

    pub(super) fn handle_timer(&mut self, now: Nanos) {
        match self.timer.purpose() {
            Some(Purpose::Reordering) => self.handle_reordering_timer(now),
            Some(Purpose::LossProbe) => self.probe_due = true,
            Some(Purpose::Timeout) | None => self.handle_timeout(now),
        }
    }

    pub(super) fn poll_transmit(&mut self, now: Nanos) -> Option<ByteRange> {
        if std::mem::take(&mut self.probe_due) {
            return self.send_loss_probe(now);
        }
        let has_lost = self.board.count(Status::Lost) > 0 && self.recovery.may_retransmit();
        if !has_lost && self.buffer.accepted() == self.board.next_byte() {
            return None;
        }
        if self.board.in_flight() >= self.window.segments() && !self.recovery.timeout_repair_due {
            self.window.note_use(&self.board);
            return None;
        }
        if has_lost { self.retransmit(now) } else { self.send_new_data(now) }
    }

    pub(super) fn next_byte(&self) -> u32 {
        self.board.next_byte()
    }

    pub(super) fn rtt(&self) -> &RttEstimator {
        &self.rtt
    }

    pub(super) fn has_given_up(&self) -> bool {
        self.recovery.has_given_up
    }

    /// The size of the next new segment, if there is one and the peer has room for it.
    ///
    /// A write goes out as it is made; only bytes that a window held back join later ones.
    fn next_segment_bytes(&self) -> Option<u32> {
        let next = self.board.next_byte();
        let bytes = (self.buffer.accepted() - next).min(self.config.mss);
        (bytes > 0 && next + bytes <= self.peer_window_end).then_some(bytes)
    }

    fn send_new_data(&mut self, now: Nanos) -> Option<ByteRange> {
        let bytes = self.next_segment_bytes()?;
        if bytes < self.config.mss {
            // Nagle's algorithm (RFC 896) in Minshall's form: one short segment at a time.
            if self.config.nagle && self.short_segment_end > self.board.acknowledged() {
                return None;
            }
            self.short_segment_end = self.board.next_byte() + bytes;
        }
        let range = self.board.push(now, bytes);
        self.window.note_use(&self.board);
        if self.recovery.phase == Phase::Open {
            let head_sent = self.board.head().map_or(now, |head| head.time);
            self.timer.set_loss_probe(now, head_sent, &self.board, &self.rtt);
        } else if matches!(self.timer.purpose(), None | Some(Purpose::LossProbe)) {
            self.timer.set_timeout(now, &self.board, &self.rtt);
        }
        self.window.note_sent();
        Some(range)
    }

    fn retransmit(&mut self, now: Nanos) -> Option<ByteRange> {
        let range = self.board.retransmit_first_lost(now, self.config.mss)?;
        self.recovery.note_retransmission(self.config.ticks.timestamp(now));
        self.window.note_sent();
        let is_head = range.start == self.board.acknowledged();
        if is_head && self.timer.purpose() != Some(Purpose::Reordering) {
            self.timer.set_timeout(now, &self.board, &self.rtt);
        }
        Some(range)
    }

    /// Karn's rule (RFC 6298, section 3): only a timestamp can time a segment that was repeated.
    fn measure_rtt(&mut self, now: Nanos, ack: &Segment, news: &AckNews) {
        let sent_at = news.acked_sent_at.filter(|_| !news.acked_a_repeat).or(news.sacked_sent_at);
        let by_echo = || news.advanced.then(|| self.config.ticks.since_timestamp(ack.ts_echo, now));
        if let Some(sample) = sent_at.map(|sent_at| now - sent_at).or_else(by_echo) {
            self.rtt.add_sample(sample, self.board.acknowledged(), self.board.next_byte());
            self.window.note_rtt(now, sample, &self.board);
        }
    }

    /// Such a SACK says nothing of the head's latest transmission, which so gets more time.
    fn sacks_data_sent_before_head(&self, news: &AckNews) -> bool {
        news.sacked_sent_at.zip(self.board.head()).is_some_and(|(sent, head)| sent < head.time)
    }

    fn restart_timer(&mut self, now: Nanos) {
        if self.recovery.phase == Phase::Open && self.board.outstanding() > 0 {
            self.timer.set_loss_probe(now, now, &self.board, &self.rtt);
        } else {
            self.timer.set_timeout(now, &self.board, &self.rtt);
        }
    }
}
