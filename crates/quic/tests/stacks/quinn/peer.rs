//! One side: an endpoint, its connection, and the application on top.

use std::mem;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::BytesMut;
use quinn_proto::{
    ClientConfig, Connection, ConnectionHandle, DatagramEvent, Dir, EcnCodepoint, Endpoint, Event,
    ServerConfig, StreamId, Transmit,
};

use super::contents;
use crate::case::{Case, REQUEST_BYTES, Validation};
use crate::credentials::SERVER_NAME;

const CLIENT: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::new(192, 0, 2, 1)), 443);
const SERVER: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::new(192, 0, 2, 2)), 443);
/// quinn discovers the MTU wherever it can set Don't Fragment, as on Linux.
const ALLOW_MTU_DISCOVERY: bool = true;

pub struct Peer<'a> {
    pub connected: Option<Instant>,
    /// When the other side's stream ended.
    pub last_byte: Option<Instant>,
    case: &'a Case,
    remote: SocketAddr,
    endpoint: Endpoint,
    connection: Option<(ConnectionHandle, Connection)>,
    stream: Option<StreamId>,
    /// What remains to be written before the stream is finished.
    unwritten: Option<usize>,
    outbox: Vec<Outgoing>,
}

pub struct Outgoing {
    pub payload: BytesMut,
    pub contents: String,
    ecn: Option<EcnCodepoint>,
}

impl<'a> Peer<'a> {
    pub fn client(case: &'a Case, config: ClientConfig, now: Instant) -> Self {
        let mut peer = Self::new(case, SERVER, None);
        peer.connection = Some(peer.endpoint.connect(now, config, SERVER, SERVER_NAME).unwrap());
        peer
    }

    pub fn server(case: &'a Case, config: ServerConfig) -> Self {
        Self::new(case, CLIENT, Some(Arc::new(config)))
    }

    /// Real timers are never early, and quinn's pacer is a byte short of a burst if one is exact.
    pub fn timeout(&mut self) -> Option<Instant> {
        Some(self.connection.as_mut()?.1.poll_timeout()? + Duration::from_micros(1))
    }

    pub fn receive(&mut self, now: Instant, datagram: Outgoing) {
        let mut buffer = Vec::new();
        let Outgoing { payload, ecn, .. } = datagram;
        let reply = match self.endpoint.handle(now, self.remote, None, ecn, payload, &mut buffer) {
            Some(DatagramEvent::ConnectionEvent(_, event)) => {
                return self.connection.as_mut().unwrap().1.handle_event(event);
            }
            // The first connection has timed out, and the case is about that one.
            Some(DatagramEvent::NewConnection(incoming)) if self.connection.is_some() => {
                return self.endpoint.ignore(incoming);
            }
            Some(DatagramEvent::NewConnection(incoming)) => {
                if self.case.validation != Validation::Retry || incoming.remote_address_validated()
                {
                    let accepted = self.endpoint.accept(incoming, now, &mut buffer, None);
                    self.connection = Some(accepted.unwrap());
                    return;
                }
                self.endpoint.retry(incoming, &mut buffer).unwrap()
            }
            Some(DatagramEvent::Response(reply)) => reply,
            None => return,
        };
        self.outbox.push(Outgoing::new(&reply, &buffer, ""));
    }

    /// Keeps the order of quinn's own driver, which transmits before other tasks get their turn.
    pub fn poll(&mut self, now: Instant) -> Vec<Outgoing> {
        if let Some((handle, mut connection)) = self.connection.take() {
            connection.handle_timeout(now);
            self.transmit(now, &mut connection);
            while let Some(event) = connection.poll_endpoint_events() {
                if let Some(answer) = self.endpoint.handle_event(handle, event) {
                    connection.handle_event(answer);
                }
            }
            self.run_application(now, &mut connection);
            self.transmit(now, &mut connection);
            self.connection = Some((handle, connection));
        }
        mem::take(&mut self.outbox)
    }

    fn new(case: &'a Case, remote: SocketAddr, config: Option<Arc<ServerConfig>>) -> Self {
        let seed = [u8::from(config.is_some()); 32];
        Self {
            connected: None,
            last_byte: None,
            case,
            remote,
            endpoint: Endpoint::new(Arc::default(), config, ALLOW_MTU_DISCOVERY, Some(seed)),
            connection: None,
            stream: None,
            unwritten: None,
            outbox: Vec::new(),
        }
    }

    /// Takes one datagram at a time, as without segmentation offload, to tell their frames apart.
    fn transmit(&mut self, now: Instant, connection: &mut Connection) {
        loop {
            let mut buffer = Vec::new();
            let before = connection.stats().frame_tx;
            let Some(transmit) = connection.poll_transmit(now, 1, &mut buffer) else {
                return;
            };
            let frames = contents::frames(&before, &connection.stats().frame_tx);
            self.outbox.push(Outgoing::new(&transmit, &buffer, &frames));
        }
    }

    fn run_application(&mut self, now: Instant, connection: &mut Connection) {
        while let Some(event) = connection.poll() {
            if matches!(event, Event::Connected) {
                self.connected = Some(now);
                let has_early_data =
                    self.case.early && self.stream.is_some() && connection.side().is_client();
                assert!(!has_early_data || connection.accepted_0rtt());
            }
        }
        let may_send = self.connected.is_some() || self.case.early;
        if !may_send || self.case.response_bytes.is_none() || connection.is_closed() {
            return;
        }
        let is_client = connection.side().is_client();
        if self.stream.is_none() && is_client {
            self.stream = connection.streams().open(Dir::Bi);
            self.unwritten = Some(REQUEST_BYTES);
        } else if self.stream.is_none() {
            self.stream = connection.streams().accept(Dir::Bi);
        }
        let Some(stream) = self.stream else { return };

        if self.last_byte.is_none() && read_to_end(connection, stream) {
            self.last_byte = Some(now);
            if !is_client {
                self.unwritten = self.case.response_bytes;
            }
        }
        if let Some(unwritten) = self.unwritten.take() {
            let mut sender = connection.send_stream(stream);
            match unwritten - sender.write(&vec![0; unwritten]).unwrap_or(0) {
                0 => sender.finish().unwrap(),
                left => self.unwritten = Some(left),
            }
        }
    }
}

impl Outgoing {
    fn new(transmit: &Transmit, buffer: &[u8], frames: &str) -> Self {
        let payload = &buffer[..transmit.size];
        let contents = format!("{} [{frames}]", contents::packets(payload));
        Self { payload: payload.into(), contents, ecn: transmit.ecn }
    }
}

/// Discards what has arrived, and tells whether the stream has ended.
fn read_to_end(connection: &mut Connection, stream: StreamId) -> bool {
    let mut receiver = connection.recv_stream(stream);
    let mut chunks = receiver.read(true).unwrap();
    let ended = loop {
        match chunks.next(usize::MAX) {
            Ok(Some(_)) => {}
            Ok(None) => break true,
            Err(_) => break false,
        }
    };
    // The caller transmits in any case.
    let _ = chunks.finalize();
    ended
}
