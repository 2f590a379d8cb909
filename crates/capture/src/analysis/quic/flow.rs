//! Follows one QUIC connection until the outcome of its handshake is known.

use std::net::SocketAddr;

use pqshake_model::quic::Validation;
use pqshake_model::record::{self, CLIENT_HELLO, SERVER_HELLO};
use pqshake_model::{Event, Nanos, Outcome, Side, Sides};

use super::decrypted::Decrypted;
use super::ids::{ConnectionId, Ids};
use super::initials::Initials;
use crate::analysis::duplicates::hash_of;
use crate::analysis::hello::{ClientHello, ServerHello};
use crate::analysis::{Connection, Kind, QuicDetails};
use crate::quic_wire::{self, Frame, Packet, PacketKind, Plaintext, Version};

/// Until an Initial decrypts, the client is the sender of the first packet, or its receiver if that
/// is a Retry.
#[derive(Debug)]
pub(crate) struct QuicFlow {
    addresses: Sides<SocketAddr>,
    pub(super) ids: Ids,
    /// That of the packet that completed the latest hello, or else of the first packet.
    version: Version,
    initials: Sides<Initials>,
    /// A hash of the token in the client's first Initial, if it has one.
    token: Option<u64>,
    /// The first ClientHello, its size, and when it became complete.
    client_hello: Option<(ClientHello, u32, Nanos)>,
    /// The final ServerHello, and not a HelloRetryRequest.
    server_hello: Option<(ServerHello, Nanos)>,
    hello_retry: Option<ServerHello>,
    progress: Sides<Progress>,
    /// The capture lacks a packet, or a part of one, that may have held a part of a hello.
    has_gap: bool,
    /// The server answered with Version Negotiation.
    is_version_refused: bool,
    /// How the handshake failed, if that was said in the clear.
    failure: Option<Outcome>,
    alert: Option<u8>,
    file: usize,
    /// Another connection has used the same addresses and ports.
    pub(super) shares_ports: bool,
    pub(super) is_translated: bool,
    pub(crate) has_timestamps: bool,
    pub(crate) began: Nanos,
    pub(crate) latest: Nanos,
}

/// The latest keys that a side was seen to use.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Progress {
    #[default]
    Silent,
    Initial,
    Handshake,
    OneRtt,
}

impl QuicFlow {
    pub(super) fn new(time: Nanos, file: usize, ends: [SocketAddr; 2], first: &Packet) -> Self {
        let [from, to] = ends;
        let (addresses, client_id) = match first.kind {
            PacketKind::Retry => (Sides { client: to, server: from }, first.destination_id),
            _ => (Sides { client: from, server: to }, first.source_id),
        };
        Self {
            addresses,
            ids: Ids::new(ConnectionId::new(client_id)),
            version: first.version.unwrap_or(Version::V1),
            initials: Sides::default(),
            token: token_of(first),
            client_hello: None,
            server_hello: None,
            hello_retry: None,
            progress: Sides::default(),
            has_gap: false,
            is_version_refused: false,
            failure: None,
            alert: None,
            file,
            shares_ports: false,
            is_translated: false,
            has_timestamps: true,
            began: time,
            latest: time,
        }
    }

    pub(super) fn side_of(&self, address: SocketAddr) -> Side {
        if address == self.addresses.client { Side::Client } else { Side::Server }
    }

    pub(super) fn decrypt(&self, from: Side, packet: &Packet) -> Option<Decrypted> {
        let largest = self.initials[from].largest;
        self.ids.key_ids().find_map(|id| Decrypted::new(packet, id, from, largest))
    }

    /// Whether an Initial with new keys answers a Retry that the capture lacks. The client then has
    /// a new token, and goes on with its packet numbers (RFC 9000, section 17.2.5.3).
    pub(super) fn was_retried_with(&self, packet: &Packet, decrypted: &Decrypted) -> bool {
        let has_heard_server = self.initials.server.largest.is_some();
        let largest = self.initials.client.largest;
        let has_new_token = token_of(packet).is_some_and(|token| Some(token) != self.token);
        has_new_token
            && !(self.ids.has_retry || has_heard_server || self.has_client_handshake())
            && largest.is_some_and(|largest| decrypted.plaintext.number > largest)
    }

