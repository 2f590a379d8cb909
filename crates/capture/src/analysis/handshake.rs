//! Follows one TLS handshake through the items of its two streams.

use pqshake_model::record::{CLIENT_HELLO, SERVER_HELLO};
use pqshake_model::{Event, Nanos, Outcome, Side, Sides};

use super::finished::{Candidates, Guess, Sizes};
use super::hello::{ClientHello, ServerHello, Version};
use super::records::Item;
use super::snapshot::Snapshot;
use super::{Connection, Kind};

/// An alert that comes later than this after the client's Finished closes an idle connection.
const MAX_REFUSAL_DELAY: Nanos = Nanos::secs(5);
/// The same holds for an alert that answers the client's close, if the server had at least this
/// long to refuse before that close.
const USUAL_REFUSAL_DELAY: Nanos = Nanos::millis(250);

#[derive(Debug, Default)]
pub(super) struct Handshake {
    client_hello: Option<(ClientHello, Snapshot)>,
    /// The final ServerHello, and not a HelloRetryRequest.
    server_hello: Option<(ServerHello, Snapshot)>,
    retry: Option<ServerHello>,
    retry_end: Option<u32>,
    /// Where the server's first encrypted records end, and what they may be.
    server_records: Vec<(u32, Guess)>,
    client_flight: ClientFlight,
    /// When the client closed the connection, and where in its stream.
    client_close: Option<(Nanos, u32)>,
    alert: Option<u8>,
    pub(super) verdict: Option<Kind>,
}

/// The encrypted records that the client sent after it received the ServerHello.
#[derive(Debug, Default)]
struct ClientFlight {
    /// A record came before Finished, so the server has a Certificate message to judge.
    has_certificate: bool,
    /// A record of exactly the size of Finished.
    finished: Option<Snapshot>,
    candidates: Option<Candidates>,
    /// The server has answered the candidates, or the client has closed after them.
    is_over: bool,
}

impl Handshake {
    pub(super) fn has_begun(&self) -> bool {
        self.client_hello.is_some() || self.server_hello.is_some() || self.retry.is_some()
    }

    pub(super) fn has_finished(&self) -> bool {
        self.client_flight.finished.is_some() || self.client_flight.is_over
    }

    pub(super) fn on_item(&mut self, from: Side, item: Item, snapshot: Snapshot) {
        if self.verdict.is_some() {
            return;
        }
        match (from, item) {
            (Side::Client, Item::Hello { kind: CLIENT_HELLO, body, .. })
                if self.client_hello.is_none() =>
            {
                self.client_hello = ClientHello::parse(body).map(|hello| (hello, snapshot));
                self.verdict = match &self.client_hello {
                    Some((hello, _)) => (hello.version == Version::Old).then_some(Kind::Tls12),
                    None => Some(Kind::NotTls),
                };
            }
            (Side::Server, Item::Hello { kind: SERVER_HELLO, body, start, has_preamble })
                if self.server_hello.is_none() =>
            {
                match ServerHello::parse(body) {
                    Ok(hello) if hello.is_retry => self.retry = Some(hello),
                    Ok(hello) => {
                        self.retry_end = self.retry.map(|_| start);
                        self.server_hello = Some((hello, snapshot));
                    }
                    Err(Some(Version::Old)) => self.verdict = Some(Kind::Tls12),
                    Err(Some(_)) => self.verdict = Some(Kind::OtherVersion),
                    Err(None) => self.on_item(from, Item::Garbage { has_preamble }, snapshot),
                }
            }
            (_, Item::Alert(description)) => {
                self.alert = Some(description);
                if self.has_begun() {
                    self.end(Outcome::Alert);
                }
            }
            (_, Item::Encrypted(bytes)) => self.on_encrypted(from, bytes, snapshot),
            (_, Item::Tls12) if self.has_begun() && self.server_hello.is_none() => {
                self.verdict = Some(Kind::Tls12)
            }
            // Another protocol puts its own headers between pieces of TLS.
            (_, Item::Garbage { has_preamble: true }) => self.verdict = Some(Kind::NotTls),
            (_, Item::Garbage { .. } | Item::Tls12) => self.end(Outcome::ProtocolError),
            (_, Item::Hello { .. }) => {}
        }
    }

