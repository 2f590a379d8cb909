//! How many of each server's connections offered and negotiated a post-quantum group.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::net::SocketAddr;

use itertools::Itertools;
use pqshake_algorithms::{Catalogue, Role};
use pqshake_capture::{Connection, Kind};
use pqshake_report::{Section, grouped, plural};
use pqshake_results::{Table, Value};

/// Later servers and names share one row.
const MAX_ROWS: usize = 100_000;
/// curveSM2MLKEM768, and an early code point of each of the first two Kyber hybrids.
const UNCATALOGUED_HYBRIDS: [u16; 3] = [0x11ee, 0xfe30, 0xfe31];
/// IANA's ranges of elliptic curves and of finite fields.
const CLASSICAL: [std::ops::RangeInclusive<u16>; 2] = [0x0001..=0x0029, 0x0100..=0x01ff];

pub struct Adoption {
    /// By server and name; `None` for those past the limit.
    rows: HashMap<Option<(SocketAddr, Option<String>)>, Counts>,
    post_quantum: HashSet<u16>,
}

#[derive(Debug, Clone, Copy, Default)]
struct Counts {
    connections: u64,
    tls12: u64,
    quic: u64,
    offered: Share,
    negotiated: Share,
}

/// How many connections were post-quantum, and of how many the capture does not show it.
#[derive(Debug, Clone, Copy, Default)]
struct Share {
    yes: u64,
    unknown: u64,
}

impl Adoption {
    pub(super) fn new(catalogue: &Catalogue) -> Self {
        let groups = catalogue.all(Role::Group);
        let groups = groups.filter(|group| group.kind != pqshake_algorithms::Kind::Classical);
        let post_quantum = groups.filter_map(|group| group.code_point).chain(UNCATALOGUED_HYBRIDS);
        Self { rows: HashMap::new(), post_quantum: post_quantum.collect() }
    }

    pub(super) fn add(&mut self, connection: &Connection) {
        let is_post_quantum = |group: &u16| self.post_quantum.contains(group);
        let negotiated = match (connection.kind, connection.group) {
            (Kind::UnderWay | Kind::NotTls | Kind::Unknown | Kind::Translated, _) => return,
            (_, Some(group)) if connection.has_server_hello => {
                let is_classical = CLASSICAL.iter().any(|range| range.contains(&group));
                (is_classical || is_post_quantum(&group)).then_some(!is_classical)
            }
            _ if connection.has_server_hello => Some(false),
            (Kind::Tls12 | Kind::Ended(_), _) => Some(false),
            (Kind::Partial | Kind::OtherVersion | Kind::UnreadableQuic, _) => None,
        };
        let offered =
            connection.supported_groups.as_ref().map(|groups| groups.iter().any(is_post_quantum));
        // A server can choose only what was offered.
        let (offered, negotiated) =
            (offered.or(negotiated.filter(|is| *is)), negotiated.or(offered.filter(|is| !is)));

        let name =
            connection.server_name.as_deref().map(|name| name.trim_end_matches('.').to_lowercase());
        let key = Some((connection.addresses.server, name));
        let has_room = self.rows.len() < MAX_ROWS || self.rows.contains_key(&key);
        let own = Counts {
            connections: 1,
            tls12: (connection.kind == Kind::Tls12).into(),
            quic: connection.quic.is_some().into(),
            offered: Share::of(offered),
            negotiated: Share::of(negotiated),
        };
        self.rows.entry(key.filter(|_| has_room)).or_default().add(&own);
    }

    /// A row for each server and name, the busiest first. Its column names are a contract.
    pub fn table(&self) -> Table {
        let names = "server server_name connections offered_percent negotiated_percent offered negotiated \
                     offered_unknown negotiated_unknown tls12_connections quic_connections";
        let row = |(server, name, counts): (String, Option<&str>, &Counts)| {
            let Counts { connections, tls12, quic, offered, negotiated } = *counts;
            let percents =
                [offered, negotiated].map(|share| Value::rounded(share.percent(connections)));
            let numbers =
                [offered.yes, negotiated.yes, offered.unknown, negotiated.unknown, tls12, quic];
            [
                &[server.into(), name.into(), connections.into()][..],
                &percents,
                &numbers.map(Value::from),
            ]
            .concat()
        };
        Table {
            columns: names.split_whitespace().map(String::from).collect(),
            rows: self.sorted().map(row).collect(),
        }
    }

