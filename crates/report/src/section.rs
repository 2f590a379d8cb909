use std::io::{self, Write};

use pqshake_results::{AXES, Results, Table, Value};

use crate::{Format, escape, grouped, latex, significant, write_table};

const WIDTH: usize = 100;

/// A table for people, with the words that go around it.
#[derive(Debug, Clone, Default)]
pub struct Section {
    /// A few words for LaTeX's label, and for its caption if there is no other.
    pub name: String,
    /// What the table shows.
    pub caption: Vec<String>,
    pub table: Table,
    /// In print, these columns have longer headings than on a screen, with their units.
    pub headings: Vec<(&'static str, &'static str)>,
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

    /// A section with only a table.
    pub fn of(table: Table) -> Self {
        Self { table, ..Self::default() }
    }

    /// Adds the columns of `data` that the sections lack, for `--columns` to choose from. It must
    /// have a row for each of theirs, in order, but for their subheadings.
    pub fn add_details(sections: &mut [Section], data: &Table) {
        let mut details = data.rows.iter();
        for Section { table, .. } in sections.iter_mut().filter(|it| !it.table.rows.is_empty()) {
            let is_new = |index: &usize| !table.columns.contains(&data.columns[*index]);
            let is_axis = |index: usize| AXES.iter().any(|axis| axis.name == data.columns[index]);
            let added = (0..data.columns.len()).filter(is_new);
            let added = Vec::from_iter(added.map(|index| (index, is_axis(index))));
            for row in &mut table.rows {
                let is_subheading =
                    row.len() > 1 && row[1..].iter().all(|it| it.as_text() == Some(""));
                let own = if is_subheading { None } else { details.next() };
                row.extend(added.iter().map(|&(index, is_exact)| {
                    own.map_or(Value::Null, |own| for_people(&own[index], is_exact))
                }));
            }
            table.columns.extend(added.iter().map(|(index, _)| data.columns[*index].clone()));
        }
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
        if format == Format::Latex {
            return out.write_all(latex::fragment(sections).as_bytes());
        }
        sections.iter().enumerate().try_for_each(|(index, section)| {
            write!(out, "{}", if index > 0 { "\n" } else { "" })?;
            section.write(out, format)
        })
    }

    fn write(&self, out: &mut dyn Write, format: Format) -> io::Result<()> {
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

fn for_people(value: &Value, is_exact: bool) -> Value {
    match value {
        Value::Null => "-".into(),
        Value::Bool(truth) => if *truth { "yes" } else { "no" }.into(),
        Value::Int(count) if !is_exact => grouped(*count as f64).into(),
        Value::Float(number) if !is_exact => significant(*number).into(),
        other => other.clone(),
    }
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
