//! `--columns`: which of a table's columns are printed, and in what order.

use itertools::Itertools;
use pqshake_model::{Invalid, Network};
use pqshake_results::{AXES, Table, Value};

use crate::{Section, join};

/// The columns that say what a row is of, and that a table has even if they do not vary.
const SUBJECTS: [&str; 7] = ["network", "group", "sig", "algorithm", "operation", "pair", "side"];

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

    /// Says so if the choice leaves rows that cannot be told apart.
    pub fn warning(&self, sections: &[Section]) -> Option<String> {
        let name = sections.iter().find_map(|Section { table, .. }| {
            let positions =
                Some(self.found_in(&table.columns)).filter(|found| !found.is_empty())?;
            missing_subject(table, &positions)
        })?;
        Some(format!(
            "some rows differ in {name}, which the table does not show; add it to --columns"
        ))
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

/// The caption takes over what the dropped columns said of all rows, and the legend stops explaining them.
fn narrow(section: &Section, positions: &[usize]) -> Section {
    let Table { columns, rows } = &section.table;
    let kept = positions.iter().map(|index| columns[*index].clone()).collect_vec();
    let row = |row: &Vec<Value>| positions.iter().map(|index| row[*index].clone()).collect();

    let shared = columns.iter().enumerate().filter_map(|(index, name)| {
        let is_dropped = SUBJECTS.contains(&name.as_str()) && !positions.contains(&index);
        let value = is_dropped
            .then(|| rows.iter().map(|row| row[index].to_string()).all_equal_value())?
            .ok()?;
        (!["", "-", Network::CUSTOM, Network::NETEM].contains(&value.as_str()))
            .then(|| format!("{name} {value}"))
    });
    let shared = Some(join(shared, "; ")).filter(|shared| !shared.is_empty());
    let caption =
        section.caption.iter().cloned().chain(shared.map(|it| format!("All rows have {it}.")));

    // A sentence such as "bytes and CPU (ms): each side's." explains the columns before its colon.
    let is_needed = |sentence: &&str| {
        let Some((term, _)) = sentence.split_once(": ") else { return true };
        let is_named = |name: &String| format!(" {term} ").contains(&format!(" {name} "));
        let explains = columns.iter().any(|name| is_named(name) && term.starts_with(name.as_str()));
        !explains || kept.iter().any(is_named)
    };
    let legend =
        section.legend.iter().map(|line| line.split_inclusive(". ").filter(is_needed).join(""));
    Section {
        name: section.name.clone(),
        caption: caption.collect(),
        legend: legend.filter(|line| !line.is_empty()).map(|line| line.trim_end().into()).collect(),
        table: Table { rows: rows.iter().map(row).collect(), columns: kept },
        headings: section.headings.clone(),
        findings: section.findings.clone(),
    }
}

/// A dropped column without which two rows look alike.
fn missing_subject<'a>(table: &'a Table, positions: &[usize]) -> Option<&'a String> {
    let is_subject = |index: &usize| {
        let name = table.columns[*index].as_str();
        let is_axis = AXES
            .iter()
            .any(|axis| axis.name == name || axis.flag.is_some_and(|flag| flag.name == name));
        is_axis
            || SUBJECTS.contains(&name)
            || name.starts_with("group_")
            || name.starts_with("sig_")
    };
    let distinct = |indices: &[usize]| {
        let key =
            |row: &Vec<Value>| indices.iter().map(|index| row[*index].to_string()).collect_vec();
        table.rows.iter().map(key).unique().count()
    };
    let kept = positions.iter().copied().filter(is_subject).collect_vec();
    let (told_apart, others) = (distinct(&kept), (0..table.columns.len()).filter(is_subject));
    let mut others = others.filter(|index| table.columns[*index] != "cell");
    others
        .find(|index| distinct(&[&kept[..], &[*index]].concat()) > told_apart)
        .map(|index| &table.columns[index])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choose(names: &str) -> Result<Section, Invalid> {
        let row = ["group", "median", "change", "trips", "bytes", "CPU"]
            .map(|name| (name, Value::text(name)));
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
        assert_eq!(section.legend, ["bytes and CPU (ms): each side's.", "lte: slow."]);
        let section = choose("trips").unwrap();
        assert_eq!(section.legend, ["trips: in all.", "lte: slow."]);
        assert_eq!(section.caption, ["All rows have group group."]);
    }

    #[test]
    fn a_misspelt_column_gets_a_suggestion() {
        assert!(choose("group,medain").unwrap_err().0.contains("did you mean \"median\""));
    }
}
