//! The three-way handshake, and its SYN and SYN-ACK timers.

use pqshake_model::Nanos;
use pqshake_model::tcp::{SackBlocks, Segment, SegmentKind};

use crate::config::Config;
use crate::receive::initial_window;
use crate::ticks::Deadline;

/// RFC 6298, section 2.1.
const INITIAL_TIMEOUT: Nanos = Nanos::secs(1);
/// The sysctl `tcp_syn_retries`; linear timeouts come on top.
const SYN_RETRIES: u32 = 6;
/// The sysctl `tcp_synack_retries`.
const SYN_ACK_RETRIES: u32 = 5;

/// The result of the three-way handshake.
#[derive(Debug)]
pub(crate) struct Opened {
    pub(crate) config: Config,
    pub(crate) rtt: Nanos,
    pub(crate) initial_window: u32,
    pub(crate) at: Nanos,
    pub(crate) timeouts: u32,
}

/// The client, until a SYN-ACK comes.
#[derive(Debug)]
pub(crate) struct Connecting {
    config: Config,
    history: SynHistory,
    wait: Nanos,
    timer: Deadline,
}

impl Connecting {
    pub(crate) fn new(config: Config) -> Self {
        Self {
            config,
            history: SynHistory::new(Nanos::ZERO),
            wait: INITIAL_TIMEOUT,
            timer: config.ticks.deadline(Nanos::ZERO, INITIAL_TIMEOUT),
        }
    }

    pub(crate) fn handle_segment(&mut self, now: Nanos, segment: &Segment) -> Option<Opened> {
        (segment.kind == SegmentKind::SynAck).then(|| self.history.open(self.config, now, segment))
    }

    pub(crate) fn timer(&self) -> Deadline {
        self.timer
    }

    pub(crate) fn handle_timer(&mut self, now: Nanos) {
        self.history.timeouts += 1;
        if self.history.timeouts > self.config.linear_syn_timeouts {
            self.wait = self.wait * 2;
        }
        self.history.due = !self.has_given_up();
        self.timer = self.config.ticks.deadline(now, self.wait);
    }

    pub(crate) fn poll_transmit(&mut self, now: Nanos) -> Option<Segment> {
        let is_due = self.history.poll();
        is_due.then(|| segment(self.config, SegmentKind::Syn, now, 0))
    }

    pub(crate) fn timeouts(&self) -> u32 {
        self.history.timeouts
    }

    pub(crate) fn has_given_up(&self) -> bool {
        self.history.timeouts > SYN_RETRIES + self.config.linear_syn_timeouts
    }
}

/// The server, until its SYN-ACK is acknowledged.
#[derive(Debug)]
pub(crate) struct Listening {
    config: Config,
    request: Option<Request>,
    reset_due: bool,
    /// Of all its requests.
    timeouts: u32,
}

#[derive(Debug)]
struct Request {
    history: SynHistory,
    /// The first SYN's timestamp. Retransmitted SYNs do not replace it.
    syn_timestamp: u32,
    replies: ReplyLimit,
    timer: Deadline,
}

impl Listening {
    pub(crate) fn new(config: Config) -> Self {
        Self { config, request: None, reset_due: false, timeouts: 0 }
    }

    pub(crate) fn handle_segment(&mut self, now: Nanos, segment: &Segment) -> Option<Opened> {
        match (segment.kind, &mut self.request) {
            (SegmentKind::Syn, None) => {
                self.request = Some(Request {
                    history: SynHistory::new(now),
                    syn_timestamp: segment.ts_value,
                    replies: ReplyLimit::default(),
                    timer: self.config.ticks.deadline(now, INITIAL_TIMEOUT),
                });
            }
            (SegmentKind::Syn, Some(request)) => {
                if request.replies.try_reply(now) {
                    request.retransmit(self.config, now);
                }
            }
            (_, Some(request)) => return Some(request.history.open(self.config, now, segment)),
            (_, None) => self.reset_due = true,
        }
        None
    }

    pub(crate) fn timeouts(&self) -> u32 {
        self.timeouts
    }

    pub(crate) fn timer(&self) -> Deadline {
        self.request.as_ref().map_or(Deadline::NEVER, |request| request.timer)
    }

    pub(crate) fn handle_timer(&mut self, now: Nanos) {
        self.request.take_if(|request| request.history.timeouts >= SYN_ACK_RETRIES);
        if let Some(request) = &mut self.request {
            self.timeouts += 1;
            request.history.timeouts += 1;
            request.retransmit(self.config, now);
        }
    }

    pub(crate) fn poll_transmit(&mut self, now: Nanos) -> Option<Segment> {
        if std::mem::take(&mut self.reset_due) {
            return Some(segment(self.config, SegmentKind::Reset, now, 0));
        }
        let request = self.request.as_mut()?;
        let is_due = request.history.poll();
        is_due.then(|| segment(self.config, SegmentKind::SynAck, now, request.syn_timestamp))
    }
}

impl Request {
    fn retransmit(&mut self, config: Config, now: Nanos) {
        self.history.due = true;
        self.timer = config.ticks.deadline(now, INITIAL_TIMEOUT * (1 << self.history.timeouts));
    }
}

/// The transmissions of one side's SYN or SYN-ACK.
#[derive(Debug)]
struct SynHistory {
    first_sent: Nanos,
    sent: u32,
    timeouts: u32,
    due: bool,
}

impl SynHistory {
    fn new(now: Nanos) -> Self {
        Self { first_sent: now, sent: 0, timeouts: 0, due: true }
    }

    fn poll(&mut self) -> bool {
        self.sent += u32::from(self.due);
        std::mem::take(&mut self.due)
    }

    fn open(&self, config: Config, now: Nanos, reply: &Segment) -> Opened {
        let rtt = match self.sent {
            1 => now - self.first_sent,
            _ => config.ticks.since_timestamp(reply.ts_echo, now),
        };
        // RFC 5681 (section 3.1) starts from one segment after a lost SYN. Linux ignores one
        // retransmission, as RFC 6928 (section 2) advises, and any that the echo shows to be spurious.
        let first_arrived = reply.ts_echo == config.ticks.timestamp(self.first_sent);
        let congested = self.sent > 2 && self.timeouts > 0 && !first_arrived;
        let initial_window = if congested { 1 } else { config.initial_window };
        Opened { config, rtt, initial_window, at: now, timeouts: self.timeouts }
    }
}

/// The sysctl `tcp_invalid_ratelimit`: retransmitted SYNs get at most one reply every 500 ms.
#[derive(Debug, Default)]
pub(crate) struct ReplyLimit {
    quiet_until: Nanos,
}

impl ReplyLimit {
    pub(crate) fn try_reply(&mut self, now: Nanos) -> bool {
        let allowed = now >= self.quiet_until;
        if allowed {
            self.quiet_until = now + Nanos::millis(500);
        }
        allowed
    }
}

fn segment(config: Config, kind: SegmentKind, now: Nanos, ts_echo: u32) -> Segment {
    Segment {
        kind,
        seq: 0,
        len: 0,
        ack: 0,
        window: initial_window(config),
        sack: SackBlocks::default(),
        ts_value: config.ticks.timestamp(now),
        ts_echo,
    }
}
