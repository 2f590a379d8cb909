//! The number from which a cell's samples draw their randomness.
//!
//! Stored runs replay only while it stays the same. So it is made of stored values, never of labels,
//! and an axis counts only where it is off its default.

use serde::Serialize;

use crate::hash::fnv;
use crate::{Cell, HandshakeKind, Hello, Loss, Side};

/// [`first_release`] spells out most of these. It leaves out the rest, so that engines, servers and
/// TCP variants meet the same losses. This list never changes.
const FIRST_AXES: &str = "engine server handshake chain scts ocsp hello key-shares response flush \
    rtt delay jitter loss rate wifi distance mtu queue initcwnd client-initcwnd tcp cc nagle drop \
    client-cpu-scale server-cpu-scale timeout";

impl Cell {
    pub fn identity(&self) -> u64 {
        let is_later = |name: &str| !FIRST_AXES.split(' ').any(|first| first == name);
        let later =
            Self::axes().iter().filter_map(|axis| Some((axis.flag.name, (axis.identity)(self)?)));
        let mut later: Vec<_> = later.filter(|(name, _)| is_later(name)).collect();
        // By name, so that the order of declarations does not count.
        later.sort();
        let later: String = later.iter().map(|(name, json)| format!("|{name}={json}")).collect();
        fnv((first_release(self) + &later).bytes())
    }
}

/// Exactly what the first release hashed. Its wording is frozen.
fn first_release(Cell { tls, network, initcwnd, .. }: &Cell) -> String {
    let loss = match network.loss {
        Loss::Random(chance) => format!("{}%", chance.0),
        Loss::Bursty { to_bad, to_good, loss_in_bad, loss_in_good } => {
            format!("gemodel {}% {}% {}% {}%", to_bad.0, to_good.0, loss_in_bad.0, loss_in_good.0)
        }
    };
    let (chain, flush, rate) = (
        stored(&tls.chain),
        stored(&tls.flush),
        network.rate_from(Side::Server).map_or(0, |rate| rate.0),
    );
    let mut text = format!(
        "{}|{}|{chain}|{flush}|{}|{}|{loss}|{rate}",
        tls.group, tls.sig, network.rtt.0, network.jitter.0
    );
    text += &format!(
        "|{}|{}|{}|{}",
        network.mtu, network.queue.packets, initcwnd.client, initcwnd.server
    );
    text.extend(
        network.wifi.map(|wifi| format!("|{}|{}", stored(&wifi.standard), wifi.distance_m)),
    );
    let HandshakeKind { retry, resumed, mutual, .. } = tls.handshake;
    let kinds = [(retry, "retry"), (resumed, "resumed"), (mutual, "mutual")];
    let kinds: Vec<&str> = kinds.iter().filter(|(is, _)| *is).map(|(_, name)| *name).collect();
    let optional = [
        (!kinds.is_empty()).then(|| kinds.join("+")),
        tls.cert.as_ref().map(|cert| format!("twin of {cert}")),
        tls.scts.map(|scts| format!("{scts} SCTs")),
        tls.ocsp.then(|| "OCSP".into()),
        (!tls.key_shares.is_empty()).then(|| format!("shares {}", tls.key_shares.join("+"))),
        (tls.hello != Hello::Minimal).then(|| format!("{} hello", stored(&tls.hello))),
        tls.response.map(|bytes| format!("{bytes} B response")),
    ];
    text.extend(optional.into_iter().flatten().map(|part| format!(", {part}")));
    text
}

/// The word by which results store a value.
fn stored(value: &impl Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().into()
}
