//! The rows that a plot draws, and their columns by name.

use std::collections::HashMap;

use itertools::Itertools;
use pqshake_model::{Cell, Error, Invalid, Result};
use pqshake_results::analyses::Analyses;
use pqshake_results::{PlannedCell, Results, Table, Value};

use super::PlotRequest;
use super::measure::Measures;
use crate::{Topic, join, unique};

/// What stands in `--series`, `--panels` and `--x` for which of several `--y` columns a point has.
pub(super) const Y: &str = "y";

pub(super) struct Rows<'a> {
    pub(super) results: &'a Results,
    pub(super) topic: Topic,
    pub(super) table: Table,
    indices: HashMap<String, usize>,
}

/// One row with one of the `--y` columns, which makes one mark.
pub(super) struct Record<'a> {
    rows: &'a Rows<'a>,
    values: &'a [Value],
    pub(super) column: &'a str,
    /// What that column is called beside the others.
    y: Value,
}

impl<'a> Rows<'a> {
    pub(super) fn select(results: &'a Results, request: &PlotRequest) -> Result<Self> {
        let mut rows = match request.from {
            Some(topic @ (Topic::Hosts | Topic::Tally | Topic::Method)) => {
                return Err(Error::at(
                    "--from",
                    format!("{topic} has no numbers to draw; try summary"),
                ));
            }
            Some(topic) => Self::of(results, topic)?.ok_or_else(|| {
                Error::at(
                    "--from",
                    format!("{topic} needs {}, which this run lacks", topic.needs()),
                )
            })?,
            None => Self::having(results, request.y.columns.first())?,
        };
        for term in request.selector.terms() {
            let name = String::from_iter(term.columns().cloned());
            let column = rows.resolve("--where", &name)?;
            let (index, rows) = (rows.indices[&column], &mut rows.table.rows);
            let values = unique(rows.iter().map(|row| row[index].to_string()));
            rows.retain(|row| term.matches(|_| &row[index]));
            if rows.is_empty() {
                let has =
                    Some(some_of(&values)).filter(|it| !it.is_empty()).unwrap_or("empty".into());
                return Err(Error::at(
                    "--where",
                    format!("no row is left by the term on {name}; {column} is {has}"),
                ));
            }
        }
        Ok(rows)
    }

    /// `None` if the results have no such rows.
    fn of(results: &'a Results, topic: Topic) -> Result<Option<Self>> {
        let table = match topic {
            Topic::Summary => results.summary_table(),
            _ => topic.table(Analyses { results })?,
        };
        let indices = table.columns.iter().cloned().zip(0..).collect();
        Ok((!table.rows.is_empty()).then_some(Self { results, topic, table, indices }))
    }

    /// The first of the run's own tables that has the column; or else the first that it has at all.
    fn having(results: &'a Results, column: Option<&String>) -> Result<Self> {
        let tables = [Topic::Summary, Topic::Speed, Topic::Profile].map(|it| Self::of(results, it));
        let tables = tables.into_iter().flatten_ok().collect::<Result<Vec<_>>>()?;
        let has_it = |rows: &Self| {
            column.is_none_or(|column| rows.quantity(column).is_some() || rows.has(column))
        };
        let nothing = || {
            Error::Input(format!(
                "{} has no finished results to draw; finish the run with --resume",
                results.folder.display()
            ))
        };
        tables.into_iter().find_or_first(has_it).ok_or_else(nothing)
    }

    /// Experiments vary different things, and seldom make one figure. Returns a note if it left some out.
    pub(super) fn keep_first_experiment(&mut self) -> Option<String> {
        let index = *self.indices.get("experiment")?;
        let names = unique(self.table.rows.iter().map(|row| row[index].to_string()));
        let (first, others) = names.split_first().filter(|(_, others)| !others.is_empty())?;
        self.table.rows.retain(|row| row[index].to_string() == *first);
        Some(format!(
            "only the experiment {first} is drawn; --where experiment=NAME chooses among {}",
            some_of(others)
        ))
    }

