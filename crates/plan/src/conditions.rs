//! The settings under `when.ENGINE`, which hold for the cells that run on that engine.

use pqshake_model::{EngineKind, Error, Keyword, Result};

use crate::file::{Conditions, PlanFile};
use crate::keys::{Key, Kind};
use crate::layer::{Given, Layer};

pub(crate) const QUICK: &str = "quick";

/// An experiment's settings on one engine.
pub(crate) struct Variant {
    pub(crate) layer: Layer,
    /// The engine that was named, then any that its conditions chose instead.
    engines: Vec<EngineKind>,
}

pub(crate) fn under(conditions: &Conditions, name: &str) -> Layer {
    let found = conditions.iter().find(|(known, _)| known == name);
    found.map(|(_, layer)| layer.clone()).unwrap_or_default()
}

/// The layer's settings for each engine that it names.
pub(crate) fn variants(layer: &Layer, when: &Conditions) -> Result<Vec<Variant>> {
    variants_after(&[], layer, when)
}

/// Writes each engine's settings where they hold. Only an experiment that runs on several engines
/// keeps its conditions.
pub(crate) fn settle(mut file: PlanFile) -> Result<PlanFile> {
    let (top, mut active) = (std::mem::take(&mut file.when), Vec::new());
    let mut experiments = file.experiments.clone();
    for experiment in experiments.iter_mut().filter(|each| each.kind == Kind::Run) {
        let all = file.common.under(&experiment.layer)?;
        experiment.when = combined(&top, &experiment.when)?;
        active.extend(settle_cells(&all, &mut experiment.layer, &mut experiment.when)?);
    }
    if experiments.is_empty() {
        file.when = combined(&top, &Vec::new())?;
        active = settle_cells(&file.common.clone(), &mut file.common, &mut file.when)?;
    } else if active.is_empty() {
        active = engines(&file.common)?;
    }
    active.sort();
    active.dedup();

    // Primitives and profiles are timed once, however many engines there are.
    for experiment in experiments.iter_mut().filter(|each| each.kind != Kind::Run) {
        if let [engine] = active[..] {
            let for_all = file.inherited(&under(&top, engine.name()), experiment.kind);
            experiment.layer = experiment.layer.under(&for_all)?;
        }
        let own = agreed(&std::mem::take(&mut experiment.when), &active, |_| true)?;
        experiment.layer = experiment.layer.under(&own)?;
    }
    file.experiments = experiments;
    file.common = file.common.under(&agreed(&top, &active, Key::is_for_whole_run)?)?;
    for engine in active {
        file.check_kinds(&under(&top, engine.name()))?;
    }
    Ok(file)
}

fn engines(layer: &Layer) -> Result<Vec<EngineKind>> {
    Ok(layer.list("engine", EngineKind::parse_runnable)?.unwrap_or(vec![EngineKind::Sim]))
}

fn variants_after(met: &[EngineKind], layer: &Layer, when: &Conditions) -> Result<Vec<Variant>> {
    let mut variants = Vec::new();
    for engine in engines(layer)? {
        let mut own = layer.clone();
        if let Some((key, given)) = layer.entries().find(|(key, _)| key.name == "engine") {
            own.set(key, Given { texts: vec![engine.to_string()], ..given.clone() });
        }
        if met.contains(&engine) {
            variants.push(Variant { layer: own, engines: met.into() });
        } else {
            let own = own.under(&under(when, engine.name()))?;
            variants.extend(variants_after(&[met, &[engine]].concat(), &own, when)?);
        }
    }
    Ok(variants)
}

/// For each engine, the plan's settings for cells under the experiment's own.
fn combined(top: &Conditions, own: &Conditions) -> Result<Conditions> {
    let mut all = Conditions::new();
    for name in EngineKind::ALL.iter().map(|engine| engine.name()) {
        let layer = under(top, name).only(|key| key.is_for(Kind::Run)).under(&under(own, name))?;
        if layer.entries().next().is_some() {
            all.push((name.into(), layer));
        }
    }
    Ok(all)
}

/// `all` is the experiment's `own` settings over the common ones. Gives the engines that it meets.
fn settle_cells(all: &Layer, own: &mut Layer, when: &mut Conditions) -> Result<Vec<EngineKind>> {
    let variants = variants(all, when)?;
    if let [Variant { engines, .. }] = &variants[..] {
        for engine in engines {
            *own = own.under(&under(when, engine.name()))?;
        }
        when.clear();
    }
    Ok(variants.into_iter().flat_map(|variant| variant.engines).collect())
}

/// The settings of all these engines together, for what cannot differ from engine to engine.
fn agreed(
    when: &Conditions,
    engines: &[EngineKind],
    is_shared: impl Fn(&Key) -> bool,
) -> Result<Layer> {
    let mut all = Layer::default();
    for engine in engines {
        for (key, given) in under(when, engine.name()).only(&is_shared).entries() {
            if let Some(other) = all.get(key.name).filter(|other| other.texts != given.texts) {
                let problem = format!(
                    "it cannot differ between the engines of one run, and {} has another value; \
                     give them one, or run each engine on its own",
                    other.origin
                );
                return Err(Error::at(&given.origin, problem));
            }
            all.set(key, given.clone());
        }
    }
    Ok(all)
}
