//! What a study finds in its results: for the terminal, the page, and programs.

use pqshake_model::Keyword;
use pqshake_report::{Chapter, Format, Report, Section, join, plural};
use pqshake_results::{Results, ResultsError, Table};

use crate::Study;
use crate::data::{Data, Source};
use crate::judgement::{Judgement, Verdict};
use crate::published::{self, Published};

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
        let mut sources: Vec<Source> = self.views.iter().map(|view| view.from).collect();
        sources.extend(self.agreements.iter().map(|each| each.from));
        sources.extend(self.conclusions.iter().map(|each| each.from));
        // These were validated when the study was read.
        let published = published::load(&self.published, &self.names).unwrap_or_default();
        let data = Data::of(results, &published, &sources)?;
        let judgements: Vec<_> =
            self.conclusions.iter().map(|each| Judgement::of(each, &data)).collect();
        let counts = Verdict::ALL.iter().filter_map(|verdict| {
            let count = judgements.iter().filter(|each| each.verdict == *verdict).count();
            (count > 0).then(|| format!("{verdict}, {count}"))
        });
        let all = plural(judgements.len() as u64, "conclusion");
        let caption = format!("{all}: {}.", join(counts, "; "));
        let conclusions = Section {
            caption: Vec::from_iter((!judgements.is_empty()).then_some(caption)),
            findings: judgements.iter().map(|each| each.sentence()).collect(),
            ..Section::default()
        };
        let (agreement, tallies) = self.agreement(&data, &published, results);
        let credit = (!self.credit.is_empty())
            .then(|| format!("Published figures and conclusions are from {}", self.credit));
        let views = self.views.iter().map(|view| match self.metric {
            Some(metric) => view.of_metric(metric).chapter(&data, results),
            None => view.chapter(&data, results),
        });
        let metric_note = self.metric.map(|metric| {
            format!("The views show {metric}. Agreement and conclusions keep the columns that they name.")
        });
        Ok(Outcome {
            title: self.title.clone(),
            introduction: Section {
                caption: Vec::from_iter(credit),
                findings: self.notes.iter().cloned().chain(metric_note).collect(),
                ..Section::default()
            },
            views: views.filter(|chapter| !chapter.is_empty()).collect(),
            tables: [
                ("agreement.csv", tallies),
                ("conclusions.csv", Table::from_named(judgements.iter().map(|each| each.row()))),
            ],
            agreement,
            conclusions,
        })
    }

    fn agreement(
        &self,
        data: &Data,
        published: &[Published],
        results: &Results,
    ) -> (Chapter, Table) {
        let mut findings: Vec<String> =
            published.iter().filter_map(|table| data.missing_columns(table)).collect();
        let mut tallies = Vec::new();
        for agreement in &self.agreements {
            match agreement.tally(data) {
                Ok(tally) => tallies.extend(tally),
                Err(problem) => findings.push(problem.0),
            }
        }
        findings.extend(tallies.iter().filter_map(|tally| tally.note()));
        let section = Section {
            caption: vec!["Agreement with the published tables".into()],
            table: Table::from_named(tallies.iter().map(|tally| tally.row(true))),
            legend: vec!["ratio: the median of ours over theirs. order: the rank correlation, 1 if both put the cells in one order.".into()],
            findings,
            ..Section::default()
        };
        let figures = tallies.iter().filter_map(|tally| tally.figure(results)).collect();
        let section = (!tallies.is_empty() || !section.findings.is_empty()).then_some(section);
        let chapter = Chapter::new("Agreement", figures, Vec::from_iter(section));
        (chapter, Table::from_named(tallies.iter().map(|tally| tally.row(false))))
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
        let mut agreement = self.agreement;
        for section in &mut agreement.sections {
            section.caption.clear();
        }
        let about = Chapter::new("About this study", vec![], vec![self.introduction]);
        let agreement = Some(agreement).filter(|chapter| !chapter.is_empty());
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