    /// Whether a client's first Initial shows this flow to be no connection of its own. It is an
    /// attempt with another version, or an answer that was captured before its question.
    pub(super) fn is_superseded_by(&self, from: SocketAddr, packet: &Packet) -> bool {
        match self.side_of(from) {
            Side::Client => self.is_version_refused && packet.version != Some(self.version),
            Side::Server => {
                !self.ids.has_keys() && self.ids.is_servers(ConnectionId::new(packet.source_id))
            }
        }
    }

    pub(super) fn add(
        &mut self,
        time: Nanos,
        from: Side,
        packet: &Packet,
        initial: Option<Decrypted>,
    ) {
        self.latest = self.latest.max(time);
        self.ids.learn(from, packet);
        let progress = match packet.kind {
            PacketKind::Handshake => Progress::Handshake,
            PacketKind::OneRtt => Progress::OneRtt,
            _ => Progress::Initial,
        };
        // A client has these keys only once it has the ServerHello.
        self.has_gap |=
            from == Side::Client && progress > Progress::Initial && self.server_hello.is_none();
        self.progress[from] = self.progress[from].max(progress);
        // A client heeds these two only before any Initial (RFC 9000, sections 6.2 and 17.2.5.2).
        let may_turn_away = from == Side::Server && self.initials.server.largest.is_none();
        match (packet.kind, initial) {
            (_, Some(initial)) => self.add_initial(time, from, packet, initial),
            (PacketKind::Initial, None) => self.has_gap |= !self.has_hello(from),
            (PacketKind::Retry, _) if may_turn_away => self.ids.on_retry(packet),
            (PacketKind::VersionNegotiation, _) if may_turn_away => {
                self.is_version_refused |= packet.listed_versions().all(|it| it != self.version)
            }
            _ => {}
        }
    }

    pub(super) fn has_client_handshake(&self) -> bool {
        self.progress.client >= Progress::Handshake
    }

    /// A client has 1-RTT keys only once it has accepted the server's Finished, and may not use
    /// them before it has sent its own (RFC 9001, sections 4.1.1 and 5.7).
    pub(super) fn has_finished(&self) -> bool {
        self.progress.client == Progress::OneRtt
    }

    pub(super) fn is_over(&self) -> bool {
        self.has_finished()
            || self.failure.is_some()
            || self.initials.client.has_permanent_gap()
            || self.initials.server.has_permanent_gap()
    }

    pub(super) fn held_bytes(&self) -> usize {
        size_of::<Self>()
            + self.ids.held_bytes()
            + self.initials.client.held_bytes()
            + self.initials.server.held_bytes()
            + self.client_hello.as_ref().map_or(0, |(hello, ..)| hello.held_bytes())
    }

    /// `has_timed_out` says that the capture went on long enough to have shown any further packet.
    pub(crate) fn into_connection(self, has_timed_out: bool) -> Connection {
        let is_one_sided = self.progress.client.min(self.progress.server) == Progress::Silent;
        let kind = match self.outcome(has_timed_out) {
            _ if self.is_translated => Kind::Translated,
            _ if !self.ids.has_keys() => Kind::UnreadableQuic,
            Some(outcome) if self.client_hello.is_some() && !is_one_sided => Kind::Ended(outcome),
            _ => Kind::Partial,
        };
        let Sides { client, server } = self.addresses;
        // Without keys or a Retry nothing shows the roles, and a server's port is seldom the higher.
        let has_roles = self.ids.key_ids().next().is_some();
        let addresses = match !has_roles && client.port() < server.port() {
            true => Sides { client: server, server: client },
            false => self.addresses,
        };
        let began = self.has_timestamps.then_some(self.began);
        let mut connection = Connection::new(kind, addresses, self.file, began);
        let validation = match (self.ids.has_retry, self.token) {
            (true, _) => Validation::Retry,
            (false, Some(_)) => Validation::Token,
            (false, None) => Validation::None,
        };
        connection.quic = Some(QuicDetails { version: self.version, validation });
        (connection.is_one_sided, connection.alert) = (is_one_sided, self.alert);
        if !self.has_gap {
            connection.set_times([
                (Event::ClientHelloArrived, self.client_hello.as_ref().map(|(.., time)| *time)),
                (Event::ServerHelloArrived, self.server_hello.map(|(_, time)| time)),
            ]);
        }
        if let Some((hello, bytes, _)) = self.client_hello {
            connection.set_client_hello(hello, bytes);
        }
        connection.set_server_hellos(self.hello_retry, self.server_hello.map(|(hello, _)| hello));
        connection
    }

