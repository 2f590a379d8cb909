//! Prints tables as `--format` and `--columns` ask.

use pqshake_model::{Error, Keyword, Result};
use pqshake_plan::{COLUMNS_HELP, Request};
use pqshake_report::{ColumnChoice, Format, Section, Topic};
use pqshake_results::analyses::Analyses;
use pqshake_results::{Results, Table};

use crate::Console;

pub(crate) const FORMAT_HELP: &str = "table, csv, json, markdown or latex";

#[derive(clap::Args)]
pub(crate) struct OutputFlags {
    #[arg(long, default_value = "table", value_parser = Format::parse, help = FORMAT_HELP)]
    pub(crate) format: Format,
    #[arg(long, value_name = "NAMES", value_delimiter = ',', help = COLUMNS_HELP)]
    columns: Vec<String>,
}

impl OutputFlags {
    pub(crate) fn printer<'a>(&self, console: &'a dyn Console) -> Printer<'a> {
        Printer::new(console, self.format, &self.columns)
    }
}

pub(crate) struct Printer<'a> {
    pub(crate) console: &'a dyn Console,
    pub(crate) format: Format,
    pub(crate) columns: ColumnChoice,
    keeps_work: bool,
}

impl<'a> Printer<'a> {
    pub(crate) fn new(console: &'a dyn Console, format: Format, columns: &[String]) -> Self {
        Self::with(console, format, ColumnChoice::new(columns))
    }

    pub(crate) fn of_request(console: &'a dyn Console, request: &Request) -> Self {
        Self::with(console, request.format, request.columns.clone())
    }

    fn with(console: &'a dyn Console, format: Format, columns: ColumnChoice) -> Self {
        let (format, columns) = if console.is_program() {
            (Format::Json, ColumnChoice::default())
        } else {
            (format, columns)
        };
        Self { console, format, columns, keeps_work: false }
    }

    /// For a table that is stored nowhere. Its columns are known only once the work is done, so
    /// if a chosen one is not among them, the whole table is printed before the error.
    pub(crate) fn keeping_work(self) -> Self {
        Self { keeps_work: true, ..self }
    }

    pub(crate) fn print(&self, sections: Vec<Section>) -> Result<()> {
        if self.columns.is_empty() {
            return self.console.show(self.format, sections);
        }
        match self.columns.apply(&sections) {
            Ok(chosen) if self.format.is_data() => self.console.show(self.format, chosen),
            Ok(chosen) => {
                self.console.warn(self.columns.warning(&sections));
                self.console.show(self.format, chosen)
            }
            Err(problem) => {
                if self.keeps_work {
                    self.console.show(self.format, sections)?;
                }
                Err(Error::at("--columns", problem))
            }
        }
    }

    /// Prints one of two forms of the same rows. People may choose the columns of either.
    pub(crate) fn print_either(
        &self,
        for_programs: impl FnOnce() -> Table,
        for_people: impl FnOnce() -> Vec<Section>,
    ) -> Result<()> {
        if self.format.is_data() {
            return self.print(vec![Section::of(for_programs())]);
        }
        let mut sections = for_people();
        if !self.columns.is_empty() {
            Section::add_details(&mut sections, &for_programs());
        }
        self.print(sections)
    }

    /// What to print of a topic.
    pub(crate) fn topic(&self, topic: Topic, results: &Results) -> Result<Vec<Section>> {
        let analyses = Analyses { results };
        Ok(match self.format.is_data() {
            true => vec![Section::of(topic.table(analyses)?)],
            false => topic.sections_for(analyses, &self.columns)?,
        })
    }

    pub(crate) fn print_summary(&self, results: &Results) -> Result<()> {
        self.print(self.topic(Topic::Summary, results)?)
    }

    /// For rows that are printed as they come: where the chosen columns are among these.
    pub(crate) fn positions(&self, columns: &[String]) -> Result<Vec<usize>> {
        self.columns.positions(columns).map_err(|problem| Error::at("--columns", problem))
    }
}