    /// A baseline has no change from itself.
    pub(super) fn drop_baselines(&mut self, columns: &[String]) -> Result<()> {
        if let [Some(&cell), Some(&baseline)] =
            ["cell", "baseline_cell"].map(|it| self.indices.get(it))
            && columns.iter().all(|column| column.starts_with("change_"))
        {
            self.table.rows.retain(|row| row[cell] != row[baseline]);
        }
        match self.table.rows.is_empty() {
            true => Err(Error::at(
                "--y",
                "each of these cells is a baseline, and has no change; choose other rows",
            )),
            false => Ok(()),
        }
    }

    pub(super) fn records(&'a self, measures: &'a Measures) -> Vec<Record<'a>> {
        let columns = measures.columns.iter().zip(&measures.names);
        let record = |(values, (column, name)): (&'a Vec<Value>, (&'a String, &String))| Record {
            rows: self,
            values,
            column,
            y: Value::text(name),
        };
        self.table.rows.iter().cartesian_product(columns).map(record).collect()
    }

    /// Whether they are of other people's servers, whose algorithms follow from which one it is.
    pub(super) fn are_observed(&self) -> bool {
        self.results.finished().any(|(planned, _)| planned.cell.engine.only_observes())
    }

    pub(super) fn has(&self, column: &str) -> bool {
        self.indices.contains_key(column)
    }

    pub(super) fn values(&self, column: &str) -> impl Iterator<Item = &Value> {
        let index = self.indices.get(column).copied();
        self.table.rows.iter().filter_map(move |row| Some(&row[index?]))
    }

    /// The quantity of that name that has statistics, such as `total_ms` for `total`.
    pub(super) fn quantity(&self, name: &str) -> Option<String> {
        let name = name.replace('-', "_");
        [format!("{name}_ms"), name].into_iter().find(|name| self.has(&format!("{name}_p50")))
    }

    /// The column that the user means. As in a flag, its unit may be left out.
    pub(super) fn resolve(&self, flag: &str, name: &str) -> Result<String> {
        let stem = name.replace('-', "_");
        let endings = ["", "_ms", "_percent", "_mbit", "_bytes", "_m"]
            .map(|ending| format!("{stem}{ending}"));
        let singular =
            ["groups", "sigs"].contains(&name).then(|| name.trim_end_matches('s').into());
        endings.into_iter().chain(singular).find(|column| self.has(column)).ok_or_else(|| {
            let unknown =
                Invalid::unknown("column", name, self.table.columns.iter().map(String::as_str));
            Error::at(
                flag,
                format!(
                    "{unknown} `pqshake report DIR --section {} --format csv` has them all",
                    self.topic
                ),
            )
        })
    }
}

impl<'a> Record<'a> {
    /// `None` for a column that the table lacks.
    pub(super) fn find(&self, column: &str) -> Option<&Value> {
        if column == Y {
            Some(&self.y)
        } else {
            Some(&self.values[*self.rows.indices.get(column)?])
        }
    }

    pub(super) fn get(&self, column: &str) -> &Value {
        self.find(column).unwrap_or(&Value::Null)
    }

    pub(super) fn key(&self, columns: &[String]) -> Vec<String> {
        columns.iter().map(|column| self.get(column).to_string()).collect()
    }

    /// Its cell, and the baseline if it is a change from that.
    pub(super) fn cells(&self) -> impl Iterator<Item = &'a Cell> {
        let (planned, all) = (self.planned(), &self.rows.results.manifest.plan.cells);
        let baseline =
            planned.and_then(|it| it.baseline).filter(|_| self.column.starts_with("change_"));
        planned.into_iter().chain(baseline.map(|id| &all[id])).map(|planned| &planned.cell)
    }

    /// `None` for a row of timings or of a profile.
    pub(super) fn planned(&self) -> Option<&'a PlannedCell> {
        self.rows.results.manifest.plan.cells.get(self.get("cell").as_int()? as usize)
    }
}

/// Enough of a list to give the idea.
pub(super) fn some_of(values: &[String]) -> String {
    const FEW: usize = 12;
    join(values.iter().take(FEW), ", ") + if values.len() > FEW { ", …" } else { "" }
}
