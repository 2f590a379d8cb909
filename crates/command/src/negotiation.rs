//! What the hellos show of a handshake with another program.

use pqshake_algorithms::{Algorithm, Backend, Catalogue, Role};
use pqshake_capture::Hellos;
use pqshake_model::{Outcome, Side, record};
use pqshake_pki::SERVER_NAME;
use pqshake_tls::{
    Client, ClientOptions, Endpoints, MemoryStream, Offer, Peers, TlsError, Trust, alert_name,
};

/// Says what was chosen, if the streams so far show another handshake than the intended one.
pub fn check_hellos(peers: &Peers, client: &[u8], server: &[u8]) -> Result<(), String> {
    check_is_tls(Side::Client, client)?;
    check_is_tls(Side::Server, server)?;
    let (hellos, group) = (Hellos::read(client, server), &peers.endpoints.server_algorithms()[0]);
    let (wanted, wants_retry) = (&group.name, peers.endpoints.options().kind.retry);
    let is_intended = |code_point: &u16| Some(*code_point) == group.code_point;
    if let Some(side) = hellos.old_side {
        return Err(format!("the {side} chose TLS 1.2 or older; give it TLS 1.3"));
    }
    if let Some(chosen) = hellos.chosen.filter(|chosen| !is_intended(chosen)) {
        return Err(format!(
            "the server chose {}, not {wanted}; give it {{group}}",
            names(&[chosen])
        ));
    }
    let shares = || names(&hellos.shares);
    if !hellos.offered.is_empty() && !hellos.offered.iter().any(is_intended) {
        return Err(format!(
            "the client chose {}, and does not offer {wanted}; give it {{group}}, or a TLS library that has that",
            shares()
        ));
    }
    match (hellos.chosen.is_some(), hellos.has_retry, wants_retry) {
        (true, true, false) => Err(format!(
            "the client chose {} for its key share, so {wanted} took a HelloRetryRequest; give it {{group}}, or add --handshake retry",
            shares()
        )),
        (true, false, true) => {
            Err(format!("the client sent a share for {wanted} at once; drop --handshake retry"))
        }
        _ => Ok(()),
    }
}

pub(crate) fn check_is_tls(side: Side, stream: &[u8]) -> Result<(), String> {
    match stream.first() {
        None | Some(&(record::HANDSHAKE | record::ALERT)) => Ok(()),
        Some(_) => {
            let start = stream[..stream.len().min(16)].escape_ascii();
            Err(format!("the {side} does not speak TLS there: it began with \"{start}\""))
        }
    }
}

/// Describes the error of a side in this process that met another program, with the likely fix.
pub fn describe_error(error: &TlsError) -> String {
    const HANDSHAKE_FAILURE: u8 = 40;
    const UNKNOWN_CA: u8 = 48;
    const PROTOCOL_VERSION: u8 = 70;
    const CERTIFICATE_REQUIRED: u8 = 116;
    let TlsError::Handshake { side, outcome, alert, reasons } = error else {
        return error.to_string();
    };
    let fix = match (side.peer(), outcome, *alert) {
        (_, _, Some(PROTOCOL_VERSION)) => "; give it TLS 1.3",
        (_, _, Some(UNKNOWN_CA)) => {
            "; have it trust {root}, which with --key is the highest certificate in --cert"
        }
        (_, _, Some(CERTIFICATE_REQUIRED)) => "; add --handshake mutual",
        (Side::Server, _, Some(HANDSHAKE_FAILURE)) => {
            "; give it {chain} and {key}, and a TLS library that has their signature"
        }
        (Side::Server, _, None) if reasons.contains("status response") => {
            "; have the server staple {ocsp}"
        }
        (Side::Server, Outcome::Unverified, _) => {
            "; have the server send {chain} whole (s_server needs -cert_chain {issuers}), or name its own with --cert and --key"
        }
        _ => "",
    };
    match alert {
        Some(alert) => format!(
            "the {} refused the handshake with the alert {}{fix}",
            side.peer(),
            alert_name(*alert)
        ),
        None => format!("{error}{fix}"),
    }
}

/// A ClientHello with every group that OpenSSL has, to learn what a server takes instead of ours.
pub(crate) fn hello_with_all_groups(endpoints: &Endpoints) -> Option<Vec<u8>> {
    let catalogue = Catalogue::built_in();
    let native =
        catalogue.listed(Role::Group).filter(|group| matches!(group.backend, Backend::Native(_)));
    let groups: &[&Algorithm] = &Vec::from_iter(native);
    let sigs = &Vec::from_iter(&endpoints.server_algorithms()[1..]);
    let trust = Trust {
        roots: Some(Vec::new()),
        system_file: None,
        system_folders: Vec::new(),
        is_insecure: true,
    };
    let offer = Offer { groups, sigs, ..Offer::default() };
    let client =
        Client::new(ClientOptions { offer, trust: &trust, credential: None, shape: None }).ok()?;
    let name = endpoints.identities().server.name.as_deref().unwrap_or(SERVER_NAME);
    let mut session = client.open(name, MemoryStream::default()).ok()?;
    session.advance().ok()?;
    Some(std::mem::take(&mut session.transport().written))
}

pub(crate) fn names(code_points: &[u16]) -> String {
    let catalogue = Catalogue::built_in();
    let name = |code_point: &u16| match catalogue.with_code_point(Role::Group, *code_point) {
        Some(group) => group.name.clone(),
        None => format!("group {code_point:#06x}"),
    };
    match Vec::from_iter(code_points.iter().map(name)) {
        names if names.is_empty() => "no group".into(),
        names => names.join(" and "),
    }
}
