//! Sets a table as `tabular`s that each fit a page. Lines are broken here and not by TeX, so that
//! the size of each part is known, and no package is needed.

use std::collections::HashSet;

use itertools::Itertools;
use pqshake_results::{Table, Value};

use super::{align, text};
use crate::format::numeric_columns;
use crate::{Section, column_label, escape};

/// In points. It is that of `article` with two columns, which is less than the publishers' classes'.
pub(super) const TEXT_WIDTH: f64 = 468.0;
/// Twice the `\tabcolsep`, and the height of a line, that `\pqshaketable` sets.
const GAP: f64 = 8.0;
const LINE_HEIGHT: f64 = 10.0;
/// The rules, the space around the caption and the legend, and their last lines.
const FRAME_HEIGHT: f64 = 60.0;
/// Text is not wrapped to less than this. The table is split instead.
const MIN_TEXT_WIDTH: f64 = 130.0;
/// A `\quad`, and a little more.
const INDENT: f64 = 9.0;

pub(super) struct Layout {
    columns: Vec<Column>,
    /// The columns of each part.
    groups: Vec<Vec<usize>>,
}

struct Column {
    is_numeric: bool,
    has_several_numbers: bool,
    has_wide_gap: bool,
    /// These hold lines of LaTeX.
    heading: Vec<String>,
    cells: Vec<Vec<String>>,
    width: f64,
}

impl Layout {
    pub(super) fn of(section: &Section) -> Self {
        let (table, numeric) = (&section.table, numeric_columns(&section.table));
        let columns_within = |limit: f64| {
            let column = |(index, name): (usize, &String)| {
                let cells = table.rows.iter().map(|row| row[index].to_string()).collect_vec();
                Column::new(&heading(section, name), &cells, numeric[index], limit)
            };
            let mut columns = table.columns.iter().enumerate().map(column).collect_vec();
            if columns.iter().filter(|column| column.has_several_numbers).count() > 1 {
                columns.iter_mut().filter(|it| it.has_several_numbers).for_each(Column::widen_gap);
            }
            columns
        };
        let mut columns = columns_within(TEXT_WIDTH);
        if width_of(&columns) > TEXT_WIDTH {
            columns = columns_within(text_limit(&columns));
        }
        if width_of(&columns) <= TEXT_WIDTH {
            return Self { groups: vec![(0..columns.len()).collect()], columns };
        }
        let mut keys = key_count(table, &numeric);
        if width_of(&columns[..keys]) > 0.6 * TEXT_WIDTH {
            // The columns that name a row are too wide to repeat, so its number stands for them.
            let numbers = (1..=table.rows.len()).map(|number| number.to_string()).collect_vec();
            columns.insert(0, Column::new("Row", &numbers, true, MIN_TEXT_WIDTH));
            keys = 1;
        }
        let room = TEXT_WIDTH - width_of(&columns[..keys]);
        let widths = columns[keys..].iter().map(|column| column.width + GAP).collect_vec();
        let group = |range: std::ops::Range<usize>| {
            (0..keys).chain(range.map(|index| keys + index)).collect()
        };
        Self { groups: split_evenly(&widths, room).into_iter().map(group).collect(), columns }
    }

    /// The width of the narrowest part.
    pub(super) fn narrowest(&self) -> f64 {
        let width = |group: &Vec<usize>| width_of(group.iter().map(|index| &self.columns[*index]));
        self.groups.iter().map(width).fold(TEXT_WIDTH, f64::min)
    }

