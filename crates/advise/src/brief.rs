//! The advice for people, on a screen or a page. It is stored as `advice.json`, which later releases
//! must read, so a new field needs a default.

use std::io::{self, Write};

use pqshake_model::{Error, Result};
use pqshake_report::{
    Chapter, Chart, ChartKind, Format, Length, Point, Report, Section, Size, exact, terminal_text,
};
use pqshake_results::{Results, Table, Value};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Brief {
    /// The recommendation comes first.
    pub(crate) headline: Vec<String>,
    pub(crate) assumptions: String,
    pub(crate) columns: Vec<String>,
    pub(crate) rows: Vec<Vec<String>>,
    pub(crate) legend: String,
    pub(crate) outlook: Option<String>,
    pub(crate) caveats: Vec<String>,
    pub(crate) configuration: Vec<String>,
    pub(crate) warnings: Vec<String>,
    /// Each row's name, and its median and p95 in milliseconds.
    pub(crate) times: Vec<(String, [Option<f64>; 2])>,
}

impl Brief {
    /// `None` unless `advise` saved these results.
    pub fn stored_in(results: &Results) -> Result<Option<Self>> {
        let Some(json) = Results::advice_text(&results.folder)? else { return Ok(None) };
        let is_sound = |brief: &Self| brief.rows.iter().all(|row| row.len() == brief.columns.len());
        let brief = serde_json::from_str(&json).ok().filter(is_sound);
        let damaged = "its advice.json is damaged; run advise again";
        brief.map(Some).ok_or_else(|| Error::at(&results.folder.display().to_string(), damaged))
    }

    pub fn sections(&self) -> Vec<Section> {
        let headline = Section { caption: self.headline.clone(), ..Section::default() };
        let findings = self.outlook.iter().chain(&self.caveats).cloned().collect();
        vec![headline, Section { findings, ..self.options() }]
    }

    /// The lines to copy into a server's configuration, which follow the sections.
    pub fn write_configuration(&self, out: &mut dyn Write, format: Format) -> io::Result<()> {
        let indent = match format {
            Format::Markdown => "    ",
            Format::Latex => "% ",
            _ => "",
        };
        write!(out, "{}", if self.configuration.is_empty() { "" } else { "\n" })?;
        self.configuration
            .iter()
            .try_for_each(|line| writeln!(out, "{indent}{}", terminal_text(line)))
    }

    /// The advice and its method. The cells' own warnings are about figures that it does not quote.
    pub fn report(&self, results: &Results) -> Report {
        let mut report = Report::of_method(results);
        report.warnings = [results.faults(), self.warnings.clone()].concat();
        let mut chart =
            Chart::new(ChartKind::Bars, "How long a new connection takes", "", "Time (ms)");
        chart.provenance = "simulated".into();
        for (name, times) in &self.times {
            let bar = |(series, ms): (&str, &Option<f64>)| Point {
                series: series.into(),
                ..Point::new(name.as_str(), exact(ms.unwrap_or(f64::INFINITY)))
            };
            chart.points.extend(["Half of handshakes", "19 in 20"].into_iter().zip(times).map(bar));
        }
        chart.size = Some(Size { width: Length::PAGE, ..Size::default() });
        let figure = chart.figure(results);
        let limits = Section { findings: self.caveats.clone(), ..Section::default() };
        let why = [
            "The key exchange is urgent: traffic that is recorded today can be decrypted once a quantum computer exists.",
            "Certificates must change before that day but can wait for now, since a past connection cannot be impersonated.",
        ];
        let why = Section { findings: why.map(String::from).into(), ..Section::default() };
        let chapters = [
            Chapter::new("Why", vec![], vec![why]),
            Chapter::new("The options", Vec::from_iter(figure), vec![self.options()]),
            Chapter {
                listing: self.configuration.clone(),
                ..Chapter::new("What to change", vec![], vec![])
            },
            Chapter::new("What to watch for", vec![], vec![limits]),
        ];
        report.chapters.splice(..0, chapters.into_iter().filter(|chapter| !chapter.is_empty()));
        report.title = "Moving to post-quantum TLS".into();
        report.findings = self.headline.iter().chain(&self.outlook).cloned().collect();
        report.number_figures();
        report
    }

    fn options(&self) -> Section {
        let rows = self.rows.iter().map(|row| row.iter().map(Value::text).collect()).collect();
        Section {
            table: Table { columns: self.columns.clone(), rows },
            headings: vec![
                ("median", "Median (ms)"),
                ("p95", "p95 (ms)"),
                ("trips", "Round trips"),
                ("bytes", "Flights (bytes)"),
            ],
            legend: vec![self.legend.clone()],
            ..Section::note(self.assumptions.clone())
        }
    }
}
