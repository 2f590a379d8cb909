//! `--columns`: which of a table's columns are printed, and in what order.

use itertools::Itertools;
use pqshake_model::Invalid;
use pqshake_results::{Table, Value};

use crate::Section;

/// With no names, every table is left as it is.
#[derive(Debug, Clone, Default)]
pub struct ColumnChoice(Vec<String>);

impl ColumnChoice {
    pub fn new(names: &[String]) -> Self {
        Self(names.iter().map(|name| name.trim().to_string()).unique().collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn names(&self) -> &[String] {
        &self.0
    }

    /// Where the chosen columns are among these.
    pub fn positions(&self, columns: &[String]) -> Result<Vec<usize>, Invalid> {
        self.check(&columns.iter().collect_vec())?;
        Ok(if self.is_empty() { (0..columns.len()).collect() } else { self.found_in(columns) })
    }

    /// Each table keeps those of the columns that it has, and one that has none is left out.
    pub fn apply(&self, sections: &[Section]) -> Result<Vec<Section>, Invalid> {
        if self.is_empty() {
            return Ok(sections.into());
        }
        self.check(
            &sections.iter().flat_map(|section| &section.table.columns).unique().collect_vec(),
        )?;
        let narrowed = |section: &Section| {
            let positions = self.found_in(&section.table.columns);
            (!positions.is_empty() || section.table.columns.is_empty())
                .then(|| narrow(section, &positions))
        };
        Ok(sections.iter().filter_map(narrowed).collect())
    }

    fn found_in(&self, columns: &[String]) -> Vec<usize> {
        self.0.iter().filter_map(|name| position(columns.iter(), name)).collect()
    }

    /// A table with no rows has no columns to check against.
    fn check(&self, known: &[&String]) -> Result<(), Invalid> {
        match self.0.iter().find(|name| position(known.iter().copied(), name).is_none()) {
            Some(name) if name.is_empty() => {
                Err(Invalid::new("a name is missing; look for a stray comma"))
            }
            Some(name) if !known.is_empty() => {
                Err(Invalid::unknown("column", name, known.iter().map(|name| name.as_str())))
            }
            _ => Ok(()),
        }
    }
}

/// Case does not matter, and `_` may stand for `-` or a space, unless a column has the very name.
fn position<'a>(columns: impl Iterator<Item = &'a String> + Clone, name: &str) -> Option<usize> {
    let plain = |name: &str| name.to_lowercase().replace(['-', ' '], "_");
    let exact = columns.clone().position(|column| column == name);
    exact.or_else(|| columns.map(|column| plain(column)).position(|column| column == plain(name)))
}

/// Also drops the lines of the legend that speak only of the columns that go.
fn narrow(section: &Section, positions: &[usize]) -> Section {
    let Table { columns, rows } = &section.table;
    let kept = positions.iter().map(|index| columns[*index].clone()).collect_vec();
    let row = |row: &Vec<Value>| positions.iter().map(|index| row[*index].clone()).collect();
    let mentions = |line: &str| {
        let terms = line.split(['.', ';']).filter_map(|clause| Some(clause.split_once(':')?.0));
        terms.into_iter().any(|term| kept.iter().any(|name| term.contains(name.as_str())))
    };
    let is_needed = |line: &&String| {
        let defines =
            line.split_once(':').is_some_and(|(term, _)| columns.iter().any(|name| name == term));
        !defines || mentions(line)
    };
    Section {
        name: section.name.clone(),
        caption: section.caption.clone(),
        legend: section.legend.iter().filter(is_needed).cloned().collect(),
        table: Table { rows: rows.iter().map(row).collect(), columns: kept },
        headings: section.headings.clone(),
        findings: section.findings.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choose(names: &str) -> Result<Section, Invalid> {
        let row =
            ["group", "median", "change", "trips", "CPU"].map(|name| (name, Value::text(name)));
        let section = Section {
            table: Table::from_named([row.into()]),
            legend: [
                "change: of the median.",
                "trips: in all. bytes and CPU (ms): each side's.",
                "lte: slow.",
            ]
            .map(String::from)
            .into(),
            ..Section::default()
        };
        let names = names.split(',').map(String::from).collect_vec();
        Ok(ColumnChoice::new(&names).apply(&[section])?.remove(0))
    }

    #[test]
    fn columns_come_in_the_order_named_with_only_their_own_legend() {
        let section = choose("cpu,group").unwrap();
        assert_eq!(section.table.rows, [[Value::text("CPU"), Value::text("group")]]);
        assert_eq!(
            section.legend,
            ["trips: in all. bytes and CPU (ms): each side's.", "lte: slow."]
        );
        assert_eq!(choose("median").unwrap().legend, ["lte: slow."]);
    }

    #[test]
    fn a_misspelt_column_gets_a_suggestion() {
        assert!(choose("group,medain").unwrap_err().0.contains("did you mean \"median\""));
    }
}