    pub(super) fn on_client_close(&mut self, time: Nanos, position: u32) {
        self.client_close.get_or_insert((time, position));
    }

    /// Some servers refuse a certificate with a reset, and some end every connection with one.
    pub(super) fn on_reset(&mut self, from: Side) {
        if from == Side::Server && self.client_close.is_none() && self.awaits_server() {
            self.verdict.get_or_insert(Kind::Partial);
        }
    }

    /// The kind of connection this is if nothing more comes, or `None` if no hello was seen.
    /// `ending` is how the connection ended, if that is known.
    pub(super) fn kind(&self, ending: Option<Outcome>) -> Option<Kind> {
        let Some((hello, _)) = &self.client_hello else {
            return match self.verdict {
                Some(Kind::Ended(_)) | None => self.has_begun().then_some(Kind::Partial),
                other => other,
            };
        };
        let is_other = hello.version == Version::Other && self.server_hello.is_none();
        Some(match self.verdict {
            Some(Kind::Ended(_)) | None if is_other => Kind::OtherVersion,
            Some(kind) => kind,
            None if self.has_finished() => Kind::Ended(Outcome::Complete),
            None if self.client_flight.candidates.is_some() => Kind::Partial,
            None => ending.map_or(Kind::Partial, Kind::Ended),
        })
    }

    /// `starts` is where each stream's first record begins.
    pub(super) fn describe(self, connection: &mut Connection, starts: Sides<u32>) {
        let ClientFlight { finished, ref candidates, is_over, .. } = self.client_flight;
        let candidates = candidates.as_ref().filter(|_| is_over);
        let finished = finished.or(candidates.and_then(Candidates::finished));
        if let Some(last) = finished.or(candidates.map(|candidates| candidates.last)) {
            connection.traffic = Some(last.traffic);
        }
        if let Some(reply) = finished.or(candidates.map(|candidates| candidates.first)) {
            connection.flight_bytes.server = self
                .server_flight_end(reply.acked)
                .map(|end| end.saturating_sub(self.retry_end.unwrap_or(starts.server)));
        }
        let snapshots = [
            (Event::ClientHelloArrived, self.client_hello.as_ref().map(|(_, snapshot)| *snapshot)),
            (Event::ServerHelloArrived, self.server_hello.map(|(_, snapshot)| snapshot)),
            (Event::ClientFinishedArrived, finished),
        ];
        connection.set_times(snapshots.map(|(event, seen)| (event, seen.map(|seen| seen.time))));
        if let Some((hello, snapshot)) = self.client_hello {
            connection.set_client_hello(hello, snapshot.end - starts.client);
        }
        connection.set_server_hellos(self.retry, self.server_hello.map(|(hello, _)| hello));
        connection.alert = self.alert;
    }

    fn on_encrypted(&mut self, from: Side, bytes: usize, snapshot: Snapshot) {
        let Some((hello, answered)) = self.server_hello else { return };
        let guess = Sizes::of(hello.cipher_suite).guess(bytes);
        match from {
            // This is early data, since the client had not yet received the ServerHello.
            Side::Client if snapshot.acked < answered.end => {}
            Side::Client => self.on_client_record(guess, snapshot),
            Side::Server if guess == Guess::Alert => self.on_server_alert(snapshot),
            Side::Server => self.on_server_record(guess, snapshot),
        }
    }

