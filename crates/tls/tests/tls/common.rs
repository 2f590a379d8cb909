use pqshake_algorithms::{Algorithm, Catalogue, Role};
use pqshake_model::{Chain, Flush};
use pqshake_pki::Identity;
use pqshake_tls::{Algorithms, Endpoints, RecordedHandshake, TlsError, record_handshake};

/// A group and a signature.
type Names<'a> = (&'a str, &'a str);

pub fn algorithm(role: Role, name: &str) -> Algorithm {
    Catalogue::built_in().find(role, name).unwrap().clone()
}

pub fn identity(sig: &str, chain: Chain) -> Identity {
    Identity::issue(&algorithm(Role::Sig, sig), chain)
        .unwrap_or_else(|error| panic!("{sig}: {error}"))
}

pub fn endpoints(
    client: Names,
    server: Names,
    identity: &Identity,
    flush: Flush,
) -> Result<Endpoints, TlsError> {
    let [client, server] = [client, server]
        .map(|(group, sig)| (algorithm(Role::Group, group), algorithm(Role::Sig, sig)));
    let [client, server] = [&client, &server].map(|(group, sig)| Algorithms { group, sig });
    Endpoints::new(client, server, identity, flush)
}

pub fn handshake_between(
    client: Names,
    server: Names,
    identity: &Identity,
    flush: Flush,
) -> Result<RecordedHandshake, TlsError> {
    record_handshake(&endpoints(client, server, identity, flush)?)
}

pub fn handshake(
    group: &str,
    sig: &str,
    identity: &Identity,
    flush: Flush,
) -> Result<RecordedHandshake, TlsError> {
    handshake_between((group, sig), (group, sig), identity, flush)
}

/// The error of a handshake that must fail.
pub fn refusal(sig: &str, identity: &Identity) -> String {
    handshake("x25519", sig, identity, Flush::Openssl).map(drop).unwrap_err().to_string()
}
