//! The verdict on a conclusion: on our results, and on the paper's own figures.

use pqshake_report::join;
use pqshake_results::Value;

use crate::comparison::{Comparison, Figures, Standing};
use crate::conclusion::Conclusion;
use crate::data::Data;
use crate::evidence;
use crate::provenance::{Provenance, cpu_scales};

pqshake_model::keywords! {
    Verdict, "verdict" {
        Holds = "holds",
        Fails = "does not hold",
        FailsHere = "does not hold here",
        TooClose = "too close to call",
        TooFew = "too few samples",
        Untested = "not tested",
    }
}

pub(crate) struct Judgement<'a> {
    conclusion: &'a Conclusion,
    pub(crate) ours: Trial,
    /// `None` if the study has no published tables.
    pub(crate) published: Option<Trial>,
}

/// What one set of figures says of a conclusion.
pub(crate) struct Trial {
    pub(crate) verdict: Verdict,
    comparisons: usize,
    within_bounds: usize,
    beyond_doubt: usize,
    evidence: String,
    provenance: Provenance,
}

impl<'a> Judgement<'a> {
    pub(crate) fn of(conclusion: &'a Conclusion, data: &Data, has_published: bool) -> Self {
        let trial = |figures| Trial::of(conclusion, data, figures);
        let published = has_published.then(|| trial(Figures::Published));
        Self { conclusion, ours: trial(Figures::Ours), published }
    }

    pub(crate) fn sentence(&self) -> String {
        let published = self.published.as_ref().map(|trial| match trial.verdict {
            Verdict::Untested if self.ours.comparisons == 0 => String::new(),
            Verdict::Untested => "No published figures test it.".into(),
            Verdict::Holds => "It holds on the published figures.".into(),
            Verdict::TooClose => format!("The published figures leave it open: {}", trial.evidence),
            _ => format!("It does not hold on the published figures: {}", trial.evidence),
        });
        let (claim, evidence) = (&self.conclusion.claim, &self.ours.evidence);
        let parts = [claim, evidence, &self.explanation(), &published.unwrap_or_default()];
        format!("{}: {}", self.ours.verdict.to_string().to_uppercase(), join(parts, " "))
    }

    pub(crate) fn row(&self) -> Vec<(&'static str, Value)> {
        let (ours, published) = (&self.ours, self.published.as_ref());
        let tested = published.filter(|trial| trial.verdict != Verdict::Untested);
        let mut row = vec![
            ("claim", Value::text(&self.conclusion.claim)),
            ("verdict", Value::text(ours.verdict)),
            ("comparisons", ours.comparisons.into()),
            ("within_bounds", ours.within_bounds.into()),
            ("evidence", Value::text(&ours.evidence)),
            ("explanation", self.explanation().into()),
            ("beyond_doubt", ours.beyond_doubt.into()),
            ("published_verdict", published.map(|trial| trial.verdict.to_string()).into()),
            ("published_evidence", tested.map(|trial| &*trial.evidence).into()),
        ];
        row.extend(ours.provenance.columns());
        row
    }

    fn explanation(&self) -> String {
        let Conclusion { depends_on, why, .. } = self.conclusion;
        let cause = depends_on.as_ref().map(|what| format!("It depends on {what}."));
        match self.ours.verdict {
            Verdict::Fails | Verdict::FailsHere => join(cause.iter().chain(why), " "),
            Verdict::TooFew => "Raise --samples, or for compute times --recordings.".into(),
            _ => String::new(),
        }
    }
}

impl Trial {
    fn of(conclusion: &Conclusion, data: &Data, figures: Figures) -> Self {
        let mut all = match conclusion.compare(data, figures) {
            Ok(all) if all.is_empty() => return Self::untested("the results lack its cells"),
            Ok(all) => all,
            Err(problem) => return Self::untested(&problem.0),
        };
        all.sort_by(|a, b| b.is_within.cmp(&a.is_within).then(a.excess.total_cmp(&b.excess)));
        let needed = ((conclusion.share * all.len() as f64 - 1e-9).ceil() as usize).max(1);
        let no_worse_than = |worst| all.iter().filter(|each| each.standing <= worst).count();
        // The best verdict that enough of the comparisons allow.
        let ladder = [
            (Standing::Inside, Verdict::Holds),
            (Standing::Across, Verdict::TooClose),
            (Standing::Unbounded, Verdict::TooFew),
            (Standing::Unfinished, Verdict::Untested),
        ];
        let reached = ladder.into_iter().find(|(standing, _)| no_worse_than(*standing) >= needed);
        let is_of_our_machine = figures == Figures::Ours && conclusion.depends_on.is_some();
        let verdict = match reached {
            Some((_, Verdict::Holds)) if is_of_our_machine && has_no_compute(conclusion, &all) => {
                return Self::untested("it is about compute time, and the CPU scale is 0");
            }
            Some((_, verdict)) => verdict,
            None if is_of_our_machine => Verdict::FailsHere,
            None => Verdict::Fails,
        };
        let lacking = join(conclusion.lacking(data), " or ");
        let mut evidence = evidence::describe(conclusion, &all, needed, figures);
        if !lacking.is_empty() {
            evidence += &format!(" That is only part of the claim: the results have no {lacking}.");
        }
        Self {
            verdict,
            comparisons: all.len(),
            within_bounds: all.iter().filter(|each| each.is_within).count(),
            beyond_doubt: no_worse_than(Standing::Inside),
            evidence,
            provenance: Provenance::of(&Vec::from_iter(all.iter().flat_map(Comparison::rows))),
        }
    }

    fn untested(reason: &str) -> Self {
        let (comparisons, within_bounds, beyond_doubt, provenance) = Default::default();
        let (verdict, evidence) = (Verdict::Untested, format!("The reason: {reason}."));
        Self { verdict, comparisons, within_bounds, beyond_doubt, evidence, provenance }
    }
}

/// Whether it compares times that leave out all compute time.
fn has_no_compute(conclusion: &Conclusion, all: &[Comparison]) -> bool {
    let mut rows = all.iter().flat_map(Comparison::rows);
    conclusion.value.contains("_ms") && rows.all(|row| cpu_scales(row) == [Some(0.0); 2])
}
