//! What people call a column, and its values. An axis or a metric has its title from its
//! declaration, and a column has its unit from the ending of its name.

use std::fmt;

use pqshake_model::{Keyword, Metric};
use pqshake_results::AXES;

const UNITS: [(&str, &str); 7] = [
    ("_per_second", "1/s"),
    ("_ms", "ms"),
    ("_us", "µs"),
    ("_bytes", "bytes"),
    ("_percent", "%"),
    ("_mbit", "Mbit/s"),
    ("_m", "m"),
];

/// Columns whose names do not read as words, with their titles and units.
const IRREGULAR: [(&str, &str, Option<&str>); 23] = [
    ("us", "time", Some("µs")),
    ("bytes", "size", Some("bytes")),
    ("client_bytes", "sent by client", Some("bytes")),
    ("server_bytes", "sent by server", Some("bytes")),
    ("client_lost", "client packets lost", None),
    ("server_lost", "server packets lost", None),
    ("group_scheme", "group", None),
    ("group_public_key_bytes", "public key size", Some("bytes")),
    ("group_ciphertext_bytes", "ciphertext size", Some("bytes")),
    ("group_keygen_ms", "key generation time", Some("ms")),
    ("group_encapsulate_ms", "encapsulation time", Some("ms")),
    ("group_decapsulate_ms", "decapsulation time", Some("ms")),
    ("sig_scheme", "signature", None),
    ("sig_public_key_bytes", "verification key size", Some("bytes")),
    ("sig_signature_bytes", "signature size", Some("bytes")),
    ("sig_sign_ms", "signing time", Some("ms")),
    ("sig_verify_ms", "verification time", Some("ms")),
    ("change_ms", "change in the median", Some("ms")),
    ("change_percent", "change in the median", Some("%")),
    ("ops_per_second", "operations", Some("1/s")),
    ("handshakes_per_cpu_second", "handshakes per CPU second", None),
    ("handshakes_per_wall_second", "handshakes per second", None),
    ("p95_ms_per_percent", "p95 added", Some("ms per 1% loss")),
];

const STATISTICS: [(&str, &str); 9] = [
    ("min", "minimum"),
    ("p25", "p25"),
    ("p50", "median"),
    ("p75", "p75"),
    ("p95", "p95"),
    ("p99", "p99"),
    ("max", "maximum"),
    ("mean", "mean"),
    ("stddev", "standard deviation of"),
];

const WORDS: [(&str, &str); 13] = [
    ("cpu", "CPU"),
    ("rtt", "RTT"),
    ("tls", "TLS"),
    ("quic", "QUIC"),
    ("ocsp", "OCSP"),
    ("scts", "SCTs"),
    ("alpn", "ALPN"),
    ("pq", "PQ"),
    ("id", "ID"),
    ("sig", "signature"),
    ("cert", "certificate"),
    ("keygen", "key generation"),
    ("p50", "median"),
];

/// It prints as `Median total time (ms)`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ColumnLabel {
    pub text: String,
    pub unit: Option<&'static str>,
}

impl fmt::Display for ColumnLabel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.unit {
            Some(unit) => write!(f, "{} ({unit})", self.text),
            None => f.write_str(&self.text),
        }
    }
}

/// The label of any column of any table.
pub fn column_label(column: &str) -> ColumnLabel {
    let (text, unit) = phrase(column);
    ColumnLabel { text: capitalised(&text), unit }
}

/// A column's value as people say it, such as `5% loss`. An empty value stays empty.
pub fn value_label(column: &str, value: &str) -> String {
    let is_self_evident =
        ["engine", "server", "chain", "handshake", "transport", "quic", "cc"].contains(&column);
    let is_declared = AXES.iter().any(|axis| axis.name == column && axis.flag.is_some());
    let (title, unit) = phrase(column);
    match (column, value) {
        (_, "") => String::new(),
        (_, "true") => title,
        (_, "false") => format!("no {title}"),
        ("loss_percent", _) => format!("{value}% loss"),
        ("rtt_ms", _) => format!("{value} ms RTT"),
        ("distance_m", _) => format!("{value} m"),
        ("ip", _) => format!("IPv{value}"),
        ("chain", "leaf" | "web") | ("server", "pqshake" | "rustls" | "nginx" | "command") => {
            format!("{value} {column}")
        }
        ("transport", _) => value.to_uppercase(),
        ("mtu", _) => format!("MTU {value}"),
        ("flush" | "initcwnd", _) => format!("{column} {value}"),
        ("group_level" | "sig_level", _) => format!("level {value}"),
        _ if is_self_evident || (!is_declared && value.parse::<f64>().is_err()) => value.into(),
        _ => match unit {
            Some("%") => format!("{title} {value}%"),
            Some(unit) => format!("{title} {value} {unit}"),
            None => format!("{title} {value}"),
        },
    }
}

