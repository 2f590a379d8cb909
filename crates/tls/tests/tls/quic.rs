//! TLS for QUIC: as it is recorded, and within OpenSSL's own stack.

use std::collections::VecDeque;
use std::io::{self, Read, Write};

use pqshake_algorithms::Role;
use pqshake_model::{Chain, Side, TransportKind, record};
use pqshake_pki::Identity;
use pqshake_tls::{
    Algorithms, Endpoints, HandshakeOptions, Identities, Peers, Progress, Session, TlsError,
    record_handshake,
};

use crate::common::{algorithm, identity};

pub fn over_quic(
    group: &str,
    sig: &str,
    server: &Identity,
    kind: &str,
    response: Option<u32>,
) -> Endpoints {
    let (group, sig) = (&algorithm(Role::Group, group), &algorithm(Role::Sig, sig));
    let kind: pqshake_model::HandshakeKind = kind.parse().unwrap();
    let options = HandshakeOptions {
        transport: TransportKind::Quic,
        kind,
        key_shares: Vec::from_iter(kind.retry.then(|| algorithm(Role::Group, "secp256r1"))),
        response,
        ..HandshakeOptions::default()
    };
    let identities =
        Identities { server: server.clone(), client: kind.mutual.then(|| server.clone()) };
    Endpoints::with(Algorithms { group, sig }, Algorithms { group, sig }, identities, options)
        .unwrap()
}

#[derive(Default)]
pub struct Datagrams {
    incoming: VecDeque<Vec<u8>>,
    outgoing: VecDeque<Vec<u8>>,
}

impl Read for Datagrams {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.incoming.pop_front().ok_or(io::ErrorKind::WouldBlock)?.as_slice().read(buffer)
    }
}

impl Write for Datagrams {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.outgoing.push_back(bytes.into());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The client and the server, once both are done.
pub fn connect(
    endpoints: &Endpoints,
    sends_retry: bool,
) -> Result<[Session<Datagrams>; 2], TlsError> {
    let open = |side| endpoints.open_validating(side, Datagrams::default(), sends_retry);
    let (mut client, mut server) = (open(Side::Client)?, open(Side::Server)?);
    loop {
        let of_client = client.advance()?;
        server.transport().incoming.append(&mut client.transport().outgoing);
        let of_server = server.advance()?;
        client.transport().incoming.append(&mut server.transport().outgoing);
        if (of_client, of_server) == (Progress::Done, Progress::Done) {
            return Ok([client, server]);
        }
        if client.transport().incoming.is_empty() {
            let wait = client.next_timeout().into_iter().chain(server.next_timeout()).min();
            std::thread::sleep(wait.unwrap());
        }
    }
}

#[test]
fn a_recording_has_the_sizes_that_the_real_stack_sends() {
    let identity = identity("mldsa65", Chain::Web);
    for (kind, response) in [
        ("full", None),
        ("full", Some(700_000)),
        ("retry", None),
        ("resumed", Some(0)),
        ("retry+mutual", Some(10)),
    ] {
        let endpoints = over_quic("X25519MLKEM768", "mldsa65", &identity, kind, response);
        let recorded = record_handshake(&Peers::from(&endpoints)).unwrap();
        let [client, server] = connect(&endpoints, false).unwrap();
        endpoints.confirm(&client).unwrap();
        let marks =
            endpoints.find_marks(&client.messages_and_keys().0, &server.messages_and_keys().0);

        assert_eq!(marks.unwrap(), recorded.marks, "{kind}");
        let totals = (recorded.wire.client.len() as u32, recorded.wire.server.len() as u32);
        assert_eq!((client.transferred().written, client.transferred().read), totals, "{kind}");
        assert_eq!((server.transferred().read, server.transferred().written), totals, "{kind}");
    }
}

#[test]
fn a_recording_has_a_step_for_each_message_and_no_records() {
    let identity = identity("ed25519", Chain::Leaf);
    let recorded =
        record_handshake(&Peers::from(&over_quic("x25519", "ed25519", &identity, "full", None)))
            .unwrap();
    let messages = Vec::from_iter(record::messages(&recorded.wire.server));
    let writes =
        recorded.steps.server.iter().map(|step| step.writes as usize).filter(|bytes| *bytes > 0);

    assert_eq!(Vec::from_iter(messages.iter().map(|(kind, _)| *kind)), [2, 8, 11, 15, 20]);
    assert!(writes.eq(messages.iter().map(|(_, message)| message.len())));
}

#[test]
fn a_chain_that_does_not_verify_fails_a_recording_and_a_live_handshake() {
    let mut forged = identity("ed25519", Chain::Leaf);
    forged.anchor = identity("ed25519", Chain::Leaf).anchor;
    let endpoints = over_quic("x25519", "ed25519", &forged, "full", None);
    for error in
        [record_handshake(&Peers::from(&endpoints)).map(drop), connect(&endpoints, true).map(drop)]
    {
        let error = error.unwrap_err();
        let is_unverified = matches!(
            error,
            TlsError::Handshake { outcome: pqshake_model::Outcome::Unverified, .. }
        );
        assert!(is_unverified, "{error}");
    }
}
