//! Counts the bytes that TLS hands to QUIC, which quinn does not report. All else passes through.

use std::any::Any;
use std::sync::{Arc, Mutex};

use quinn_proto::crypto::{
    ClientConfig, ExportKeyingMaterialError, HeaderKey, KeyPair, Keys, PacketKey, ServerConfig,
    Session, UnsupportedVersion,
};
use quinn_proto::transport_parameters::TransportParameters;
use quinn_proto::{ConnectError, ConnectionId, Side, TransportError};

#[derive(Clone, Default)]
pub struct CryptoBytes(Arc<Mutex<[usize; 3]>>);

impl CryptoBytes {
    /// Initial, Handshake and 1-RTT.
    pub fn by_level(&self) -> [usize; 3] {
        *self.0.lock().unwrap()
    }
}

/// A TLS configuration whose sessions are counted.
pub struct Counting<T> {
    inner: Arc<T>,
    bytes: CryptoBytes,
}

impl<T> Counting<T> {
    pub fn new(inner: Arc<T>) -> (Arc<Self>, CryptoBytes) {
        let bytes = CryptoBytes::default();
        (Arc::new(Self { inner, bytes: bytes.clone() }), bytes)
    }

    fn wrap(&self, inner: Box<dyn Session>) -> Box<dyn Session> {
        Box::new(CountingSession { inner, level: 0, bytes: self.bytes.clone() })
    }
}

impl<T: ClientConfig> ClientConfig for Counting<T> {
    fn start_session(
        self: Arc<Self>,
        version: u32,
        name: &str,
        parameters: &TransportParameters,
    ) -> Result<Box<dyn Session>, ConnectError> {
        Ok(self.wrap(self.inner.clone().start_session(version, name, parameters)?))
    }
}

impl<T: ServerConfig> ServerConfig for Counting<T> {
    fn start_session(
        self: Arc<Self>,
        version: u32,
        parameters: &TransportParameters,
    ) -> Box<dyn Session> {
        self.wrap(self.inner.clone().start_session(version, parameters))
    }

    fn initial_keys(&self, version: u32, id: &ConnectionId) -> Result<Keys, UnsupportedVersion> {
        self.inner.initial_keys(version, id)
    }

    fn retry_tag(&self, version: u32, id: &ConnectionId, packet: &[u8]) -> [u8; 16] {
        self.inner.retry_tag(version, id, packet)
    }
}

struct CountingSession {
    inner: Box<dyn Session>,
    level: usize,
    bytes: CryptoBytes,
}

impl Session for CountingSession {
    fn write_handshake(&mut self, buffer: &mut Vec<u8>) -> Option<Keys> {
        let before = buffer.len();
        let keys = self.inner.write_handshake(buffer);
        self.bytes.0.lock().unwrap()[self.level] += buffer.len() - before;
        // New keys apply to what is written next.
        self.level += usize::from(keys.is_some());
        keys
    }

    fn initial_keys(&self, id: &ConnectionId, side: Side) -> Keys {
        self.inner.initial_keys(id, side)
    }

    fn handshake_data(&self) -> Option<Box<dyn Any>> {
        self.inner.handshake_data()
    }

    fn peer_identity(&self) -> Option<Box<dyn Any>> {
        self.inner.peer_identity()
    }

    fn early_crypto(&self) -> Option<(Box<dyn HeaderKey>, Box<dyn PacketKey>)> {
        self.inner.early_crypto()
    }

    fn early_data_accepted(&self) -> Option<bool> {
        self.inner.early_data_accepted()
    }

    fn is_handshaking(&self) -> bool {
        self.inner.is_handshaking()
    }

    fn read_handshake(&mut self, bytes: &[u8]) -> Result<bool, TransportError> {
        self.inner.read_handshake(bytes)
    }

    fn transport_parameters(&self) -> Result<Option<TransportParameters>, TransportError> {
        self.inner.transport_parameters()
    }

    fn next_1rtt_keys(&mut self) -> Option<KeyPair<Box<dyn PacketKey>>> {
        self.inner.next_1rtt_keys()
    }

    fn is_valid_retry(&self, id: &ConnectionId, header: &[u8], payload: &[u8]) -> bool {
        self.inner.is_valid_retry(id, header, payload)
    }

    fn export_keying_material(
        &self,
        output: &mut [u8],
        label: &[u8],
        context: &[u8],
    ) -> Result<(), ExportKeyingMaterialError> {
        self.inner.export_keying_material(output, label, context)
    }
}