    fn outcome(&self, has_timed_out: bool) -> Option<Outcome> {
        let lacks_server_hello =
            self.progress.server >= Progress::Handshake && self.server_hello.is_none();
        match () {
            () if self.failure.is_some() => self.failure,
            () if self.has_finished() => self.server_hello.map(|_| Outcome::Complete),
            // The client's Handshake packets may hold its Finished, or an alert.
            () if self.has_client_handshake() || self.has_gap || lacks_server_hello => None,
            () if self.is_version_refused => Some(Outcome::ProtocolError),
            () => has_timed_out.then_some(Outcome::Timeout),
        }
    }

    fn has_hello(&self, side: Side) -> bool {
        match side {
            Side::Client => self.client_hello.is_some(),
            Side::Server => self.server_hello.is_some(),
        }
    }

    fn add_initial(&mut self, time: Nanos, from: Side, packet: &Packet, initial: Decrypted) {
        let Decrypted { key_id, plaintext: Plaintext { number, payload } } = initial;
        if !self.ids.is_key_id(key_id) {
            if self.ids.has_retry {
                // It was sent before the Retry arrived, and the server ignores it.
                return;
            }
            // New keys that no Retry accounts for mean that the capture lacks the Retry.
            self.has_gap |= self.ids.has_keys() && self.ids.key_ids().all(|id| id != key_id);
            self.ids.use_key_id(key_id);
            self.initials.client.restart();
        }
        self.is_version_refused &= from == Side::Client;
        self.initials[from].on_packet(number);
        for frame in quic_wire::frames(&payload) {
            match frame {
                Ok(Frame::Crypto { offset, data }) => self.initials[from].on_crypto(offset, data),
                Ok(Frame::Ack(ack)) => {
                    let peer = &self.initials[from.peer()];
                    self.has_gap |= ack.ranges.iter().any(|range| peer.has_missed(range));
                }
                Ok(Frame::ConnectionClose { error_code, .. }) => self.on_close(error_code),
                // The receiver closes the connection if a frame is malformed or out of place.
                Ok(_) | Err(_) => {}
            }
        }
        while let Some(message) = self.initials[from].take_message()
            && self.failure.is_none()
        {
            self.on_message(time, from, &message);
            if self.has_hello(from) {
                self.initials[from].finish(number);
                self.version = packet.version.unwrap_or(self.version);
            }
        }
    }

    fn on_message(&mut self, time: Nanos, from: Side, message: &[u8]) {
        let is_valid = match (from, record::message_header(message)) {
            (Side::Client, Some((CLIENT_HELLO, _, body))) => {
                let bytes = message.len() as u32;
                self.client_hello = ClientHello::parse(body).map(|hello| (hello, bytes, time));
                self.client_hello.is_some()
            }
            (Side::Server, Some((SERVER_HELLO, _, body))) => {
                let hello = ServerHello::parse(body).ok();
                match hello {
                    Some(hello) if hello.is_retry => self.hello_retry = Some(hello),
                    _ => self.server_hello = hello.map(|hello| (hello, time)),
                }
                hello.is_some()
            }
            _ => false,
        };
        if !is_valid {
            self.failure.get_or_insert(Outcome::ProtocolError);
        }
    }

    /// The codes are those of RFC 9000, section 20.1.
    fn on_close(&mut self, error_code: u64) {
        const NO_ERROR: u64 = 0x00;
        const CONNECTION_REFUSED: u64 = 0x02;
        const APPLICATION_ERROR: u64 = 0x0c;
        self.failure = Some(match error_code {
            NO_ERROR | CONNECTION_REFUSED | APPLICATION_ERROR => Outcome::Closed,
            // A TLS alert is sent as 0x100 plus its description (RFC 9001, section 4.8).
            0x100..=0x1ff => {
                self.alert = Some(error_code as u8);
                Outcome::Alert
            }
            _ => Outcome::ProtocolError,
        });
    }
}

fn token_of(packet: &Packet) -> Option<u64> {
    (packet.kind == PacketKind::Initial && !packet.token.is_empty()).then(|| hash_of(packet.token))
}
