//! A paper's figures: CSV with our column names, by which its rows are matched to ours.

use std::collections::{BTreeMap, HashMap, HashSet};

use pqshake_algorithms::{Catalogue, Role};
use pqshake_model::{Invalid, Metric};
use pqshake_report::{grouped, join};
use pqshake_results::AXES;

use crate::built_in::PUBLISHED;
use crate::frame::{Frame, Row};
use crate::statistic::of_metric;

pub(crate) struct Published {
    /// What messages call it.
    name: String,
    /// The columns that identify a row, and those that hold its figures.
    keys: Vec<String>,
    values: Vec<String>,
    rows: HashMap<Vec<String>, Vec<Option<f64>>>,
}

/// Each entry is the name of a built-in table, or CSV text. `names` renames its algorithms.
pub(crate) fn load(
    entries: &[String],
    names: &BTreeMap<String, String>,
) -> Result<Vec<Published>, Invalid> {
    let catalogue = Catalogue::built_in();
    let ours = |column: &str, theirs: &str| {
        let name = names.get(theirs).map_or(theirs, String::as_str);
        let roles: &[Role] = match column {
            "group" => &[Role::Group],
            "sig" => &[Role::Sig],
            "algorithm" => &[Role::Group, Role::Sig],
            _ => return theirs.parse::<f64>().map_or(theirs.into(), |number| number.to_string()),
        };
        let found = roles.iter().find_map(|role| catalogue.find(*role, name).ok());
        found.map_or(name.into(), |found| found.name.clone())
    };
    let read =
        |(entry, number): (&String, u32)| match PUBLISHED.iter().find(|(name, _)| name == entry) {
            Some((_, csv)) => Published::parse(entry.clone(), csv, &ours),
            None if entry.contains('\n') => {
                Published::parse(format!("published table {number}"), entry, &ours)
            }
            None => Err(Invalid::unknown("table", entry, PUBLISHED.iter().map(|(name, _)| *name))),
        };
    let tables = entries.iter().zip(1..).map(read).collect::<Result<_, _>>();
    tables.map_err(|problem| Invalid(format!("study.published: {problem}")))
}

impl Published {
    fn parse(
        name: String,
        csv: &str,
        ours: &dyn Fn(&str, &str) -> String,
    ) -> Result<Self, Invalid> {
        let invalid = |error: csv::Error| Invalid(error.to_string());
        let mut reader =
            csv::ReaderBuilder::new().trim(csv::Trim::All).from_reader(csv.trim().as_bytes());
        let columns: Vec<String> =
            reader.headers().map_err(invalid)?.iter().map(String::from).collect();
        let is_key = |column: &String| {
            AXES.iter().any(|axis| axis.name == column)
                || ["algorithm", "operation", "side"].contains(&column.as_str())
        };
        let (keys, values): (Vec<String>, Vec<String>) = columns.iter().cloned().partition(is_key);
        if keys.is_empty() {
            return Err(Invalid::new(
                "no column says what a row is about; separate columns such as group and total_ms_p50 by commas",
            ));
        }
        let mut rows = HashMap::new();
        for record in reader.records() {
            let (record, mut key, mut numbers) = (record.map_err(invalid)?, Vec::new(), Vec::new());
            for (column, text) in columns.iter().zip(&record) {
                if is_key(column) {
                    key.push(ours(column, text));
                    continue;
                }
                let number = text.parse().ok().filter(|number: &f64| number.is_finite());
                if number.is_none() && !text.is_empty() {
                    return Err(Invalid(format!(
                        "{column} is {text:?}; write a plain number, or nothing"
                    )));
                }
                numbers.push(number);
            }
            if rows.insert(key.clone(), numbers).is_some() {
                return Err(Invalid(format!("two rows are about {}; keep one", key.join(", "))));
            }
        }
        Ok(Self { name, keys, values, rows })
    }

    pub(crate) fn columns(&self) -> impl Iterator<Item = &String> {
        self.keys.iter().chain(&self.values)
    }

    /// Takes its times to be of that metric.
    pub(crate) fn retime(&mut self, metric: Metric) {
        for column in &mut self.values {
            *column = of_metric(column, metric);
        }
    }

    /// A warning if some of its figures are not among the `scored` rows and columns.
    pub(crate) fn unscored(&self, scored: &[(Row, &str)]) -> Option<String> {
        let is_own = |(_, column): &&(Row, &str)| self.values.iter().any(|own| own == column);
        let scored: HashSet<(Vec<String>, &str)> = scored
            .iter()
            .filter(is_own)
            .map(|(row, column)| (row.texts(&self.keys), *column))
            .collect();
        let missed = self.values.iter().enumerate().filter_map(|(index, column)| {
            let is_missed = |(key, numbers): &(&Vec<String>, &Vec<Option<f64>>)| {
                numbers[index].is_some() && !scored.contains(&(key.to_vec(), column.as_str()))
            };
            let is_interval = column.ends_with("_low") || column.ends_with("_high");
            let count = self.rows.iter().filter(is_missed).count();
            (count > 0 && !is_interval).then(|| format!("{} of {column}", grouped(count as f64)))
        });
        let (name, missed) = (&self.name, join(missed, ", "));
        (!missed.is_empty()).then(|| {
            format!(
                "Not scored, for want of a result or an agreement, are figures of {name}: {missed}."
            )
        })
    }

    pub(crate) fn attach_to(&self, frame: &mut Frame) {
        if !self.columns().all(|column| frame.has(column)) {
            return;
        }
        let found = Vec::from_iter(frame.rows().map(|row| self.rows.get(&row.texts(&self.keys))));
        for (index, numbers) in found.into_iter().enumerate() {
            for (column, number) in self.values.iter().zip(numbers.into_iter().flatten()) {
                if let Some(number) = number {
                    frame.set_published(index, column, *number);
                }
            }
        }
    }
}