    /// Each has the headings, and is no taller than `height`.
    pub(super) fn parts(&self, height: f64) -> Vec<String> {
        let mut parts = Vec::new();
        for group in &self.groups {
            let columns = group.iter().map(|index| &self.columns[*index]).collect_vec();
            let mut head =
                lines(columns.iter().map(|column| column.heading.iter().rev().collect()).collect());
            head.reverse();
            let room = (((height - FRAME_HEIGHT) / LINE_HEIGHT) as usize)
                .saturating_sub(head.len())
                .max(1);
            // A row stays on one page, unless it is taller than that.
            let mut rows: Vec<Vec<String>> = Vec::new();
            for index in 0..columns[0].cells.len() {
                let row = lines(
                    columns.iter().map(|column| column.cells[index].iter().collect()).collect(),
                );
                rows.extend(row.chunks(room).map(Vec::from));
            }
            let heights = rows.iter().map(|row| row.len() as f64).collect_vec();
            let kinds: String = columns.iter().map(|column| column.specifier()).collect();
            parts.extend(split_evenly(&heights, room as f64).into_iter().map(|range| {
                format!(
                    "\\begin{{tabular}}{{@{{}}{kinds}@{{}}}}\n\\toprule\n{}\\midrule\n{}\\bottomrule\n\\end{{tabular}}",
                    head.concat(),
                    rows[range].concat().concat()
                )
            }));
        }
        parts
    }
}

impl Column {
    fn new(heading: &str, cells: &[String], is_numeric: bool, limit: f64) -> Self {
        let numbers = is_numeric
            .then(|| align::numbers(cells))
            .filter(|(_, width)| *width <= MIN_TEXT_WIDTH + 40.0);
        let is_numeric = numbers.is_some();
        let has_several_numbers = is_numeric && cells.iter().any(|cell| cell.contains(' '));
        let (cells, width) = match numbers {
            Some((cells, width)) => (cells.into_iter().map(|cell| vec![cell]).collect(), width),
            None => {
                let widest = cells.iter().map(|cell| text::width(cell)).fold(0.0, f64::max);
                (cells.iter().map(|cell| text_cell(cell, limit)).collect(), widest.min(limit))
            }
        };
        let heading = wrap_heading(heading, width);
        Self {
            is_numeric,
            has_several_numbers,
            has_wide_gap: false,
            width: heading.iter().map(|line| text::width(line)).fold(width, f64::max),
            heading: heading.iter().map(|line| escape::latex(line)).collect(),
            cells,
        }
    }

    /// The numbers of one cell must stand closer than those of two.
    fn widen_gap(&mut self) {
        self.has_wide_gap = true;
        self.width += INDENT;
    }

    fn specifier(&self) -> &'static str {
        match (self.is_numeric, self.has_wide_gap) {
            (true, true) => "@{\\qquad}r",
            (true, false) => "r",
            (false, _) => "l",
        }
    }
}

/// The column's name in words, with its unit.
pub(super) fn heading(section: &Section, name: &str) -> String {
    if let Some((_, heading)) = section.headings.iter().find(|(column, _)| *column == name) {
        return heading.to_string();
    }
    // A heading may be a value, such as an algorithm, which keeps its spelling.
    let is_word = |word: &str| match word.as_bytes() {
        [b'p', b'0'..=b'9', b'0'..=b'9'] => true,
        letters => letters.iter().all(|c| c.is_ascii_lowercase() || *c == b' '),
    };
    match name.split(['_', '-']).all(is_word) {
        true => column_label(&name.replace('-', "_")).to_string(),
        false => name.into(),
    }
}

/// As narrow as the column's cells allow, but in three lines at most unless it is very long.
fn wrap_heading(heading: &str, cells_width: f64) -> Vec<String> {
    let longest_word = heading.split_whitespace().map(text::width).fold(0.0, f64::max);
    let mut limit = cells_width.max(longest_word.min(MIN_TEXT_WIDTH));
    while limit < MIN_TEXT_WIDTH && text::wrap(heading, limit).len() > 3 {
        limit += 4.0;
    }
    text::wrap(heading, limit)
}

/// Further lines are indented, so that they are not taken for rows.
fn text_cell(cell: &str, limit: f64) -> Vec<String> {
    if text::width(cell) <= limit {
        let words = cell.trim_start_matches(' ');
        return vec!["~".repeat(cell.len() - words.len()) + &escape::latex(words)];
    }
    let lines = text::wrap(cell, limit - INDENT).into_iter().enumerate();
    lines
        .map(|(index, line)| {
            format!("{}{}", if index > 0 { "\\quad " } else { "" }, escape::latex(&line))
        })
        .collect()
}

