//! What `verify` found, and how it is printed.

use std::io::{self, Write};

use pqshake_model::{Cell, Metric, Network, Part, Sides};
use pqshake_report::{Format, Section, grouped, significant};
use pqshake_results::{Table, Value};

use crate::trial::Trial;

#[derive(Debug, Default)]
pub struct Verdict {
    cells: Vec<(Cell, Sides<u32>)>,
    /// Each with the index of its cell, or `None` if it covers all cells.
    checks: Vec<(Option<usize>, Check)>,
    pub(crate) disagreements: Vec<Disagreement>,
}

/// A figure from the kernel engine, and its expected value.
#[derive(Debug)]
pub(crate) struct Check {
    name: String,
    kernel: f64,
    expected: f64,
    /// `None` for a figure that is only reported.
    tolerance: Option<f64>,
}

/// A case of scripted loss in which the engines differ.
#[derive(Debug)]
pub(crate) struct Disagreement {
    pub(crate) cell: Cell,
    pub(crate) kernel: Trial,
    pub(crate) sim: Trial,
    pub(crate) lost_the_same: bool,
}

impl Check {
    pub(crate) fn between(name: &str, kernel: f64, expected: f64) -> Self {
        Self { name: name.into(), kernel, expected, tolerance: None }
    }

    pub(crate) fn within(self, tolerance: f64) -> Self {
        Self { tolerance: Some(tolerance), ..self }
    }

    fn passes(&self) -> Option<bool> {
        let is_close = |tolerance: f64| {
            tolerance.is_finite() && (self.kernel - self.expected).abs() <= tolerance
        };
        self.tolerance.map(|tolerance| self.kernel == self.expected || is_close(tolerance))
    }
}

impl Verdict {
    pub fn failures(&self) -> u64 {
        self.checks.iter().filter(|(_, check)| check.passes() == Some(false)).count() as u64
    }

    pub fn section(&self, format: Format) -> Section {
        let mut checks: Vec<&(Option<usize>, Check)> = self.checks.iter().collect();
        checks.sort_by_key(|(cell, _)| cell.unwrap_or(usize::MAX));
        let mut findings: Vec<String> =
            self.disagreements.iter().map(|each| self.describe(each)).collect();
        findings.push(match self.failures() {
            0 => "sim agrees with this kernel within the tolerance.".into(),
            _ => {
                "sim and this kernel differ past the tolerance; see the rows marked FAILED.".into()
            }
        });
        Section {
            caption: (0..self.cells.len()).map(|index| format!("Cell {}: {}", index + 1, self.label(index))).collect(),
            table: Table::from_named(checks.into_iter().map(|(cell, check)| self.row(*cell, check, format))),
            legend: vec![
                "kernel: measured. expected: by sim, unless the check names two other things.".into(),
                "unfed: sim plays recordings. Elsewhere it is fed each live handshake's compute times.".into(),
                "share done: of handshakes, at the time where the engines are furthest apart, given 12% or 15 ms.".into(),
            ],
            findings,
            ..Section::default()
        }
    }

    /// Both engines' packets, for each case in which they differ.
    pub fn write_disagreements(&self, out: &mut dyn Write) -> io::Result<()> {
        self.disagreements.iter().try_for_each(|each| self.write_timelines(out, each))
    }

    pub(crate) fn add_cell(&mut self, cell: &Cell, flight_bytes: Sides<u32>) {
        self.cells.push((cell.clone(), flight_bytes));
    }

    pub(crate) fn add(&mut self, cell: &Cell, check: Check) {
        self.checks.push((self.index_of(cell), check));
    }

    pub(crate) fn add_overall(&mut self, check: Check) {
        self.checks.push((None, check));
    }

    fn index_of(&self, cell: &Cell) -> Option<usize> {
        // A cell with random loss has a shorter timeout, and its network may have another name.
        let is_match = |known: &Cell| {
            let network = Network { name: known.network.name.clone(), ..cell.lossless().network };
            *known == Cell { timeout: known.timeout, network, ..cell.lossless() }
        };
        self.cells.iter().position(|(known, _)| is_match(known))
    }

    fn label(&self, index: usize) -> String {
        let (cell, flights) = &self.cells[index];
        let [client, server] = [flights.client, flights.server].map(|bytes| grouped(bytes.into()));
        let own = Cell::axes()
            .iter()
            .filter(|axis| axis.flag.part == Part::Cell && !axis.is_default(cell));
        let settings =
            own.filter_map(|axis| Some(format!(", {} {}", axis.flag.name, axis.text(cell)?)));
        format!(
            "{}, {client}/{server} B, {}{}",
            cell.tls,
            cell.network.describe(),
            String::from_iter(settings)
        )
    }

    fn row(
        &self,
        cell: Option<usize>,
        check: &Check,
        format: Format,
    ) -> Vec<(&'static str, Value)> {
        let number = |value: Option<f64>| match value.filter(|value| value.is_finite()) {
            value if format.is_data() => Value::rounded(value),
            Some(value) if value.fract() == 0.0 => grouped(value).into(),
            Some(value) if value.abs() < 1.0 => format!("{value:.3}").into(),
            value => value.map(significant).into(),
        };
        let mut row = vec![
            ("cell", cell.map_or("all".into(), |index| Value::text(index + 1))),
            ("check", Value::text(&check.name)),
            ("kernel", number(Some(check.kernel))),
            ("expected", number(Some(check.expected))),
            ("difference", number(Some(check.expected - check.kernel))),
            ("tolerance", number(check.tolerance)),
            ("verdict", check.passes().map(|passes| if passes { "ok" } else { "FAILED" }).into()),
        ];
        if format.is_data() {
            row.push(("description", cell.map(|index| self.label(index)).into()));
        }
        row
    }

    fn describe(&self, Disagreement { cell, kernel, sim, lost_the_same }: &Disagreement) -> String {
        let number = self.index_of(cell).map_or(0, |index| index + 1);
        let last = Metric::usual_for(&cell.tls).max(Metric::ServerDone);
        let times = |trial: &Trial| {
            [Metric::Total, last].map(|metric| significant(trial.ms(metric))).join(" and ")
        };
        let difference = match lost_the_same {
            true => format!(
                "total_ms and {last} are {} on the kernel, {} in sim",
                times(kernel),
                times(sim)
            ),
            false => "the kernel lost a packet that sim never sends".into(),
        };
        format!("Cell {number} with --drop {}: {difference}.", cell.drops)
    }

    fn write_timelines(&self, out: &mut dyn Write, disagreement: &Disagreement) -> io::Result<()> {
        let Disagreement { kernel, sim, .. } = disagreement;
        writeln!(out, "\n{}\n{:50}sim", self.describe(disagreement), "kernel")?;
        for index in 0..kernel.packets.len().max(sim.packets.len()) {
            let line = |trial: &Trial| {
                trial.packets.get(index).map_or_else(String::new, ToString::to_string)
            };
            writeln!(out, "{:49} {}", line(kernel), line(sim))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_check_past_its_tolerance_is_a_failure() {
        let mut verdict = Verdict::default();
        verdict.add_overall(Check::between("close", 100.0, 102.0).within(3.0));
        verdict.add_overall(Check::between("only reported", 100.0, 900.0));
        assert_eq!(verdict.failures(), 0);
        verdict.add_overall(Check::between("apart", 100.0, 96.0).within(3.0));
        verdict.add_overall(Check::between("timed out", f64::INFINITY, 96.0).within(f64::INFINITY));
        assert_eq!(verdict.failures(), 2);
    }
}
