//! The three-way handshake, and its SYN and SYN-ACK timers.

use pqshake_model::Nanos;
use pqshake_model::tcp::{SackBlocks, Segment, SegmentKind};

use super::Config;
use super::receive::initial_window;

/// RFC 6298, section 2.1.
const INITIAL_TIMEOUT: Nanos = Nanos::secs(1);
/// The sysctl `tcp_syn_retries`; linear timeouts come on top.
const SYN_RETRIES: u32 = 6;
/// The sysctl `tcp_synack_retries`.
const SYN_ACK_RETRIES: u32 = 5;

/// What the three-way handshake leaves to the connection.
#[derive(Debug)]
pub(super) struct Opened {
    pub(super) config: Config,
    pub(super) rtt: Nanos,
    pub(super) initial_window: u32,
}

/// The client, until a SYN-ACK comes.
#[derive(Debug)]
pub(crate) struct Connecting {
    config: Config,
    history: SynHistory,
    wait: Nanos,
    timer: Nanos,
}

impl Connecting {
    pub(super) fn new(config: Config) -> Self {
        Self {
            config,
            history: SynHistory::new(Nanos::ZERO),
            wait: INITIAL_TIMEOUT,
            timer: config.ticks.fires_at(Nanos::ZERO, INITIAL_TIMEOUT),
        }
    }

    pub(super) fn handle_segment(&mut self, now: Nanos, segment: &Segment) -> Option<Opened> {
        (segment.kind == SegmentKind::SynAck).then(|| self.history.open(self.config, now, segment))
    }

    pub(super) fn next_timer(&self) -> Nanos {
        self.timer
    }

    pub(super) fn handle_timer(&mut self, now: Nanos) {
        self.history.timeouts += 1;
        if self.history.timeouts > self.config.linear_syn_timeouts {
            self.wait = self.wait * 2;
        }
        self.history.due = !self.has_given_up();
        self.timer = self.config.ticks.fires_at(now, self.wait);
    }

    pub(super) fn poll_transmit(&mut self, now: Nanos) -> Option<Segment> {
        self.history.poll().then(|| segment(self.config, SegmentKind::Syn, now, 0))
    }

    pub(super) fn has_given_up(&self) -> bool {
        self.history.timeouts > SYN_RETRIES + self.config.linear_syn_timeouts
    }
}

/// The server, until its SYN-ACK is acknowledged.
#[derive(Debug)]
pub(crate) struct Listening {
    config: Config,
    request: Option<Request>,
    reset_due: bool,
}

#[derive(Debug)]
struct Request {
    history: SynHistory,
    /// That of the first SYN: later ones do not replace it.
    syn_timestamp: u32,
    repeats: ReplyLimit,
    timer: Nanos,
}

impl Listening {
    pub(super) fn new(config: Config) -> Self {
        Self { config, request: None, reset_due: false }
    }

    pub(super) fn handle_segment(&mut self, now: Nanos, segment: &Segment) -> Option<Opened> {
        match (segment.kind, &mut self.request) {
            (SegmentKind::Syn, None) => {
                self.request = Some(Request {
                    history: SynHistory::new(now),
                    syn_timestamp: segment.ts_value,
                    repeats: ReplyLimit::default(),
                    timer: self.config.ticks.fires_at(now, INITIAL_TIMEOUT),
                });
            }
            (SegmentKind::Syn, Some(request)) => {
                if request.repeats.allows(now) {
                    request.repeat(self.config, now);
                }
            }
            (_, Some(request)) => return Some(request.history.open(self.config, now, segment)),
            (_, None) => self.reset_due = true,
        }
        None
    }

    pub(super) fn next_timer(&self) -> Nanos {
        self.request.as_ref().map_or(Nanos::NEVER, |request| request.timer)
    }

    pub(super) fn handle_timer(&mut self, now: Nanos) {
        self.request.take_if(|request| request.history.timeouts >= SYN_ACK_RETRIES);
        if let Some(request) = &mut self.request {
            request.history.timeouts += 1;
            request.repeat(self.config, now);
        }
    }

    pub(super) fn poll_transmit(&mut self, now: Nanos) -> Option<Segment> {
        if std::mem::take(&mut self.reset_due) {
            return Some(segment(self.config, SegmentKind::Reset, now, 0));
        }
        let request = self.request.as_mut()?;
        let echo = request.syn_timestamp;
        request.history.poll().then(|| segment(self.config, SegmentKind::SynAck, now, echo))
    }
}

impl Request {
    fn repeat(&mut self, config: Config, now: Nanos) {
        self.history.due = true;
        self.timer = config.ticks.fires_at(now, INITIAL_TIMEOUT * (1 << self.history.timeouts));
    }
}

/// The sendings of one side's SYN or SYN-ACK.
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
        // RFC 5681 (section 3.1) starts from one segment after a lost SYN. Linux forgives one
        // repeat, as RFC 6928 (section 2) advises, and any that the echo shows to be needless.
        let first_got_through = reply.ts_echo == config.ticks.timestamp(self.first_sent);
        let congested = self.sent > 2 && self.timeouts > 0 && !first_got_through;
        Opened { config, rtt, initial_window: if congested { 1 } else { config.initial_window } }
    }
}

/// The sysctl `tcp_invalid_ratelimit`: a repeated SYN gets an answer only every 500 ms.
#[derive(Debug, Default)]
pub(super) struct ReplyLimit {
    quiet_until: Nanos,
}

impl ReplyLimit {
    pub(super) fn allows(&mut self, now: Nanos) -> bool {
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