    fn on_client_record(&mut self, guess: Guess, snapshot: Snapshot) {
        let (is_resumed, may_be_early) = (self.is_resumed(), self.may_have_early_data());
        let has_finished = self.has_finished();
        let flight = &mut self.client_flight;
        match (guess, &mut flight.candidates) {
            (Guess::EndOfEarlyData, _) if may_be_early => *flight = ClientFlight::default(),
            (Guess::Alert, None) if !has_finished => self.end(Outcome::Alert),
            (Guess::Alert, _) => {
                flight.is_over = true;
                self.on_client_close(snapshot.time, snapshot.end);
            }
            _ if has_finished => {}
            (Guess::Finished, _) => {
                flight.finished = Some(snapshot);
                if !flight.has_certificate {
                    self.end(Outcome::Complete);
                }
            }
            (_, candidates) => {
                flight.has_certificate = !is_resumed;
                match (guess, candidates) {
                    (Guess::MaybeTheEnd(bytes), Some(known)) => known.add(bytes, snapshot),
                    (Guess::MaybeTheEnd(bytes), none) => {
                        *none = Some(Candidates::new(bytes, snapshot))
                    }
                    _ => {}
                }
            }
        }
    }

    fn on_server_record(&mut self, guess: Guess, snapshot: Snapshot) {
        const MAX_SERVER_RECORDS: usize = 1024;
        match self.earliest_finished() {
            Some(finished) if snapshot.acked >= finished.end => {
                self.client_flight.is_over = true;
                // What it answered may yet turn out to be early data.
                if !self.may_have_early_data() {
                    self.end(Outcome::Complete);
                }
            }
            None if self.server_records.len() < MAX_SERVER_RECORDS => {
                self.server_records.push((snapshot.end, guess));
            }
            _ => {}
        }
    }

    /// A refusal and a close_notify have the same size, so only their timing tells them apart.
    fn on_server_alert(&mut self, snapshot: Snapshot) {
        let answered_close = self.client_close.filter(|(_, position)| snapshot.acked >= *position);
        let is_late = |finished: Snapshot| {
            snapshot.time - finished.time > MAX_REFUSAL_DELAY
                || answered_close
                    .is_some_and(|(time, _)| time - finished.time > USUAL_REFUSAL_DELAY)
        };
        match () {
            // A server may answer early data and close before the client's Finished arrives.
            () if self.may_have_early_data() => {}
            () if !self.has_finished() => self.end(Outcome::Alert),
            () if !self.awaits_server() || self.earliest_finished().is_some_and(is_late) => {
                self.end(Outcome::Complete)
            }
            () if answered_close.is_some() => self.verdict = Some(Kind::Partial),
            () => self.end(Outcome::Alert),
        }
    }

    fn end(&mut self, outcome: Outcome) {
        self.verdict = Some(if self.has_begun() { Kind::Ended(outcome) } else { Kind::NotTls });
    }

    fn is_resumed(&self) -> bool {
        self.server_hello.is_some_and(|(hello, _)| hello.resumes)
    }

    fn may_have_early_data(&self) -> bool {
        self.is_resumed()
            && self.client_hello.as_ref().is_some_and(|(hello, _)| hello.offers_early_data)
    }

    fn awaits_server(&self) -> bool {
        self.has_finished() && self.client_flight.has_certificate
    }

    fn earliest_finished(&self) -> Option<Snapshot> {
        let ClientFlight { finished, candidates, .. } = &self.client_flight;
        finished.or(candidates.as_ref().map(|candidates| candidates.first))
    }

    /// Tickets and data may follow the server's Finished at once. So the flight's end is known only
    /// if Finished has its own record, or if only one acknowledged record can hold it.
    fn server_flight_end(&self, acked: u32) -> Option<u32> {
        let records = || self.server_records.iter().filter(|(end, _)| *end <= acked);
        let mut possible = records().filter(|(_, guess)| matches!(guess, Guess::MaybeTheEnd(_)));
        let only = possible.next().filter(|(end, _)| *end == acked && possible.next().is_none());
        records().rfind(|(_, guess)| *guess == Guess::Finished).or(only).map(|(end, _)| *end)
    }
}
