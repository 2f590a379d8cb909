//! Follows one TLS handshake through the items of its two streams.

use pqshake_model::{Event, Events, Nanos, Outcome, Side, Sides, Traffic};

use super::finished::{Guess, Sizes};
use super::hello::{ClientHello, ServerHello};
use super::records::Item;
use super::{Connection, Kind};

pub(super) const CLIENT_HELLO: u8 = 1;
pub(super) const SERVER_HELLO: u8 = 2;

/// How things stood when an item was complete.
#[derive(Debug, Clone, Copy)]
pub(super) struct Moment {
    pub(super) time: Nanos,
    /// Where the item ends in its stream.
    pub(super) end: u32,
    /// How much of the other stream its sender had acknowledged.
    pub(super) heard: u32,
    pub(super) traffic: Sides<Traffic>,
}

#[derive(Debug, Default)]
pub(super) struct Handshake {
    client_hello: Option<(ClientHello, Moment)>,
    /// The final one.
    server_hello: Option<(ServerHello, Moment)>,
    retry: Option<ServerHello>,
    retry_end: Option<u32>,
    /// Where the server's first encrypted records end, and what they may be.
    server_records: Vec<(u32, Guess)>,
    /// The client's first record that may hold Finished, and how many such there have been.
    candidate: Option<(Moment, usize)>,
    /// The server has answered that record, or the client has gone on to send data.
    is_candidate_borne_out: bool,
    finished: Option<Moment>,
    alert: Option<u8>,
    pub(super) verdict: Option<Kind>,
}

impl Handshake {
    pub(super) fn has_begun(&self) -> bool {
        self.client_hello.is_some() || self.server_hello.is_some() || self.retry.is_some()
    }

    pub(super) fn take(&mut self, from: Side, item: Item, moment: Moment) {
        if self.verdict.is_some() {
            return;
        }
        match (from, item) {
            (Side::Client, Item::Message { kind: CLIENT_HELLO, body })
                if self.client_hello.is_none() =>
            {
                self.client_hello = ClientHello::parse(body).map(|hello| (hello, moment));
                self.verdict = match &self.client_hello {
                    Some((hello, _)) => (!hello.offers_tls_13).then_some(Kind::Tls12),
                    None => Some(Kind::NotTls),
                };
            }
            (Side::Server, Item::Message { kind: SERVER_HELLO, body })
                if self.server_hello.is_none() =>
            {
                match ServerHello::parse(body) {
                    Some(hello) if !hello.is_tls_13 => self.verdict = Some(Kind::Tls12),
                    Some(hello) if hello.is_retry => self.retry = Some(hello),
                    Some(hello) => {
                        // The headers of the message and of its record.
                        self.retry_end =
                            self.retry.map(|_| moment.end.saturating_sub(body.len() as u32 + 9));
                        self.server_hello = Some((hello, moment));
                    }
                    None => self.end(Outcome::ProtocolError),
                }
            }
            (_, Item::Alert(description)) if self.has_begun() => {
                self.alert = Some(description);
                self.end(Outcome::Alert);
            }
            (_, Item::Encrypted(bytes)) => self.take_encrypted(from, bytes, moment),
            (_, Item::Garbage) => self.end(Outcome::ProtocolError),
            _ => {}
        }
    }

    /// Its fate if nothing more comes. `ending` is how the connection ended, if that is known.
    pub(super) fn kind(&self, ending: Option<Outcome>) -> Kind {
        match self.verdict {
            Some(Kind::Ended(Outcome::Complete)) | None if self.client_hello.is_none() => {
                Kind::Partial
            }
            Some(kind) => kind,
            None if self.finished().is_some() => Kind::Ended(Outcome::Complete),
            None if self.candidate.is_some() => Kind::Partial,
            None => ending.map_or(Kind::Partial, Kind::Ended),
        }
    }

    /// `starts` is where each stream's first record begins.
    pub(super) fn describe(self, connection: &mut Connection, starts: Sides<u32>) {
        let (finished, mut events) = (self.finished(), Events::default());
        if let Some(finished) = finished {
            events.record(Event::ClientFinishedArrived, finished.time);
            connection.traffic = finished.traffic;
            connection.flight_bytes.server = self
                .server_flight_end(finished.heard)
                .map(|end| end.saturating_sub(self.retry_end.unwrap_or(starts.server)));
        }
        if let Some((hello, moment)) = self.server_hello {
            events.record(Event::ServerHelloArrived, moment.time);
            connection.resumed = hello.resumes;
        }
        if let Some((hello, moment)) = self.client_hello {
            events.record(Event::ClientHelloArrived, moment.time);
            connection.flight_bytes.client = Some(moment.end - starts.client);
            (connection.server_name, connection.offered) = (hello.server_name, hello.key_shares);
        }
        connection.group =
            self.server_hello.map(|(hello, _)| hello).or(self.retry).and_then(|hello| hello.group);
        (connection.events, connection.hello_retry, connection.alert) =
            (events, self.retry.is_some(), self.alert);
    }

    fn take_encrypted(&mut self, from: Side, bytes: usize, moment: Moment) {
        const MOST_SERVER_RECORDS: usize = 64;
        // Certificate and CertificateVerify.
        const MOST_BEFORE_FINISHED: usize = 2;
        let Some((hello, answered)) = self.server_hello else { return };
        let guess = Sizes::of(hello.cipher_suite).guess(bytes);
        match (from, guess, &mut self.candidate) {
            // Early data, sent before the client had heard the server.
            (Side::Client, ..) if moment.heard < answered.end => {}
            (Side::Client, Guess::Finished, _) => {
                self.finished = Some(moment);
                self.end(Outcome::Complete);
            }
            (_, Guess::Alert, None) => self.end(Outcome::Alert),
            (Side::Client, Guess::MaybeTheEnd, None) => self.candidate = Some((moment, 1)),
            (Side::Client, Guess::MaybeTheEnd, Some((_, count)))
                if *count < MOST_BEFORE_FINISHED =>
            {
                *count += 1
            }
            (Side::Client, Guess::MaybeTheEnd | Guess::Alert, Some(_)) => {
                self.is_candidate_borne_out = true;
                self.end(Outcome::Complete);
            }
            (Side::Client, ..) => {}
            (Side::Server, Guess::Alert, Some(_)) if !self.is_candidate_borne_out => {
                self.end(Outcome::Alert)
            }
            (Side::Server, _, Some((candidate, _))) => {
                self.is_candidate_borne_out |= moment.heard >= candidate.end
            }
            (Side::Server, _, None) if self.server_records.len() < MOST_SERVER_RECORDS => {
                self.server_records.push((moment.end, guess));
            }
            (Side::Server, ..) => {}
        }
    }

    fn end(&mut self, outcome: Outcome) {
        self.verdict = Some(if self.has_begun() { Kind::Ended(outcome) } else { Kind::NotTls });
    }

    fn finished(&self) -> Option<Moment> {
        self.finished
            .or(self.candidate.filter(|_| self.is_candidate_borne_out).map(|(moment, _)| moment))
    }

    /// Tickets and data may follow the server's Finished at once, so this is known only if that has
    /// a record of its own, or if the client heard just one record that can hold it.
    fn server_flight_end(&self, heard: u32) -> Option<u32> {
        let records = || self.server_records.iter().filter(|(end, _)| *end <= heard);
        let mut possible = records().filter(|(_, guess)| *guess == Guess::MaybeTheEnd);
        let only = possible.next().filter(|(end, _)| *end == heard && possible.next().is_none());
        records().rfind(|(_, guess)| *guess == Guess::Finished).or(only).map(|(end, _)| *end)
    }
}