/// The lines of one row, from those of each of its cells.
fn lines(cells: Vec<Vec<&String>>) -> Vec<String> {
    let line = |index| {
        cells
            .iter()
            .map(|cell| cell.get(index).map_or("", |line: &&String| line.as_str()))
            .join(" & ")
            + " \\\\\n"
    };
    (0..cells.iter().map(Vec::len).fold(1, usize::max)).map(line).collect()
}

fn width_of<'a>(columns: impl IntoIterator<Item = &'a Column>) -> f64 {
    columns.into_iter().map(|column| column.width + GAP).sum::<f64>() - GAP
}

/// The widest that a column of text can be if the table is to fit in one part.
fn text_limit(columns: &[Column]) -> f64 {
    let total = |limit: f64| {
        let width = |column: &Column| {
            if column.is_numeric { column.width } else { column.width.min(limit) }
        };
        columns.iter().map(|column| width(column) + GAP).sum::<f64>() - GAP
    };
    let mut limits = (MIN_TEXT_WIDTH as u32..TEXT_WIDTH as u32).rev().map(f64::from);
    limits.find(|limit| total(*limit) <= TEXT_WIDTH).unwrap_or(MIN_TEXT_WIDTH)
}

/// How many leading columns name a row: enough to tell the rows apart, and any text that follows.
fn key_count(table: &Table, numeric: &[bool]) -> usize {
    let distinct = |count: usize| {
        let key = |row: &Vec<Value>| row[..count].iter().map(Value::to_string).collect_vec();
        table.rows.iter().map(key).collect::<HashSet<_>>().len()
    };
    let (counts, all) = ((1..numeric.len()).collect_vec(), distinct(numeric.len()));
    let needed = 1 + counts.partition_point(|count| distinct(*count) < all);
    needed.max(numeric.iter().take_while(|is_numeric| !**is_numeric).count().min(3))
}

/// The fewest runs of items that each fit `room`, and as equal as they can be. There is always one.
fn split_evenly(sizes: &[f64], room: f64) -> Vec<std::ops::Range<usize>> {
    let pack = |room: f64| {
        let (mut starts, mut used) = (vec![0], 0.0);
        for (index, size) in sizes.iter().enumerate() {
            if used > 0.0 && used + size > room {
                starts.push(index);
                used = 0.0;
            }
            used += size;
        }
        starts
    };
    let fewest = pack(room);
    let mut tighter = (1..room as u32).map(|room| pack(room.into()));
    let starts = tighter.find(|starts| starts.len() == fewest.len()).unwrap_or(fewest);
    starts.into_iter().chain([sizes.len()]).tuple_windows().map(|(start, end)| start..end).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn section(rows: usize, losses: usize) -> Section {
        let row = |row: usize| {
            let keys = [
                ("rtt_ms".to_string(), Value::from(row / 2)),
                ("sig".into(), format!("sig{}", row % 2).into()),
            ];
            let cell = |loss| (format!("{loss}%"), Value::from(format!("{row}.5 ({loss}.25)")));
            keys.into_iter().chain((0..losses).map(cell)).collect()
        };
        Section { table: Table::from_named((0..rows).map(row)), ..Section::default() }
    }

    #[test]
    fn a_wide_table_loses_no_cell_and_repeats_what_names_a_row() {
        let parts = Layout::of(&section(4, 16)).parts(500.0);
        assert!(parts.len() > 1);
        assert!(parts.iter().all(|part| part.contains("\n1 & sig1 & ")));
        for loss in 0..16 {
            assert_eq!(parts.concat().matches(&format!("3.5 ({loss}.25)")).count(), 1, "{loss}");
        }
    }

    #[test]
    fn a_long_table_is_split_evenly_and_repeats_its_headings() {
        let parts = Layout::of(&section(60, 1)).parts(500.0);
        assert_eq!(Vec::from_iter(parts.iter().map(|part| part.matches(".25)").count())), [30, 30]);
        assert!(parts.iter().all(|part| part.contains("(ms)")));
    }
}
