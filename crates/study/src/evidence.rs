//! The evidence for a verdict, in words.

use pqshake_model::Network;
use pqshake_report::{grouped, join, significant, unique};
use pqshake_results::quantile;

use crate::comparison::{Comparison, Figures, Standing};
use crate::conclusion::Conclusion;
use crate::frame::{Row, labels};

/// The columns that name a row, in whichever table has them.
const NAMES: [&str; 14] = [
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
    "transport",
    "quic",
    "initcwnd",
    "client_device",
];

/// `all` is ordered from the best for the claim to the worst.
pub(crate) fn describe(
    conclusion: &Conclusion,
    all: &[Comparison],
    needed: usize,
    figures: Figures,
) -> String {
    let (Conclusion { value, against, share, up_to, .. }, bounds) =
        (conclusion, conclusion.bounds());
    let mut numbers = Vec::from_iter(all.iter().filter_map(|each| each.figure));
    numbers.sort_by(f64::total_cmp);
    let median = quantile(&numbers, 0.5).map(significant);
    let (word, index) = if *share == 0.0 { ("best", 0) } else { ("worst", all.len() - 1) };
    let example = example(conclusion, figures, &all[index], all);
    if let Some(claimed) = up_to {
        let ratio = if against.is_some() { "ratio of " } else { "" };
        let largest = median.unwrap_or("unknown".into());
        return format!(
            "The largest {ratio}{value} is {largest}, where {bounds} counts as about {claimed}: {example}."
        );
    }
    let count = |test: &dyn Fn(&Comparison) -> bool| all.iter().filter(|each| test(each)).count();
    let that_are = |standing| count(&|each| each.standing == standing && !each.is_tie);
    let counts = [
        (needed, "needed"),
        (count(&|each| each.is_tie), "tied"),
        (that_are(Standing::Across), "within the noise"),
        (that_are(Standing::Unbounded), "with too few samples"),
        (count(&|each| each.excess == f64::INFINITY), "timed out"),
    ];
    let counts = counts.into_iter().filter(|(count, _)| *count > 0);
    format!(
        "{}{value} is {bounds} in {} of {} cases ({}){}. At {word}, {example}.",
        if against.is_some() { "The ratio of " } else { "" },
        grouped(count(&|each| each.is_within) as f64),
        grouped(all.len() as f64),
        join(counts.map(|(count, what)| format!("{} {what}", grouped(count as f64))), "; "),
        median.map_or(String::new(), |median| format!(", with a median of {median}")),
    )
}

/// Describes one comparison, naming its rows by the columns that vary among all of them.
fn example(
    conclusion: &Conclusion,
    figures: Figures,
    one: &Comparison,
    all: &[Comparison],
) -> String {
    let (Comparison { own, other, .. }, value) = (one, &conclusion.value);
    let rows = || all.iter().flat_map(Comparison::rows);
    let is_preset = own.text("network") != Network::CUSTOM;
    let redundant: &[&str] = if is_preset { &["rtt_ms", "loss_percent"] } else { &["network"] };
    let varies = |column: &&str| rows().any(|row| row.get(column) != own.get(column));
    let names = NAMES.into_iter().filter(|column| !redundant.contains(column)).filter(varies);
    let mut names: Vec<String> = names.map(String::from).collect();
    // The largest stands alone, so nothing varies that would name its algorithms.
    if names.is_empty() || conclusion.up_to.is_some() {
        names = unique(NAMES[..4].iter().map(|column| column.to_string()).chain(names));
    }
    let number = |row: Row| figures.read(row, value).and_then(|estimate| estimate.value);
    let [own_number, other_number] = told_apart([number(*own), other.and_then(number)]);
    let show = |number: String, row: Row, names: &[String]| {
        format!("{number} for {}", labels(names, &row.texts(names)))
    };
    let own_text = show(own_number, *own, &names);
    let Some(other) = other else { return own_text };
    names.retain(|column| own.get(column) != other.get(column));
    format!("{own_text}, against {}", show(other_number, *other, &names).trim_end_matches(" for "))
}

/// With more digits where rounding would make two figures look like a tie.
fn told_apart(numbers: [Option<f64>; 2]) -> [String; 2] {
    let usual = numbers.map(|number| number.map_or("a timeout".into(), significant));
    let [Some(a), Some(b)] = numbers else { return usual };
    let finer = (1..=6).map(|places| [a, b].map(|number| format!("{number:.places$}")));
    [usual.clone()].into_iter().chain(finer).find(|[a, b]| a != b).unwrap_or(usual)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_tie_looks_like_one() {
        assert_eq!(told_apart([Some(1058.71), Some(1059.33)]), ["1058.7", "1059.3"]);
        assert_eq!(told_apart([Some(100.0), Some(100.0)]), ["100.0", "100.0"]);
        assert_eq!(told_apart([Some(2000.4), None]), ["2,000", "a timeout"]);
    }
}
