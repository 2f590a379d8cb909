//! What a capture could not show, and the remedy.

use std::collections::BTreeMap;

use pqshake_capture::{
    Connection, Flaw, Kind, MAX_OPEN_FLOWS, MAX_QUIC_FLOWS_ON_PORTS, Reading, Totals,
};
use pqshake_model::Metric;
use pqshake_report::{grouped, plural};

/// Counts of the connections that were seen.
#[derive(Default)]
pub(super) struct Tally {
    pub(super) kinds: BTreeMap<Kind, u64>,
    one_sided: u64,
    without_timestamps: u64,
    untimed: u64,
    untimed_quic: u64,
    unconfirmed_quic: u64,
    drafts: BTreeMap<u16, u64>,
}

impl Tally {
    pub(super) fn add(&mut self, connection: &Connection) {
        *self.kinds.entry(connection.kind).or_default() += 1;
        if connection.kind.may_be_tls_13() {
            self.one_sided += u64::from(connection.is_one_sided);
            self.without_timestamps += u64::from(connection.began.is_none());
            let untimed =
                if connection.quic.is_some() { &mut self.untimed_quic } else { &mut self.untimed };
            *untimed += u64::from(connection.began.is_some() && connection.lacks_times());
        }
        if connection.quic.is_some() && connection.kind == Kind::Partial {
            self.unconfirmed_quic += u64::from(Metric::TapA.of(&connection.events).is_some());
        }
        if let Some(draft) = connection.draft() {
            *self.drafts.entry(draft).or_default() += 1;
        }
    }

    pub(super) fn warnings(&self) -> impl Iterator<Item = String> {
        let counted = [
            (
                self.one_sided,
                "only one direction was captured, so the outcome is partial; capture both, or join the two taps' files with `mergecap`",
            ),
            (
                self.without_timestamps,
                "the packets have no timestamps, as in pcapng's Simple Packet Blocks, so there are no times and no sample; capture with tcpdump or dumpcap",
            ),
            (
                self.untimed,
                "split or padded records hide which one is Finished, or the timestamps run backwards, so there is no tap_ms and no sample; time the server with `probe`",
            ),
            (
                self.untimed_quic,
                "the capture lacks a QUIC packet that the peer received, or its timestamps run backwards, so there is no tap_a_ms and no sample; capture with a larger buffer (`tcpdump -B`)",
            ),
            (
                self.unconfirmed_quic,
                "no 1-RTT packet shows that the QUIC client finished, so the row has its tap_a_ms but is partial, and no sample; capture up to the request, for which `run --pcap` needs --response",
            ),
            (
                self.kinds.get(&Kind::UnreadableQuic).copied().unwrap_or(0),
                "QUIC can be read only in versions 1 and 2 and drafts 29 to 34, and with the client's first packet whole; capture both directions, with `-s 0`",
            ),
        ];
        let drafts = self.drafts.iter().map(|(draft, count)| {
            (*count, format!("the version is a draft of TLS 1.3 ({draft:#06x}); the column `version` tells drafts from the standard"))
        });
        let all = counted.into_iter().map(|(count, text)| (count, text.into())).chain(drafts);
        all.filter(|(count, _)| *count > 0)
            .map(|(count, text)| format!("{}: {text}", plural(count, "handshake")))
    }
}

pub(super) fn about_file(reading: &Reading) -> impl Iterator<Item = String> {
    let packets = plural(reading.packets, "packet");
    let flaw = reading.flaw.map(|flaw| match flaw {
        Flaw::CutOff => format!("it is cut off after {packets}, and only those are analysed"),
        Flaw::Damaged => format!(
            "it is damaged after {packets}, and only those are analysed; `pcapfix` may recover more"
        ),
    });
    let snapped = (reading.snapped > 0).then(|| {
        format!(
            "its snap length cut {} short, which leaves their handshakes partial; capture with `-s 0`",
            plural(reading.snapped, "packet")
        )
    });
    let empty = (reading.packets == 0 && flaw.is_none()).then(|| "it holds no packets".into());
    [flaw, snapped, empty].into_iter().flatten()
}

pub(super) fn about_totals(totals: &Totals) -> impl Iterator<Item = String> {
    let mut by_remedy = BTreeMap::<_, (u64, Vec<String>)>::new();
    for (reason, count) in &totals.skipped.0 {
        if let Some(remedy) = reason.remedy() {
            let (packets, reasons) = by_remedy.entry(remedy).or_default();
            *packets += count;
            reasons.push(reason.to_string());
        }
    }
    let unread = by_remedy.into_iter().map(|(remedy, (packets, reasons))| {
        let (packets, reasons) = (plural(packets, "packet"), reasons.join(", "));
        format!("{packets} could not be read ({reasons}), so handshakes may be missing; {remedy}")
    });
    unread.chain((totals.crowded_out > 0).then(|| {
        format!(
            "{} were given up, since at most {} with 48 MiB of data can be open at once, and {} of QUIC between two ports; filter the capture to TLS's ports",
            plural(totals.crowded_out, "connection"),
            grouped(MAX_OPEN_FLOWS as f64),
            grouped(MAX_QUIC_FLOWS_ON_PORTS as f64)
        )
    }))
}
