//! The cell that each cell's change is measured from: the one that has the baseline's values, and is
//! otherwise the same.

use std::collections::HashMap;
use std::ops::Range;

use itertools::Itertools;
use pqshake_algorithms::{Catalogue, Kind, Role};
use pqshake_model::{Axis, Cell, Error, Invalid, Part, Result};
use pqshake_results::{Plan, PlannedCell, Results};

use crate::providers::catalogue_naming;
use crate::{Layer, pairs};

const NO_MATCH: &str = "it is not among the run's cells; name values that they have, or add it to \
                        --groups, --sigs or its axis";

/// Something in which cells can differ.
#[derive(Clone, Copy)]
enum Dimension {
    Group,
    Sig,
    Network,
    Axis(&'static Axis<Cell>),
}

/// A baseline's value in each dimension that it names.
#[derive(Default)]
struct Baseline(Vec<(Dimension, String)>);

/// A cell's value, if the dimension acts on it, and whether that is its default.
type Setting = (Option<String>, bool);

/// Measures every change of stored results from this baseline.
pub fn choose_baseline(results: &mut Results, text: &str) -> Result<()> {
    let (catalogue, plan) =
        (catalogue_naming(&results.manifest.algorithms), &mut results.manifest.plan);
    let (experiments, mut is_found) = (&plan.experiments, false);
    let name = |planned: &PlannedCell| &experiments[planned.experiment].name;
    for cells in plan.cells.chunk_by_mut(|a, b| name(a) == name(b)) {
        let baseline = Baseline::parse(text, cells, &catalogue);
        let found = baseline.and_then(|baseline| baseline.assign(cells, 0..cells.len()));
        is_found |= found.map_err(|problem| Error::at("--baseline", problem))?;
    }
    const NO_MATCH: &str = "no cell has those values; name some that summary.csv has";
    if is_found { Ok(()) } else { Err(Error::at("--baseline", NO_MATCH)) }
}

/// Gives the layer's own cells, which are `own` among an experiment's, their baselines.
pub(crate) fn set(
    cells: &mut [PlannedCell],
    own: Range<usize>,
    layer: &Layer,
    catalogue: &Catalogue,
) -> Result<()> {
    let named = layer.one("baseline", |text| Ok(text.to_string()))?;
    if let Some(text) = named {
        let found = Baseline::parse(&text, cells, catalogue).and_then(|it| it.assign(cells, own));
        let found = found.and_then(|found| found.then_some(()).ok_or(Invalid::new(NO_MATCH)));
        return found.map_err(|problem| layer.error("baseline", problem));
    }
    let (cells, pairs) = (&mut cells[own], pairs::to_run(layer, catalogue)?);
    let mut baseline = Baseline::default();
    if pairs.len() == 1 {
        let is_swept = |axis: &&Axis<Cell>| {
            let has_list = layer.get(axis.flag.name).is_some_and(|given| given.texts.len() > 1);
            has_list && axis.flag.is_swept && axis.flag.part != Part::Network
        };
        let swept = Cell::axes().iter().filter(is_swept).map(Dimension::Axis);
        baseline.0.extend(swept.filter_map(|each| Some((each, each.value(&cells[0].cell)?))));
    }
    let is_by_pair = baseline.0.is_empty();
    if is_by_pair {
        let is_classical =
            |pair: &&pairs::Pair| [pair.group.kind, pair.sig.kind] == [Kind::Classical; 2];
        let Some(pair) = pairs.iter().find(is_classical) else { return Ok(()) };
        baseline.0 = vec![
            (Dimension::Group, pair.group.name.clone()),
            (Dimension::Sig, pair.sig.name.clone()),
        ];
    }
    // Nobody asked for this baseline, so a cell for which it is ambiguous just has none.
    let _ = baseline.assign(cells, 0..cells.len());
    // A chain with no swept level is seldom a classical one.
    for planned in cells
        .iter_mut()
        .filter(|planned| is_by_pair && planned.cell.tls.chain.fixed_leaf().is_some())
    {
        planned.baseline = None;
    }
    Ok(())
}

/// The baseline that these cells have, as its key takes it.
pub(crate) fn describe(cells: &[&PlannedCell], plan: &Plan) -> String {
    let pairs = cells
        .iter()
        .filter_map(|planned| Some((&planned.cell, &plan.cells[planned.baseline?].cell)));
    let pairs = pairs.collect_vec();
    let term = |dimension: Dimension| {
        let differs = |(own, base): &&(&Cell, &Cell)| {
            let [own, base] = [own, base].map(|cell| dimension.setting(cell));
            own.0 != base.0 && !(own.1 && base.1)
        };
        Some(format!("{}={}", dimension.name(), dimension.value(pairs.iter().find(differs)?.1)?))
    };
    Dimension::all().filter_map(term).join(",")
}

impl Dimension {
    fn all() -> impl Iterator<Item = Self> {
        [Self::Group, Self::Sig, Self::Network]
            .into_iter()
            .chain(Cell::axes().iter().map(Self::Axis))
    }

