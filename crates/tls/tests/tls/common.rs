use pqshake_algorithms::{Algorithm, Catalogue, Role};
use pqshake_model::{Chain, Flush, TlsSetup};
use pqshake_pki::{ChainSpec, Identity};
use pqshake_tls::{
    Algorithms, Endpoints, HandshakeOptions, Identities, Peers, RecordedHandshake, TlsError,
    record_handshake,
};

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
    record_handshake(&Peers::from(&endpoints(client, server, identity, flush)?))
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

/// X25519MLKEM768 with that signature, and axes such as `chain=mtc cosigners=3`.
pub fn setup(sig: &str, axes: &str) -> TlsSetup {
    let mut tls = TlsSetup::new("X25519MLKEM768", sig);
    for (name, text) in axes.split_whitespace().map(|axis| axis.split_once('=').unwrap()) {
        let axis = TlsSetup::axes().iter().find(|axis| axis.flag.name == name).unwrap();
        axis.set(&mut tls, text).unwrap();
    }
    tls
}

pub fn issue(tls: &TlsSetup) -> Identities {
    let spec = ChainSpec::of(tls, &Catalogue::built_in(), None).unwrap();
    let client = tls.handshake.mutual.then(|| spec.for_client().issue().unwrap());
    Identities { server: spec.issue().unwrap(), client }
}

pub fn endpoints_of(tls: &TlsSetup, identities: Identities) -> Endpoints {
    let (group, sig) = (&algorithm(Role::Group, &tls.group), &algorithm(Role::Sig, &tls.sig));
    let TlsSetup { transport, flush, handshake: kind, hello, response, compress, .. } = *tls;
    let key_shares = Vec::from_iter(kind.retry.then(|| algorithm(Role::Group, "secp256r1")));
    let options =
        HandshakeOptions { transport, flush, kind, key_shares, hello, response, compress };
    let algorithms = Algorithms { group, sig };
    Endpoints::with(algorithms, algorithms, identities, options).unwrap()
}

pub fn record(sig: &str, axes: &str) -> RecordedHandshake {
    let tls = setup(sig, axes);
    record_handshake(&Peers::from(&endpoints_of(&tls, issue(&tls))))
        .unwrap_or_else(|error| panic!("{axes}: {error}"))
}
