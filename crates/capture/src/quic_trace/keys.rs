//! Packet keys from a key log (RFC 9001, section 5.1).

use pqshake_model::Side;
use pqshake_model::quic::Space;
use rustls::crypto::aws_lc_rs::cipher_suite::TLS13_AES_256_GCM_SHA384;
use rustls::crypto::tls13::OkmBlock;
use rustls::quic::DirectionalKeys;

/// The keys of all but Initial packets, as far as the log has their secrets.
pub(super) struct TrafficKeys {
    /// Those of each side's Handshake and 1-RTT packets.
    by_space: [[Option<DirectionalKeys>; 2]; 2],
    pub(super) early: Option<DirectionalKeys>,
}

impl TrafficKeys {
    pub(super) fn from_log(key_log: &str) -> Self {
        let of = |label: &str| {
            let line = key_log.lines().find(|line| line.starts_with(label))?;
            derive(&hex::decode(line.rsplit(' ').next()?).ok()?)
        };
        let by_space = [
            ["CLIENT_HANDSHAKE_TRAFFIC_SECRET", "CLIENT_TRAFFIC_SECRET_0"].map(of),
            ["SERVER_HANDSHAKE_TRAFFIC_SECRET", "SERVER_TRAFFIC_SECRET_0"].map(of),
        ];
        Self { by_space, early: of("CLIENT_EARLY_TRAFFIC_SECRET") }
    }

    pub(super) fn get(&self, sender: Side, space: Space) -> Option<&DirectionalKeys> {
        self.by_space[sender as usize].get((space as usize).checked_sub(1)?)?.as_ref()
    }
}

/// pqshake's endpoints always agree on AES-256-GCM with SHA-384.
fn derive(secret: &[u8]) -> Option<DirectionalKeys> {
    const SECRET_BYTES: usize = 48;
    let suite = TLS13_AES_256_GCM_SHA384.tls13().filter(|_| secret.len() == SECRET_BYTES)?;
    let expander = suite.hkdf_provider.expander_for_okm(&OkmBlock::new(secret));
    // The info is an HkdfLabel with no context (RFC 8446, section 7.1).
    let expand = |label: &[u8], output: &mut [u8]| {
        let info = [&[0, output.len() as u8, label.len() as u8][..], label, &[0]];
        expander.expand_slice(&info, output).ok()
    };
    let (mut key, mut iv, mut header_key) = ([0; 32], [0; 12], [0; 32]);
    expand(b"tls13 quic key", &mut key)?;
    expand(b"tls13 quic iv", &mut iv)?;
    expand(b"tls13 quic hp", &mut header_key)?;
    Some(DirectionalKeys {
        header: suite.quic?.header_protection_key(header_key.into()),
        packet: suite.quic?.packet_key(key.into(), iv.into()),
    })
}