    pub fn section(&self) -> Section {
        let row = |(server, name, counts): (String, Option<&str>, &Counts)| {
            vec![
                ("server", server.into()),
                ("name", name.unwrap_or("-").into()),
                ("connections", grouped(counts.connections as f64).into()),
                ("offered", counts.offered.describe(counts.connections).into()),
                ("negotiated", counts.negotiated.describe(counts.connections).into()),
                ("TLS 1.2", grouped(counts.tls12 as f64).into()),
            ]
        };
        let Counts { connections, offered, negotiated, .. } = self.total();
        let [offered, negotiated] = [offered, negotiated]
            .map(|it| format!("{} ({})", grouped(it.yes as f64), it.describe(connections)));
        let total = format!(
            "Of {}, {offered} offered a post-quantum group, and {negotiated} negotiated one.",
            plural(connections, "connection")
        );
        let caption = "The share of all TLS and QUIC connections, TLS 1.2 too, with a post-quantum group. \
                       Those whose handshake came before the capture are left out.";
        Section {
            table: Table::from_named(self.sorted().map(row)),
            findings: Vec::from_iter((connections > 0).then_some(total)),
            ..Section::note(caption.into())
        }
    }

    pub(super) fn warnings(&self) -> impl Iterator<Item = String> {
        let Counts { offered, negotiated, .. } = self.total();
        let unknown = Some(offered.unknown.max(negotiated.unknown)).filter(|count| *count > 0).map(|count| {
            format!(
                "the groups of at least {} cannot be read (an unknown group or version, or a hello that the capture lacks), so the \
                 shares in their rows are lower bounds, or empty; see the columns offered_unknown and negotiated_unknown",
                plural(count, "connection")
            )
        });
        let pooled = self.rows.contains_key(&None).then(|| {
            format!(
                "servers and names after the first {} share the row `other`; filter the capture",
                grouped(MAX_ROWS as f64)
            )
        });
        unknown.into_iter().chain(pooled)
    }

    fn sorted(&self) -> impl Iterator<Item = (String, Option<&str>, &Counts)> {
        let rows =
            self.rows.iter().sorted_by_key(|(key, counts)| (Reverse(counts.connections), *key));
        rows.map(|(key, counts)| match key {
            Some((server, name)) => (server.to_string(), name.as_deref(), counts),
            None => ("other".into(), None, counts),
        })
    }

    fn total(&self) -> Counts {
        let mut total = Counts::default();
        self.rows.values().for_each(|counts| total.add(counts));
        total
    }
}

impl Counts {
    fn add(&mut self, other: &Self) {
        self.connections += other.connections;
        self.tls12 += other.tls12;
        self.quic += other.quic;
        for (own, other) in
            [(&mut self.offered, other.offered), (&mut self.negotiated, other.negotiated)]
        {
            *own = Share { yes: own.yes + other.yes, unknown: own.unknown + other.unknown };
        }
    }
}

impl Share {
    fn of(is_post_quantum: Option<bool>) -> Self {
        Self {
            yes: (is_post_quantum == Some(true)).into(),
            unknown: is_post_quantum.is_none().into(),
        }
    }

    /// `None` if nothing is known of any of them.
    fn percent(self, connections: u64) -> Option<f64> {
        (self.unknown < connections).then(|| 100.0 * self.yes as f64 / connections as f64)
    }

    /// A range, where some are unknown.
    fn describe(self, connections: u64) -> String {
        let percent = |count: u64| 100.0 * count as f64 / connections as f64;
        match self.unknown {
            0 => format!("{:.1}%", percent(self.yes)),
            all if all == connections => "unknown".into(),
            some => format!("{:.1} to {:.1}%", percent(self.yes), percent(self.yes + some)),
        }
    }
}
