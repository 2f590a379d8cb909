//! The verdict on a conclusion, and the evidence for it in words.

use pqshake_model::Network;
use pqshake_report::{grouped, join, significant};
use pqshake_results::{Value, quantile};

use crate::conclusion::{Comparison, Conclusion};
use crate::data::Data;
use crate::frame::{Row, labels};

/// The columns that name a row, in whichever table has them.
const NAMES: [&str; 13] = [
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
];

pqshake_model::keywords! {
    Verdict, "verdict" {
        Holds = "holds",
        Fails = "does not hold",
        Depends = "depends on the hardware or implementation",
        TooClose = "too close to call",
        Untested = "not tested",
    }
}

pub(crate) struct Judgement<'a> {
    conclusion: &'a Conclusion,
    pub(crate) verdict: Verdict,
    comparisons: usize,
    within_bounds: usize,
    evidence: String,
}

impl<'a> Judgement<'a> {
    pub(crate) fn of(conclusion: &'a Conclusion, data: &Data) -> Self {
        let untested = |reason: &str| {
            let (verdict, evidence) = (Verdict::Untested, format!("The reason: {reason}."));
            Self { conclusion, verdict, comparisons: 0, within_bounds: 0, evidence }
        };
        let mut all = match conclusion.compare(data) {
            Ok(all) if all.is_empty() => return untested("the results lack its cells"),
            Ok(all) => all,
            Err(problem) => return untested(&problem.0),
        };
        all.sort_by(|a, b| a.excess.total_cmp(&b.excess));
        let count = |test: fn(&Comparison) -> bool| all.iter().filter(|each| test(each)).count();
        let within_bounds = count(|each| each.excess <= 0.0);
        let needed = ((conclusion.share * all.len() as f64 - 1e-9).ceil() as usize).max(1);
        let verdict = match &conclusion.depends_on {
            // Estimates can be within the bounds by chance, so at least one whole interval must be.
            _ if within_bounds >= needed && count(|each| each.is_surely_in) > 0 => Verdict::Holds,
            _ if count(|each| !each.is_surely_out) >= needed => Verdict::TooClose,
            Some(_) => Verdict::Depends,
            None => Verdict::Fails,
        };
        let evidence = evidence(conclusion, &all, within_bounds, needed);
        Self { conclusion, verdict, comparisons: all.len(), within_bounds, evidence }
    }

    pub(crate) fn sentence(&self) -> String {
        let verdict = self.verdict.to_string().to_uppercase();
        let parts = [&self.conclusion.claim, &self.evidence, &self.explanation()];
        format!("{verdict}: {}", join(parts, " ").trim_end())
    }

    pub(crate) fn row(&self) -> Vec<(&'static str, Value)> {
        vec![
            ("claim", Value::text(&self.conclusion.claim)),
            ("verdict", Value::text(self.verdict)),
            ("comparisons", self.comparisons.into()),
            ("within_bounds", self.within_bounds.into()),
            ("evidence", Value::text(&self.evidence)),
            ("explanation", self.explanation().into()),
        ]
    }

    fn explanation(&self) -> String {
        let why = self.conclusion.why.clone().unwrap_or_default();
        match (self.verdict, &self.conclusion.depends_on) {
            (Verdict::Depends, Some(what)) => join([format!("It depends on {what}."), why], " "),
            (Verdict::Fails, _) => why,
            _ => String::new(),
        }
    }
}

/// `all` is ordered from the best for the claim to the worst.
fn evidence(conclusion: &Conclusion, all: &[Comparison], within: usize, needed: usize) -> String {
    let Conclusion { value, against, share, at_least, at_most, .. } = conclusion;
    let bounds = match (at_least, at_most) {
        (Some(min), Some(max)) => format!("from {min} to {max}"),
        (Some(min), None) => format!("at least {min}"),
        (None, max) => format!("at most {}", max.unwrap_or_default()),
    };
    let mut figures = Vec::from_iter(all.iter().map(|each| each.figure).filter(|it| !it.is_nan()));
    figures.sort_by(f64::total_cmp);
    let (word, index) = if *share == 0.0 { ("best", 0) } else { ("worst", all.len() - 1) };
    let unsure = match all.iter().filter(|each| !each.is_surely_in && !each.is_surely_out).count() {
        0 => String::new(),
        unsure => format!("; {} within the noise", grouped(unsure as f64)),
    };
    let [within, cases, needed] = [within, all.len(), needed].map(|count| grouped(count as f64));
    format!(
        "{}{value} is {bounds} in {within} of {cases} cases ({needed} needed{unsure}), with a median of {}. At {word}, {}.",
        if against.is_some() { "The ratio of " } else { "" },
        quantile(&figures, 0.5).map_or("nothing".into(), significant),
        example(value, &all[index], all),
    )
}

/// Describes one comparison, naming its rows by the columns that vary among all of them.
fn example(value: &str, Comparison { own, other, .. }: &Comparison, all: &[Comparison]) -> String {
    let rows = || all.iter().flat_map(|each| [Some(each.own), each.other]).flatten();
    let is_preset = own.text("network") != Network::CUSTOM;
    let redundant: &[&str] = if is_preset { &["rtt_ms", "loss_percent"] } else { &["network"] };
    let varies = |column: &&str| rows().any(|row| row.get(column) != own.get(column));
    let names = NAMES.into_iter().filter(|column| !redundant.contains(column)).filter(varies);
    let mut names: Vec<String> = names.map(String::from).collect();
    if names.is_empty() {
        names = NAMES[..4].iter().map(|column| column.to_string()).collect();
    }
    let show = |row: Row, names: &[String]| {
        let number = row.number(value).map_or("a timeout".into(), significant);
        format!("{number} for {}", labels(names, &row.texts(names)))
    };
    let own_text = show(*own, &names);
    let Some(other) = other else { return own_text };
    names.retain(|column| own.get(column) != other.get(column));
    format!("{own_text}, against {}", show(*other, &names).trim_end_matches(" for "))
}