    fn name(self) -> &'static str {
        match self {
            Self::Group => "group",
            Self::Sig => "sig",
            Self::Network => "network",
            Self::Axis(axis) => axis.flag.name,
        }
    }

    fn value(self, cell: &Cell) -> Option<String> {
        match self {
            Self::Group => Some(cell.tls.group.clone()),
            Self::Sig => cell.tls.chain.fixed_leaf().is_none().then(|| cell.tls.sig.clone()),
            Self::Network => Some(cell.network.name.clone()),
            Self::Axis(axis) => cell.text_of(axis),
        }
    }

    fn setting(self, cell: &Cell) -> Setting {
        (self.value(cell), matches!(self, Self::Axis(axis) if axis.is_default(cell)))
    }

    fn is_of_network(self) -> bool {
        matches!(self, Self::Axis(axis) if axis.flag.part == Part::Network)
    }

    /// Whether a cell may have to differ in this dimension in order to have the named one's value.
    fn follows(self, named: Self) -> bool {
        match named {
            Self::Group => false,
            // A bare run has one signature as a Merkle Tree Certificate too.
            Self::Sig => self.name() == "chain",
            Self::Network => self.is_of_network(),
            Self::Axis(_) => named.is_of_network() && self.is_of_network(),
        }
    }
}

impl Baseline {
    /// Takes `GROUP+SIG`, either alone, and `AXIS=VALUE`, separated by commas.
    fn parse(text: &str, cells: &[PlannedCell], catalogue: &Catalogue) -> Result<Self, Invalid> {
        let name =
            |role, text: &str| catalogue.find(role, text.trim()).map(|found| found.name.clone());
        let (mut terms, mut pair) = (Vec::new(), Vec::new());
        for term in text.split(',').map(str::trim) {
            // A variant's name has an equals sign too.
            let Some((key, value)) = term.split_once('=').filter(|(key, _)| !key.contains('['))
            else {
                pair.push(term);
                continue;
            };
            let (dimension, unit) = dimension_named(key.trim())?;
            let value = value.trim();
            terms.push((
                dimension,
                match dimension {
                    Dimension::Group => name(Role::Group, value)?,
                    Dimension::Sig => name(Role::Sig, value)?,
                    Dimension::Network => value.into(),
                    Dimension::Axis(axis) => {
                        let mut cell = cells[0].cell.clone();
                        let unit =
                            if value.ends_with(|c: char| c.is_ascii_digit()) { unit } else { "" };
                        axis.set(&mut cell, &format!("{value}{unit}"))?;
                        axis.text(&cell).unwrap_or(value.into())
                    }
                },
            ));
        }
        if !pair.is_empty() {
            let pair = pair.join(",");
            match (name(Role::Group, &pair), name(Role::Sig, &pair)) {
                // A curve's name is both; the one that the run holds is meant.
                (Ok(group), Ok(sig)) if cells.iter().all(|it| it.cell.tls.group != group) => {
                    terms.push((Dimension::Sig, sig))
                }
                (Ok(group), _) => terms.push((Dimension::Group, group)),
                (_, Ok(sig)) => terms.push((Dimension::Sig, sig)),
                (_, Err(swept)) if !catalogue.variants(Role::Sig, &pair).is_empty() => {
                    return Err(swept);
                }
                (Err(unknown), _) => {
                    let (group, sig) = pair.split_once(['+', ',', '/']).ok_or_else(|| {
                        Invalid(format!("{unknown}. For another axis, write AXIS=VALUE"))
                    })?;
                    terms.push((Dimension::Group, name(Role::Group, group)?));
                    terms.push((Dimension::Sig, name(Role::Sig, sig)?));
                }
            }
        }
        match terms.iter().map(|(dimension, _)| dimension.name()).duplicates().next() {
            Some(twice) => Err(Invalid(format!("it names {twice} twice; keep one value"))),
            None => Ok(Self(terms)),
        }
    }