/// The quantity and the statistic of a column such as `total_ms_p95`.
pub(crate) fn split_statistic(column: &str) -> Option<(&str, &str)> {
    column.rsplit_once('_').filter(|(_, last)| STATISTICS.iter().any(|(name, _)| name == last))
}

/// A column's title as within a sentence, and its unit.
pub(crate) fn phrase(column: &str) -> (String, Option<&'static str>) {
    let around = |inner: &str, before: &str, after: &str| {
        let (text, unit) = phrase(inner);
        (format!("{before}{text}{after}"), unit)
    };
    if let Some((_, title, unit)) = IRREGULAR.iter().find(|(name, ..)| *name == column) {
        return (title.to_string(), *unit);
    }
    if let Some(metric) = Metric::ALL.iter().find(|metric| metric.name() == column) {
        return (metric.title().into(), Some("ms"));
    }
    if let Some((_, title)) = STATISTICS.iter().find(|(name, _)| *name == column) {
        return (title.trim_end_matches(" of").into(), None);
    }
    if let Some((quantity, statistic)) = split_statistic(column) {
        return around(quantity, &format!("{} ", translate(&STATISTICS, statistic)), "");
    }
    match column.rsplit_once('_') {
        Some((inner, "low")) => return around(inner, "", ", lower bound"),
        Some((inner, "high")) => return around(inner, "", ", upper bound"),
        _ => {}
    }
    let unit = UNITS.iter().find_map(|(ending, unit)| Some((column.strip_suffix(ending)?, *unit)));
    let stem = unit.map_or(column, |(stem, _)| stem);
    let flag = AXES.iter().find(|axis| axis.name == column).and_then(|axis| axis.flag);
    let flag = flag.filter(|flag| flag.name.replace('-', "_") == stem);
    let words = Vec::from_iter(stem.split('_').map(|word| translate(&WORDS, word)));
    let time = if column.ends_with("cpu_ms") { " time" } else { "" };
    let title = flag.and_then(|flag| flag.title).map_or(words.join(" ") + time, String::from);
    (title, unit.map(|(_, unit)| unit).or(flag.and_then(|flag| flag.unit)))
}

/// A percentile such as `p95` keeps its small letter.
pub(crate) fn capitalised(text: &str) -> String {
    let mut chars = text.chars();
    match chars.next() {
        Some('p') if chars.as_str().starts_with(|c: char| c.is_ascii_digit()) => text.into(),
        first => first.into_iter().flat_map(char::to_uppercase).chain(chars).collect(),
    }
}

fn translate<'a>(table: &[(&str, &'a str)], word: &'a str) -> &'a str {
    table.iter().find(|(name, _)| *name == word).map_or(word, |(_, text)| text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_is_words_and_a_unit() {
        for (column, label) in [
            ("total_ms_p50", "Median total time (ms)"),
            ("first_byte_ms_p95_high", "p95 time to first byte, upper bound (ms)"),
            ("rtt_ms", "Round-trip time (ms)"),
            ("loss_percent", "Packet loss (%)"),
            ("loss_model", "Loss model"),
            ("initcwnd", "Initial window (segments)"),
            ("up_rate_mbit", "Uplink rate (Mbit/s)"),
            ("server_cpu_ms", "Server CPU time (ms)"),
            ("server_flight_bytes", "Server flight (bytes)"),
            ("us_mean", "Mean time (µs)"),
            ("sig", "Signature"),
            ("round_trips", "Round trips"),
            ("", ""),
        ] {
            assert_eq!(column_label(column).to_string(), label);
        }
    }

    #[test]
    fn no_two_axes_or_metrics_share_a_label() {
        let columns = pqshake_results::sample_columns();
        let labels = columns.iter().map(|column| column_label(column).to_string());
        assert_eq!(crate::unique(labels).len(), columns.len());
    }

    #[test]
    fn a_value_says_what_it_is_unless_that_is_plain() {
        for (column, value, label) in [
            ("loss_percent", "5", "5% loss"),
            ("jitter_ms", "2", "jitter 2 ms"),
            ("group", "mlkem768", "mlkem768"),
            ("compress", "none", "compression none"),
            ("ocsp", "false", "no OCSP"),
            ("level", "3", "level 3"),
            ("rate_mbit", "", ""),
        ] {
            assert_eq!(value_label(column, value), label);
        }
    }
}
