//! Engines report events. Each metric is defined here, once, as the time between two of them.

use crate::{Keyword, Marks, Nanos, Side, TlsSetup};

/// A moment in a handshake. *Written* means handed to the transport; *arrived*, delivered in order.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Event {
    ConnectCalled,
    Connected,
    ClientHelloWritten,
    ClientHelloArrived,
    ServerHelloWritten,
    ServerHelloArrived,
    ClientFinishedWritten,
    ClientFinishedArrived,
    /// The server has accepted the client's Finished.
    ServerDone,
    /// The record with the response's header.
    FirstByteArrived,
    LastByteArrived,
    /// These two are on the process's own clock, since it starts before the call to connect.
    ClientStarted,
    ClientExited,
}

/// When each event first happened, as far as the source could see.
///
/// One that has not happened is at [`Nanos::NEVER`], which takes half the room of an `Option`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Events([Nanos; Event::ClientExited as usize + 1]);

impl Default for Events {
    #[inline]
    fn default() -> Self {
        Self([Nanos::NEVER; _])
    }
}

impl Events {
    #[inline]
    pub fn get(&self, event: Event) -> Option<Nanos> {
        Some(self.0[event as usize]).filter(|time| *time != Nanos::NEVER)
    }

    /// Records the event, unless it has happened before.
    #[inline]
    pub fn record(&mut self, event: Event, time: Nanos) {
        self.0[event as usize] = self.get(event).unwrap_or(time);
    }

    /// Leaves out what happens inside the server, which cannot be seen in another program.
    pub fn hide_server(&mut self) {
        self.0[Event::ServerHelloWritten as usize] = Nanos::NEVER;
        self.0[Event::ServerDone as usize] = Nanos::NEVER;
    }

    /// Records the events reached when `writer` has written its first `bytes`.
    #[inline]
    pub fn record_written(&mut self, marks: &Marks, writer: Side, bytes: u32, time: Nanos) {
        for_each_reached(marks, writer, bytes, |written, _| self.record(written, time));
    }

    /// Records the events reached when the first `bytes` from `writer` have arrived.
    #[inline]
    pub fn record_arrived(&mut self, marks: &Marks, writer: Side, bytes: u32, time: Nanos) {
        for_each_reached(marks, writer, bytes, |_, arrived| self.record(arrived, time));
        if let Some(response) = marks.response.filter(|_| writer == Side::Server) {
            for (end, event) in [
                (response.header_end, Event::FirstByteArrived),
                (response.end, Event::LastByteArrived),
            ] {
                if bytes >= end {
                    self.record(event, time);
                }
            }
        }
    }

    /// Records the events reached when `side` has processed the first `bytes` from its peer.
    #[inline]
    pub fn record_computed(&mut self, marks: &Marks, side: Side, bytes: u32, time: Nanos) {
        if side == Side::Server && bytes >= marks.client_finished_end {
            self.record(Event::ServerDone, time);
        }
    }
}

/// Gives `visit` the written and the arrived event of each message within the writer's first `bytes`.
#[inline]
fn for_each_reached(marks: &Marks, writer: Side, bytes: u32, mut visit: impl FnMut(Event, Event)) {
    use Event::*;
    if writer == Side::Client && bytes >= marks.client_hello_end {
        visit(ClientHelloWritten, ClientHelloArrived);
    }
    if writer == Side::Server && bytes >= marks.server_hello_end {
        visit(ServerHelloWritten, ServerHelloArrived);
    }
    if writer == Side::Client && bytes >= marks.client_finished_end {
        visit(ClientFinishedWritten, ClientFinishedArrived);
    }
}

crate::keywords! {
    /// A time that a sample carries, by its column's name.
    Metric, "metric" {
        Connect = "connect_ms",
        Handshake = "handshake_ms",
        Total = "total_ms",
        ServerDone = "server_done_ms",
        TapA = "tap_a_ms",
        TapB = "tap_b_ms",
        Tap = "tap_ms",
        SendA = "send_a_ms",
        SendB = "send_b_ms",
        FirstByte = "first_byte_ms",
        LastByte = "last_byte_ms",
        Process = "process_ms",
    }
}

