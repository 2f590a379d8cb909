//! The rows of an audience file, and which of its columns is which.

use itertools::Itertools;
use pqshake_model::Invalid;

use super::numbers::Notation;

const COLUMNS: [&str; 6] = ["name", "rtt", "loss", "rate", "share", OPTIONAL];
const OPTIONAL: &str = "up_rate";
const EXAMPLE: &str = "name,rtt,loss,rate,share";

/// What is wrong with the file, and on which line if it is one line's fault.
pub(super) type Problem = (Option<usize>, Invalid);

pub(super) struct Sheet {
    pub(super) delimiter: u8,
    pub(super) header: Record,
    /// `None` for a column whose heading is empty or not one of ours.
    pub(super) columns: Vec<Option<Column>>,
    /// The rows above the headings, and those below.
    pub(super) titles: Vec<Record>,
    pub(super) rows: Vec<Record>,
}

pub(super) struct Column {
    /// One of [`COLUMNS`].
    pub(super) name: &'static str,
    /// The unit that the heading gives to numbers without one.
    pub(super) unit: String,
    pub(super) notation: Notation,
}

/// A row that is not empty. Quotes let it span lines.
pub(super) struct Record {
    pub(super) line: usize,
    /// The row exactly as it is written in the file.
    pub(super) text: String,
    pub(super) fields: Vec<String>,
}

impl Sheet {
    pub(super) fn parse(text: &str) -> Result<Self, Problem> {
        let is_header = |record: &Record| {
            let columns: Vec<Column> =
                record.fields.iter().filter_map(|field| column(field)).collect();
            ["rtt", "share"].iter().all(|wanted| columns.iter().any(|each| each.name == *wanted))
        };
        let found = b",;\t|".iter().find_map(|&delimiter| {
            let records = records(text, delimiter);
            Some((delimiter, records.iter().position(is_header)?, records))
        });
        let no_header = format!("no line names the columns rtt and share; begin with {EXAMPLE}");
        let (delimiter, index, mut titles) = found.ok_or((None, Invalid(no_header)))?;
        let (rows, header) = (titles.split_off(index + 1), titles.remove(index));
        let mut columns =
            columns(&header.fields).map_err(|problem| (Some(header.line), problem))?;
        for (index, column) in columns.iter_mut().enumerate() {
            if let Some(column) = column {
                let rows = rows.iter().filter(|row| !row.is_comment());
                let fields = rows.filter_map(|row| row.fields.get(index)).map(String::as_str);
                column.notation = Notation::of(fields, delimiter);
            }
        }
        Ok(Self { delimiter, header, columns, titles, rows })
    }

    pub(super) fn unused_headings(&self) -> impl Iterator<Item = &String> {
        unused(&self.header.fields)
    }

    pub(super) fn field<'a>(&self, record: &'a Record, name: &str) -> Option<&'a str> {
        let is_wanted =
            |column: &Option<Column>| column.as_ref().is_some_and(|each| each.name == name);
        record.fields.get(self.columns.iter().position(is_wanted)?).map(String::as_str)
    }
}

impl Record {
    pub(super) fn is_comment(&self) -> bool {
        self.text.starts_with("# ")
    }
}

pub(super) fn records(text: &str, delimiter: u8) -> Vec<Record> {
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(delimiter);
    let (mut reader, mut record) = (builder.from_reader(text.as_bytes()), csv::StringRecord::new());
    let (mut records, mut start, mut line) = (Vec::new(), 0, 1);
    // Text in memory, with rows of any length, gives the reader nothing to fail on.
    while reader.read_record(&mut record).unwrap_or(false) {
        let end = reader.position().byte() as usize;
        let raw = text.get(start..end).unwrap_or_default();
        let words = |field: &str| field.split_whitespace().join(" ");
        let fields: Vec<String> =
            record.iter().map(|field| words(field).trim_matches('"').into()).collect();
        if !fields.iter().all(String::is_empty) {
            let blank_lines = raw.bytes().take_while(|byte| *byte == b'\n').count();
            records.push(Record { line: line + blank_lines, text: raw.trim().into(), fields });
        }
        (start, line) = (end, line + raw.matches('\n').count());
    }
    records
}

/// Reads a heading such as `RTT (ms)`, `loss_percent` or `rate`.
fn column(heading: &str) -> Option<Column> {
    let lower = heading.trim_start_matches(['#', ' ']).to_lowercase().replace("network", "name");
    let lower = lower.replace("up rate", OPTIONAL).replace("up-rate", OPTIONAL);
    let (name, rest) = COLUMNS.iter().find_map(|name| Some((*name, lower.strip_prefix(name)?)))?;
    let unit =
        rest.trim_matches([' ', '_', '-', '(', ')', '[', ']', '（', '）']).replace("percent", "%");
    // Only its letter case tells bytes from bits.
    let is_bytes = heading.contains("B/s") && !heading.contains("B/S") || heading.contains("Bps");
    let unit = if is_bytes { "B/s".into() } else { unit };
    let column = Column { name, unit, notation: Notation::default() };
    (!rest.starts_with(char::is_alphabetic)).then_some(column)
}

fn unused(headings: &[String]) -> impl Iterator<Item = &String> {
    headings.iter().filter(|heading| !heading.is_empty() && column(heading).is_none())
}

fn columns(headings: &[String]) -> Result<Vec<Option<Column>>, Invalid> {
    let width = headings.iter().rposition(|heading| !heading.is_empty()).map_or(0, |last| last + 1);
    let columns: Vec<Option<Column>> = headings[..width].iter().map(|each| column(each)).collect();
    for name in COLUMNS {
        match columns.iter().flatten().filter(|column| column.name == name).count() {
            0 if name == OPTIONAL => {}
            0 => {
                return Err(match unused(headings).next() {
                    Some(unknown) => Invalid::unknown("column", unknown, [name]),
                    None => Invalid(format!("the column {name} is missing; begin with {EXAMPLE}")),
                });
            }
            1 => {}
            _ => return Err(Invalid(format!("the column {name} is there twice; keep one"))),
        }
    }
    Ok(columns)
}
