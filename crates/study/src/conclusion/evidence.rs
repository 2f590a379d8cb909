//! The numbers behind a verdict, in words.

use pqshake_report::{grouped, significant};
use pqshake_results::quantile;

use super::{Comparison, Conclusion};
use crate::frame::{Row, labels};

/// The columns that name a row, in whichever table has them.
const NAMES: [&str; 11] = [
    "group",
    "sig",
    "algorithm",
    "operation",
    "side",
    "network",
    "rtt_ms",
    "loss_percent",
    "distance_m",
    "flush",
    "initcwnd",
];

impl Conclusion {
    /// The comparisons go from the best for the claim to the worst.
    pub(super) fn evidence(
        &self,
        comparisons: &[Comparison],
        kept: usize,
        needed: usize,
    ) -> String {
        let bounds = match (self.at_least, self.at_most) {
            (Some(least), Some(most)) => format!("from {least} to {most}"),
            (Some(least), None) => format!("at least {least}"),
            (None, most) => format!("at most {}", most.unwrap_or_default()),
        };
        let mut figures: Vec<f64> =
            comparisons.iter().map(|each| each.figure).filter(|figure| !figure.is_nan()).collect();
        figures.sort_by(f64::total_cmp);
        let (word, telling) = if self.share == 0.0 {
            ("best", &comparisons[0])
        } else {
            ("worst", &comparisons[comparisons.len() - 1])
        };
        let count = |count: usize| grouped(count as f64);
        let unsure = match comparisons
            .iter()
            .filter(|each| !each.is_surely_in && !each.is_surely_out)
            .count()
        {
            0 => String::new(),
            unsure => format!("; {} within the noise", count(unsure)),
        };
        format!(
            "{}{} is {bounds} in {} of {} cases ({} needed{unsure}), with a median of {}. At {word}, {}.",
            if self.against.is_some() { "The ratio of " } else { "" },
            self.value,
            count(kept),
            count(comparisons.len()),
            count(needed),
            quantile(&figures, 0.5).map_or("nothing".into(), significant),
            self.example(telling, comparisons),
        )
    }

    /// Named by what differs among the comparisons.
    fn example(&self, Comparison { own, other, .. }: &Comparison, all: &[Comparison]) -> String {
        let rows = || all.iter().flat_map(|each| [Some(each.own), each.other]).flatten();
        let is_preset = own.text("network") != pqshake_model::Network::CUSTOM;
        let says_nothing = |column: &str| {
            if is_preset {
                ["rtt_ms", "loss_percent"].contains(&column)
            } else {
                column == "network"
            }
        };
        let names = NAMES.iter().filter(|column| {
            !says_nothing(column) && rows().any(|row| row.get(column) != own.get(column))
        });
        let mut names: Vec<String> = names.map(|column| column.to_string()).collect();
        if names.is_empty() {
            names = NAMES[..4].iter().map(|column| column.to_string()).collect();
        }
        let show = |row: Row, names: &[String]| {
            format!(
                "{} for {}",
                row.number(&self.value).map_or("a timeout".into(), significant),
                labels(names, &row.texts(names))
            )
        };
        let own_text = show(*own, &names);
        let Some(other) = other else { return own_text };
        names.retain(|column| own.get(column) != other.get(column));
        format!("{own_text}, against {}", show(*other, &names).trim_end_matches(" for "))
    }
}
