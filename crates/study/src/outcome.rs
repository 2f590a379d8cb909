//! What a study finds in its results: for the terminal, the page, and programs.

use pqshake_model::Keyword;
use pqshake_report::{Chapter, Format, Report, Section, assumptions, join, plural};
use pqshake_results::{Results, ResultsError, Table};

use crate::Study;
use crate::agreement::Tally;
use crate::data::{Data, Source};
use crate::judgement::{Judgement, Trial, Verdict};
use crate::provenance::Provenance;
use crate::published::{self, Published};
use crate::timer::Timer;

/// A larger table is left out of terminal output.
const MAX_WIDTH: usize = 132;
const MAX_ROWS: usize = 50;

pub struct Outcome {
    title: String,
    introduction: Section,
    views: Vec<Chapter>,
    agreement: Chapter,
    conclusions: Section,
    /// Each with the name of its file.
    pub tables: [(&'static str, Table); 2],
}

impl Study {
    pub fn outcome(&self, results: &Results) -> Result<Outcome, ResultsError> {
        // These were validated when the study was read.
        let mut published = published::load(&self.published, &self.names).unwrap_or_default();
        match self.timer.as_ref().filter(|timer| timer.is_in(results)) {
            Some(timer) => {
                published.iter_mut().for_each(|table| table.retime(timer.metric));
                self.timed_by(timer.metric).judge(results, &published, Some(timer))
            }
            None => self.judge(results, &published, None),
        }
    }

    fn judge(
        &self,
        results: &Results,
        published: &[Published],
        timer: Option<&Timer>,
    ) -> Result<Outcome, ResultsError> {
        let data = Data::of(results, self, published)?;
        let provenance = describe_run(&data);
        let judge = |conclusion| Judgement::of(conclusion, &data, !published.is_empty());
        let judgements = Vec::from_iter(self.conclusions.iter().map(judge));
        let (agreement, tallies) = self.agreement(&data, published, timer, &provenance, results);
        let credit = (!self.credit.is_empty())
            .then(|| format!("Published figures and conclusions are from {}", self.credit));
        let views = self.views.iter().map(|view| match self.metric {
            Some(metric) => view.of_metric(metric).chapter(&data, results),
            None => view.chapter(&data, results),
        });
        let timer_note = timer.map(|Timer { metric, .. }| {
            format!("The times are {metric}, as the paper's: {}.", metric.meaning())
        });
        let metric_note = self.metric.map(|metric| {
            format!("The views show {metric}. Agreement and conclusions keep the columns that they name.")
        });
        let cells = results.finished().map(|(planned, _)| &planned.cell);
        let notes = self.notes.iter().cloned().chain(assumptions(&results.manifest, cells));
        Ok(Outcome {
            title: self.title.clone(),
            introduction: Section {
                caption: credit.into_iter().chain([provenance.clone()]).collect(),
                findings: notes.chain(timer_note).chain(metric_note).collect(),
                ..Section::default()
            },
            views: views.filter(|chapter| !chapter.is_empty()).collect(),
            tables: [
                ("agreement.csv", tallies),
                ("conclusions.csv", Table::from_named(judgements.iter().map(|each| each.row()))),
            ],
            agreement,
            conclusions: conclusions(&judgements, &provenance),
        })
    }

    fn agreement(
        &self,
        data: &Data,
        published: &[Published],
        timer: Option<&Timer>,
        provenance: &str,
        results: &Results,
    ) -> (Chapter, Table) {
        let (mut tallies, mut findings) = (Vec::new(), Vec::new());
        for agreement in &self.agreements {
            match agreement.tally(data, timer) {
                Ok(tally) => tallies.extend(tally),
                Err(problem) => findings.push(problem.0),
            }
        }
        let scored = Vec::from_iter(tallies.iter().flat_map(Tally::scored));
        let gap = |table| data.missing_columns(table).or_else(|| table.unscored(&scored));
        findings.extend(published.iter().filter_map(gap));
        findings.extend(tallies.iter().filter_map(Tally::note));
        let table = Table::from_sparse(tallies.iter().map(Tally::row_for_people));
        let has_fitted = table.columns.iter().any(|column| column == "fitted");
        let better = tallies.iter().filter(|tally| tally.beats_trivial_model()).count();
        let legend = [
            Some("trivial model: the cells that agree with one number, or a rule plus a number c, fitted to the table."),
            Some("ratio: the median of ours over theirs. order: the rank correlation, 1 if both put the cells in one order."),
            has_fitted.then_some("fitted: what was chosen to match the table. without: the cells that agree otherwise."),
        ];
        let section = Section {
            caption: vec![
                format!(
                    "Agreement with the published tables. Ours beats the trivial model in {better} of {}.",
                    tallies.len()
                ),
                provenance.into(),
            ],
            name: "agreement".into(),
            table,
            legend: legend.into_iter().flatten().map(String::from).collect(),
            findings,
            ..Section::default()
        };
        let figures = tallies.iter().filter_map(|tally| tally.figure(results)).collect();
        let section = (!tallies.is_empty() || !section.findings.is_empty()).then_some(section);
        let chapter = Chapter::new("Agreement", figures, Vec::from_iter(section));
        (chapter, Table::from_named(tallies.iter().map(Tally::row)))
    }
}

/// How each kind of result was made.
fn describe_run(data: &Data) -> String {
    let kinds = [
        (Source::Summary, "Handshakes"),
        (Source::Speed, "Primitives"),
        (Source::Profile, "Profiles"),
    ];
    let describe = |(source, name)| {
        let rows = Vec::from_iter(data.frame(source).rows());
        (!rows.is_empty()).then(|| format!("{name}: {}.", Provenance::of(&rows).describe()))
    };
    join(kinds.into_iter().filter_map(describe), " ")
}

fn conclusions(judgements: &[Judgement], provenance: &str) -> Section {
    if judgements.is_empty() {
        return Section::default();
    }
    let tally = |trials: Vec<&Trial>| {
        let counts = Verdict::ALL.iter().filter_map(|verdict| {
            let count = trials.iter().filter(|trial| trial.verdict == *verdict).count();
            (count > 0).then(|| format!("{verdict}, {count}"))
        });
        join(counts, "; ")
    };
    let ours = tally(judgements.iter().map(|each| &each.ours).collect());
    let published = tally(judgements.iter().flat_map(|each| &each.published).collect());
    let caption = [
        Some(format!("{}: {ours}.", plural(judgements.len() as u64, "conclusion"))),
        (!published.is_empty()).then(|| format!("On the published figures: {published}.")),
        Some(provenance.into()),
    ];
    Section {
        caption: caption.into_iter().flatten().collect(),
        findings: judgements.iter().map(Judgement::sentence).collect(),
        ..Section::default()
    }
}

impl Outcome {
    pub fn sections(&self, format: Format) -> Vec<Section> {
        let mut opening = self.introduction.clone();
        opening.caption.insert(0, self.title.clone());
        let (mut sections, mut elsewhere) = (vec![opening], Vec::new());
        for chapter in &self.views {
            if chapter.sections.is_empty()
                || (format == Format::Table && !chapter.sections.iter().all(fits_a_terminal))
            {
                elsewhere.push(chapter.title.as_str());
            } else {
                sections.extend(chapter.sections.iter().cloned());
            }
        }
        if !elsewhere.is_empty() {
            sections.push(Section::note(format!("The report also has: {}.", elsewhere.join("; "))));
        }
        sections.extend(self.agreement.sections.iter().chain([&self.conclusions]).cloned());
        sections
    }

    /// Puts the study at the head of the report.
    pub fn lead(self, report: &mut Report) {
        let about = Chapter::new("About this study", vec![], vec![self.introduction]);
        let agreement = Some(self.agreement).filter(|chapter| !chapter.is_empty());
        let chapters = [about].into_iter().chain(self.views).chain(agreement);
        report.chapters.splice(..0, chapters);
        report.title = self.title;
        report.findings = [self.conclusions.caption, self.conclusions.findings].concat();
        report.number_figures();
    }
}

fn fits_a_terminal(section: &Section) -> bool {
    let Table { columns, rows } = &section.table;
    let width = |(index, name): (usize, &String)| {
        rows.iter().map(|row| row[index].to_string().len()).fold(name.len(), usize::max) + 2
    };
    rows.len() <= MAX_ROWS && columns.iter().enumerate().map(width).sum::<usize>() <= MAX_WIDTH
}
