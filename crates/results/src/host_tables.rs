//! A row for each host that was probed, and the tally of their verdicts. The columns are a contract.

use std::collections::BTreeMap;

use itertools::Itertools;
use pqshake_model::Keyword;

use crate::{Assessment, HostVerdict, Results, Source, Table, Value};

impl Results {
    /// Each probed host's name and assessment, in the order of its list.
    pub fn hosts(&self) -> Vec<(&str, &Assessment)> {
        let assessed = self.finished().filter_map(|(planned, result)| {
            let Source::Probe(probed) = &result.observed.as_ref()?.source else { return None };
            Some((planned.cell.server.name()?, probed.assessment.as_ref()?))
        });
        assessed.unique_by(|(server, _)| *server).collect()
    }

    /// How many hosts have each verdict that any has.
    pub fn tally(&self) -> BTreeMap<HostVerdict, usize> {
        self.hosts().iter().map(|(_, assessment)| assessment.verdict).counts().into_iter().collect()
    }

    pub fn host_table(&self) -> Table {
        let (tally, partial) = (self.tally(), self.partial());
        Table::from_named(self.hosts().into_iter().map(|(server, assessment)| {
            let mut row = vec![("server", server.into())];
            row.extend(Assessment::columns(Some(assessment)));
            row.extend([
                ("addresses", Value::unless_empty(assessment.addresses.join(" | "))),
                ("hosts_with_verdict", tally[&assessment.verdict].into()),
                ("warnings", partial.clone().into()),
            ]);
            row
        }))
    }

    /// It has a row for every verdict, or none if no host was probed.
    pub fn tally_table(&self) -> Table {
        let (tally, partial) = (self.tally(), self.partial());
        let all: usize = tally.values().sum();
        Table::from_named(HostVerdict::ALL.iter().filter(|_| all > 0).map(|verdict| {
            let hosts = tally.get(verdict).copied().unwrap_or(0);
            vec![
                ("verdict", verdict.name().into()),
                ("hosts", hosts.into()),
                ("percent", Value::rounded(Some(100.0 * hosts as f64 / all as f64))),
                ("warnings", partial.clone().into()),
            ]
        }))
    }
}
