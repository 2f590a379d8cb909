//! A row for each host that was probed, and the tally of their verdicts. The columns are a contract.

use std::collections::BTreeMap;

use itertools::Itertools;
use pqshake_model::{Keyword, TransportKind};

use crate::{Assessment, HostVerdict, Results, Source, Table, Value};

impl Results {
    /// Each probed host's name and assessment over each transport, in the order of its list.
    pub fn hosts(&self) -> Vec<(&str, &Assessment)> {
        let assessed = self.finished().filter_map(|(planned, result)| {
            let Source::Probe(probed) = &result.observed.as_ref()?.source else { return None };
            Some((planned.cell.server.name()?, probed.assessment.as_ref()?))
        });
        assessed.unique_by(|(server, assessment)| (*server, assessment.transport)).collect()
    }

    /// For each transport, how many hosts have each verdict that any has.
    pub fn tally(&self) -> BTreeMap<TransportKind, BTreeMap<HostVerdict, usize>> {
        let mut tally: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
        for (_, Assessment { transport, verdict, .. }) in self.hosts() {
            *tally.entry(*transport).or_default().entry(*verdict).or_default() += 1;
        }
        tally
    }

    pub fn host_table(&self) -> Table {
        let (tally, partial) = (self.tally(), self.partial());
        Table::from_named(self.hosts().into_iter().map(|(server, assessment)| {
            let Assessment { transport, verdict, addresses, .. } = assessment;
            let mut row = vec![("server", server.into())];
            row.extend(Assessment::columns(Some(assessment)));
            row.extend([
                ("addresses", Value::unless_empty(addresses.join(" | "))),
                ("hosts_with_verdict", tally[transport][verdict].into()),
                ("warnings", partial.clone().into()),
                ("transport", transport.name().into()),
            ]);
            row
        }))
    }

    /// It has a row for every verdict, over each transport that a host was probed over.
    pub fn tally_table(&self) -> Table {
        let (tally, partial) = (self.tally(), self.partial());
        let rows = tally.iter().cartesian_product(HostVerdict::ALL);
        Table::from_named(rows.map(|((transport, counts), verdict)| {
            let hosts = counts.get(verdict).copied().unwrap_or(0);
            let all: usize = counts.values().sum();
            vec![
                ("verdict", verdict.name().into()),
                ("hosts", hosts.into()),
                ("percent", Value::rounded(Some(100.0 * hosts as f64 / all as f64))),
                ("warnings", partial.clone().into()),
                ("transport", transport.name().into()),
            ]
        }))
    }
}
