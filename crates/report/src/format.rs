//! One table in any of the output formats.

use std::io::{self, Write};

use comfy_table::{CellAlignment, LineStyle, TableStyle};
use pqshake_results::{CsvWriter, Table, Value};

use crate::{Section, escape, latex};

const ROWS_PER_PAGE: usize = 5000;

pqshake_model::keywords! {
    Format, "format" {
        Table = "table",
        Csv = "csv",
        Json = "json",
        Markdown = "markdown",
        Latex = "latex",
    }
}

impl Format {
    /// Whether it is for programs, which want every column and no prose.
    pub fn is_data(self) -> bool {
        matches!(self, Format::Csv | Format::Json)
    }
}

pub fn write_table(out: &mut dyn Write, format: Format, table: &Table) -> io::Result<()> {
    let mut writer = RowWriter::aligned(out, format, &table.columns, numeric_columns(table))?;
    table.rows.iter().try_for_each(|row| writer.write(row))?;
    writer.finish()
}

/// Whether each column is numeric, and so aligned right.
pub(crate) fn numeric_columns(table: &Table) -> Vec<bool> {
    let is_numeric = |column: usize| {
        let has_number = table.rows.iter().any(|row| looks_numeric(&row[column]));
        has_number && table.rows.iter().all(|row| !looks_like_a_name(&row[column]))
    };
    (0..table.columns.len()).map(is_numeric).collect()
}

/// Writes rows as they come. The `table` and `latex` formats must buffer them to align their
/// columns, so they write them a page at a time.
pub struct RowWriter<'a> {
    target: Target<'a>,
    columns: &'a [String],
    rows: u64,
}

enum Target<'a> {
    Terminal(&'a mut dyn Write, Box<comfy_table::Table>, Vec<bool>),
    Csv(Box<CsvWriter<&'a mut dyn Write>>),
    Json(&'a mut dyn Write),
    Markdown(&'a mut dyn Write),
    Latex(&'a mut dyn Write, Vec<Vec<Value>>),
}

impl<'a> RowWriter<'a> {
    pub fn new(out: &'a mut dyn Write, format: Format, columns: &'a [String]) -> io::Result<Self> {
        Self::aligned(out, format, columns, vec![false; columns.len()])
    }

    pub fn write(&mut self, row: &[Value]) -> io::Result<()> {
        self.rows += 1;
        match &mut self.target {
            Target::Terminal(out, table, numeric) => {
                if table.row_count() == ROWS_PER_PAGE {
                    writeln!(out, "{}\n", table.trim_fmt())?;
                    **table = terminal_table(self.columns, numeric);
                }
                table.add_row(row.iter().map(|value| escape::terminal(&value.to_string())));
                Ok(())
            }
            Target::Csv(writer) => writer.write(row),
            Target::Json(out) => {
                out.write_all(if self.rows == 1 { b"\n" } else { b",\n" })?;
                let mut json = serde_json::Serializer::new(out);
                Ok(serde::Serializer::collect_map(&mut json, self.columns.iter().zip(row))?)
            }
            Target::Markdown(out) => writeln!(out, "| {} |", join(row, escape::markdown, " | ")),
            Target::Latex(out, page) => {
                if page.len() == ROWS_PER_PAGE {
                    write_latex(out, self.columns, std::mem::take(page), self.rows - 1)?;
                }
                page.push(row.into());
                Ok(())
            }
        }
    }

    pub fn finish(self) -> io::Result<()> {
        match self.target {
            Target::Terminal(out, table, _) => writeln!(out, "{}", table.trim_fmt()),
            Target::Csv(writer) => writer.finish(),
            Target::Json(out) => writeln!(out, "\n]"),
            Target::Markdown(_) => Ok(()),
            Target::Latex(out, page) => write_latex(out, self.columns, page, self.rows),
        }
    }

    fn aligned(
        out: &'a mut dyn Write,
        format: Format,
        columns: &'a [String],
        numeric: Vec<bool>,
    ) -> io::Result<Self> {
        let marks = |left: &str, right: &str| -> String {
            numeric.iter().map(|numeric| if *numeric { right } else { left }).collect()
        };
        let target = match format {
            Format::Table => {
                Target::Terminal(out, Box::new(terminal_table(columns, &numeric)), numeric)
            }
            Format::Csv => Target::Csv(Box::new(CsvWriter::new(out, columns)?)),
            Format::Json => {
                out.write_all(b"[")?;
                Target::Json(out)
            }
            Format::Markdown => {
                writeln!(out, "| {} |", join(columns, escape::markdown, " | "))?;
                writeln!(out, "|{}", marks("---|", "--:|"))?;
                Target::Markdown(out)
            }
            Format::Latex => Target::Latex(out, Vec::new()),
        };
        Ok(Self { target, columns, rows: 0 })
    }
}

/// `written` counts these rows too, and gives each page a label of its own.
fn write_latex(
    out: &mut dyn Write,
    columns: &[String],
    rows: Vec<Vec<Value>>,
    written: u64,
) -> io::Result<()> {
    let name = match written - rows.len() as u64 {
        0 => String::new(),
        earlier => format!("results from row {}", earlier + 1),
    };
    let section =
        Section { name, table: Table { columns: columns.into(), rows }, ..Section::default() };
    out.write_all(latex::fragment(&[section]).as_bytes())
}

fn terminal_table(columns: &[String], numeric: &[bool]) -> comfy_table::Table {
    let mut table = comfy_table::Table::new();
    table.load_style(TableStyle::new().header_separator(LineStyle::none().fill('-')));
    table.set_header(columns.iter().map(|name| escape::terminal(name)));
    for (index, (column, numeric)) in table.column_iter_mut().zip(numeric).enumerate() {
        column.set_padding((if index == 0 { 0 } else { 2 }, 0));
        let alignment = if *numeric { CellAlignment::Right } else { CellAlignment::Left };
        column.set_cell_alignment(alignment);
    }
    table
}

fn join(values: &[impl ToString], escape: fn(&str) -> String, separator: &str) -> String {
    values.iter().map(|value| escape(&value.to_string())).collect::<Vec<_>>().join(separator)
}

fn looks_numeric(value: &Value) -> bool {
    value.to_string().starts_with(|c: char| c.is_ascii_digit() || c == '+' || c == '-')
}

/// Text or an address makes a column non-numeric, except for the few words that stand in for a number.
fn looks_like_a_name(value: &Value) -> bool {
    matches!(value, Value::Text(text)
        if text.replace(" to ", "").contains(|c: char| c.is_alphabetic() || c == ':') && !["baseline", "timeout", "failed"].contains(&text.as_str()))
}
