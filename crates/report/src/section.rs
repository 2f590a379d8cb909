use std::io::{self, Write};

use pqshake_results::{Results, Table, Value};

use crate::{Format, escape, write_table};

const WIDTH: usize = 100;

/// A table for people, with the words that go around it.
#[derive(Debug, Clone, Default)]
pub struct Section {
    /// What the table shows.
    pub caption: Vec<String>,
    pub table: Table,
    /// How to read it.
    pub legend: Vec<String>,
    /// What it means.
    pub findings: Vec<String>,
}

impl Section {
    /// A section with only a caption.
    pub fn note(caption: String) -> Self {
        Self { caption: vec![caption], ..Self::default() }
    }

    /// If the results are partial, adds a note to each caption, since a table may be printed alone.
    pub fn mark_partial<'a>(
        sections: impl IntoIterator<Item = &'a mut Section>,
        results: &Results,
    ) {
        for section in sections {
            section.caption.extend(partial_note(results));
        }
    }

    pub fn write_all(out: &mut dyn Write, format: Format, sections: &[Section]) -> io::Result<()> {
        sections.iter().enumerate().try_for_each(|(index, section)| {
            write!(out, "{}", if index > 0 { "\n" } else { "" })?;
            section.write(out, format)
        })
    }

    pub fn write(&self, out: &mut dyn Write, format: Format) -> io::Result<()> {
        if format.is_data() {
            return write_table(out, format, &self.table);
        }
        write_prose(out, format, &self.caption, "")?;
        if !self.table.columns.is_empty() {
            write!(out, "{}", if self.caption.is_empty() { "" } else { "\n" })?;
            write_table(out, format, &self.table)?;
        }
        for (lines, bullet) in [(&self.legend, ""), (&self.findings, "- ")] {
            if !lines.is_empty() {
                writeln!(out)?;
            }
            write_prose(out, format, lines, bullet)?;
        }
        Ok(())
    }
}

/// A table whose values are already formatted.
pub(crate) fn text_table<'a>(rows: impl Iterator<Item = Vec<(&'a str, String)>>) -> Table {
    let text = |(name, text)| (name, Value::Text(text));
    Table::from_named(rows.map(|row| row.into_iter().map(text).collect()))
}

pub(crate) fn partial_note(results: &Results) -> Option<String> {
    Some(format!("These are {}.", results.partial()?))
}

fn write_prose(
    out: &mut dyn Write,
    format: Format,
    lines: &[String],
    bullet: &str,
) -> io::Result<()> {
    lines.iter().try_for_each(|line| match format {
        Format::Markdown => writeln!(out, "{bullet}{}", escape::markdown(line)),
        Format::Latex => writeln!(out, "% {bullet}{}", escape::terminal(line)),
        _ => writeln!(out, "{}", wrap(&escape::terminal(line), bullet)),
    })
}

fn wrap(text: &str, bullet: &str) -> String {
    let indent = " ".repeat(bullet.len());
    let options = textwrap::Options::new(WIDTH).initial_indent(bullet).subsequent_indent(&indent);
    // Flags and algorithms' names have hyphens, and must stay whole.
    textwrap::fill(
        text,
        options.break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation),
    )
}
