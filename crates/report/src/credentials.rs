//! What the smaller kinds of credential, and compression, save.

use pqshake_model::{Cell, Chain, TlsSetup};

use crate::entry::Entry;
use crate::findings::MAX_OF_A_KIND;
use crate::lists::min_max;
use crate::{group_by, grouped, plural, significant, unique};

/// Says what any Merkle Tree Certificates among the entries are, and that they follow a draft.
pub(crate) fn legend(entries: &[Entry]) -> Option<String> {
    let has = |chain| entries.iter().any(|entry| entry.cell.tls.chain == chain);
    let kinds = match (has(Chain::Mtc), has(Chain::MtcLandmark)) {
        (true, true) => "mtc, mtc-landmark: Merkle Tree Certificates",
        (true, false) => "mtc: a Merkle Tree Certificate",
        (false, true) => "mtc-landmark: a Merkle Tree Certificate",
        (false, false) => return None,
    };
    Some(format!("{kinds}, not yet a standard ({}).", Chain::MTC_DRAFT))
}

/// Each credential that takes fewer round trips than the same algorithms' web chain.
pub(crate) fn savings(entries: &[Entry]) -> Vec<String> {
    let sentence = |entry: &Entry| {
        let tls = &entry.cell.tls;
        let as_web = TlsSetup { known_intermediates: false, ..tls.with_chain(Chain::Web) };
        let as_web = Cell { tls: as_web, ..entry.cell.clone() };
        let web = entries.iter().find(|other| *other.cell == as_web)?;
        let saved =
            web.result.round_trips?.checked_sub(entry.result.round_trips?).filter(|it| *it > 0)?;
        let way = match tls.chain {
            Chain::Web => "with known intermediates".into(),
            _ if tls.chain.is_signed() => return None,
            _ => format!("as {}", tls.chain),
        };
        let over = if entries.iter().all(|other| other.cell.tls.transport == tls.transport) {
            String::new()
        } else {
            format!(" over {}", tls.transport.title())
        };
        Some(format!(
            "With {} + {} {way}, the server's flight is {} bytes, which saves {}{over}.",
            tls.group,
            tls.sig,
            grouped(entry.summary.medians.server.flight_bytes?),
            plural(saved.into(), "round trip"),
        ))
    };
    unique(entries.iter().filter_map(sentence)).into_iter().take(MAX_OF_A_KIND).collect()
}

/// The client's time to decompress is in its CPU column, but the server's to compress is in none.
pub(crate) fn compression(entries: &[Entry]) -> Vec<String> {
    let compressed = entries.iter().filter(|entry| entry.result.compressed.is_some());
    let sentence = |(method, own): (_, Vec<&Entry>)| {
        let costs = || own.iter().filter_map(|entry| entry.result.compressed);
        let (least, most) = min_max(costs().map(|cost| cost.saved_bytes as f64))?;
        let (_, cpu_ms) = min_max(costs().map(|cost| cost.cpu.as_ms()))?;
        let effect = match (grouped(least.abs()), grouped(most.abs())) {
            (added, _) if most <= 0.0 => format!("saves nothing, and adds up to {added} bytes"),
            (_, most) if least <= 0.0 => format!("saves up to {most} bytes"),
            (least, most) if least == most => format!("saves {most} bytes"),
            (least, most) => format!("saves {least} to {most} bytes"),
        };
        Some(format!(
            "{method} {effect}. The server compresses once, in up to {} ms; the client's CPU time includes decompressing.",
            significant(cpu_ms)
        ))
    };
    group_by(compressed, |entry| entry.cell.tls.compress).into_iter().filter_map(sentence).collect()
}