impl Metric {
    /// The metric's value, if both of its events were seen.
    #[inline]
    pub fn of(self, events: &Events) -> Option<Nanos> {
        let (from, to) = self.span();
        Some(events.get(to)? - events.get(from)?)
    }

    /// The default metric for this kind of handshake.
    pub fn usual_for(tls: &TlsSetup) -> Self {
        match tls {
            TlsSetup { response: Some(_), .. } => Metric::LastByte,
            _ if tls.handshake.mutual => Metric::ServerDone,
            _ => Metric::Total,
        }
    }

    pub fn needs_response(self) -> bool {
        matches!(self, Metric::FirstByte | Metric::LastByte)
    }

    /// What figures and tables call it, as within a sentence.
    pub fn title(self) -> &'static str {
        match self {
            Metric::Connect => "connect time",
            Metric::Handshake => "TLS handshake time",
            Metric::Total => "total time",
            Metric::ServerDone => "time until the server is done",
            Metric::TapA => "wire time to ServerHello",
            Metric::TapB => "wire time after ServerHello",
            Metric::Tap => "wire time",
            Metric::SendA => "time to ServerHello",
            Metric::SendB => "time after ServerHello",
            Metric::FirstByte => "time to first byte",
            Metric::LastByte => "time to last byte",
            Metric::Process => "process time",
        }
    }

    /// What is timed, in a few words for a caption.
    pub fn meaning(self) -> String {
        let (from, to) = self.span();
        format!("from {} to {}", describe(from), describe(to))
    }

    /// The side at which it ends, if it counts from the call to connect.
    pub fn ends_at(self) -> Option<Side> {
        match self.span() {
            (Event::ConnectCalled, Event::ServerDone) => Some(Side::Server),
            (Event::ConnectCalled, _) => Some(Side::Client),
            _ => None,
        }
    }

    /// Reads a metric's name, with or without its `_ms`.
    pub fn parse_loosely(text: &str) -> Result<Self, crate::Invalid> {
        Self::parse(&format!("{text}_ms")).or_else(|_| Self::parse(text))
    }

    #[inline]
    fn span(self) -> (Event, Event) {
        use Event::*;
        match self {
            Metric::Connect => (ConnectCalled, Connected),
            Metric::Handshake => (Connected, ClientFinishedWritten),
            Metric::Total => (ConnectCalled, ClientFinishedWritten),
            Metric::ServerDone => (ConnectCalled, ServerDone),
            Metric::TapA => (ClientHelloArrived, ServerHelloArrived),
            Metric::TapB => (ServerHelloArrived, ClientFinishedArrived),
            Metric::Tap => (ClientHelloArrived, ClientFinishedArrived),
            Metric::SendA => (ClientHelloWritten, ServerHelloWritten),
            Metric::SendB => (ServerHelloWritten, ClientFinishedWritten),
            Metric::FirstByte => (ConnectCalled, FirstByteArrived),
            Metric::LastByte => (ConnectCalled, LastByteArrived),
            Metric::Process => (ClientStarted, ClientExited),
        }
    }
}

fn describe(event: Event) -> &'static str {
    match event {
        Event::ConnectCalled => "the call to connect",
        Event::Connected => "connect's return",
        Event::ClientHelloWritten => "the writing of ClientHello",
        Event::ClientHelloArrived => "the arrival of ClientHello",
        Event::ServerHelloWritten => "the writing of ServerHello",
        Event::ServerHelloArrived => "the arrival of ServerHello",
        Event::ClientFinishedWritten => "the writing of the client's Finished",
        Event::ClientFinishedArrived => "the arrival of the client's Finished",
        Event::ServerDone => "the server's acceptance of Finished",
        Event::FirstByteArrived => "the arrival of the response's first byte",
        Event::LastByteArrived => "the arrival of the response's last byte",
        Event::ClientStarted => "the start of the client's process",
        Event::ClientExited => "its exit",
    }
}