    /// Sets the baseline of the `targets` among `cells`, and says whether any has one.
    fn assign(&self, cells: &mut [PlannedCell], targets: Range<usize>) -> Result<bool, Invalid> {
        let is_named =
            |dimension: &Dimension| self.0.iter().any(|(it, _)| it.name() == dimension.name());
        let varies =
            |it: &Dimension| !cells.iter().map(|planned| it.value(&planned.cell)).all_equal();
        let others = Dimension::all().filter(|it| !is_named(it)).filter(varies).collect_vec();
        let settings =
            |planned: &PlannedCell| others.iter().map(|it| it.setting(&planned.cell)).collect_vec();
        let settings = cells.iter().map(settings).collect_vec();
        let follows = others.iter().map(|it| self.0.iter().any(|(named, _)| it.follows(*named)));
        let follows = follows.collect_vec();

        // Cells are first sorted by the dimensions in which a baseline can never differ.
        let is_strict = |index: &usize| {
            let column = || settings.iter().map(|row| &row[*index]);
            !follows[*index]
                && column().all(|(value, _)| value.is_some())
                && column().filter(|(_, is_default)| *is_default).all_equal()
        };
        let strict = (0..others.len()).filter(is_strict).collect_vec();
        let key = |cell: usize| strict.iter().map(|index| &settings[cell][*index].0).collect_vec();
        let has_values = |cell: &usize| {
            let has = |(it, wanted): &(Dimension, String)| {
                it.value(&cells[*cell].cell).is_none_or(|own| own.eq_ignore_ascii_case(wanted))
            };
            self.0.iter().all(has)
        };
        let candidates: HashMap<_, Vec<usize>> =
            (0..cells.len()).filter(has_values).into_group_map_by(|it| key(*it));

        let differences = |a: usize, b: usize| {
            let (a, b) = (&settings[a], &settings[b]);
            (0..others.len()).filter(move |index| a[*index].0 != b[*index].0)
        };
        let distance = |a: usize, b: usize| {
            let is_allowed = |index: usize| {
                let [a, b] = [a, b].map(|cell| &settings[cell][index]);
                follows[index] || a.0.is_none() || b.0.is_none() || (a.1 && b.1)
            };
            differences(a, b).all(is_allowed).then(|| differences(a, b).count())
        };
        let mut ambiguous = None;
        for target in targets.clone() {
            let own = candidates.get(&key(target)).into_iter().flatten();
            let nearest =
                own.filter_map(|it| Some((distance(target, *it)?, *it))).min_set_by_key(|it| it.0);
            let first = nearest.first().map(|(_, cell)| *cell);
            let open = first
                .and_then(|first| nearest.iter().find_map(|it| differences(first, it.1).next()));
            cells[target].baseline = first.filter(|_| open.is_none()).map(|first| cells[first].id);
            ambiguous = ambiguous.or(first.zip(open));
        }
        if let Some((cell, index)) = ambiguous {
            let (name, value) =
                (others[index].name(), settings[cell][index].0.as_deref().unwrap_or("VALUE"));
            return Err(Invalid(format!(
                "it fits several cells, which differ in {name}; add ,{name}={value}"
            )));
        }
        // A value that only met cells on which it does not act was not found.
        let is_met = |(dimension, wanted): &(Dimension, String)| {
            let values =
                cells.iter().filter_map(|planned| dimension.value(&planned.cell)).collect_vec();
            let is_of_fixed_chain = values.is_empty() && dimension.name() == "sig";
            is_of_fixed_chain || values.iter().any(|own| own.eq_ignore_ascii_case(wanted))
        };
        let is_found = self.0.iter().all(is_met);
        for planned in cells[targets.clone()].iter_mut().filter(|_| !is_found) {
            planned.baseline = None;
        }
        Ok(cells[targets].iter().any(|planned| planned.baseline.is_some()))
    }
}

/// By its flag or its column. A column's name also gives the unit of a bare number.
fn dimension_named(key: &str) -> Result<(Dimension, &'static str), Invalid> {
    const ENDINGS: [(&str, &str); 7] = [
        ("", ""),
        ("s", ""),
        ("-ms", "ms"),
        ("-percent", "%"),
        ("-mbit", "mbit"),
        ("-bytes", "B"),
        ("-m", "m"),
    ];
    let spelt = key.trim_start_matches('-').to_lowercase().replace('_', "-");
    let found = ENDINGS.iter().find_map(|(ending, unit)| {
        let name = spelt.strip_suffix(ending)?;
        Some((Dimension::all().find(|dimension| dimension.name() == name)?, *unit))
    });
    found.ok_or_else(|| Invalid::unknown("axis", key, Dimension::all().map(Dimension::name)))
}
