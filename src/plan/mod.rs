//! From flags and a plan file to the cells of a run. All bad input is found here, before any work.

mod cluster;
mod conditions;
mod earlier;
mod effect;
mod expand;
mod file;
mod keys;
mod layer;
mod networks;
mod overrides;
mod pairs;
mod parse;
mod primitives;
mod profiles;
mod providers;
mod rebuild;
mod setups;
mod stock;
mod sweep;

use std::path::{Path, PathBuf};

use pqshake_model::{Invalid, Keyword, Percent, parse_count};
use pqshake_report::Format;
use pqshake_results::{Plan, Shard};
use pqshake_study::STUDIES;

use crate::error::Error;
use crate::runner::Takes;
pub(crate) use cluster::Cluster;
pub(crate) use earlier::holds_a_run;
pub(crate) use expand::positive_time;
pub(crate) use file::Kind;
use file::{PlanFile, WrittenExperiment};
pub(crate) use keys::{KEYS, Key, Shape};
pub(crate) use layer::{Given, Layer};
pub(crate) use pairs::fit_for_tls;
pub(crate) use providers::catalogue_with;
pub(crate) use stock::Stock;

/// Everything that a run was asked to do.
#[derive(Debug)]
pub(crate) struct Request {
    pub(crate) plan: Plan,
    /// A plan file that asks for the same cells and samples.
    pub(crate) plan_text: String,
    pub(crate) stock: Stock,
    pub(crate) seed: u64,
    pub(crate) takes: Takes,
    pub(crate) jobs: Option<usize>,
    pub(crate) out: Option<Folder>,
    pub(crate) replay: Option<Folder>,
    pub(crate) resume: bool,
    pub(crate) dry_run: bool,
    pub(crate) record_only: bool,
    pub(crate) shard: Option<Shard>,
    pub(crate) cluster: Option<Cluster>,
    pub(crate) format: Format,
    /// About the input.
    pub(crate) warnings: Vec<String>,
}

/// A folder that the user named, and where.
#[derive(Debug, Clone)]
pub(crate) struct Folder {
    pub(crate) path: PathBuf,
    pub(crate) origin: String,
}

impl Folder {
    pub(crate) fn error(&self, problem: impl std::fmt::Display) -> Error {
        Error::at(&self.origin, problem)
    }

    fn named(layer: &Layer, key: &str) -> Result<Option<Self>, Error> {
        let path = layer.one(key, |text| Ok(PathBuf::from(text)))?;
        Ok(path.map(|path| Self { path, origin: layer.origin(key) }))
    }
}

impl Request {
    pub(crate) fn new(plan_file: Option<&Path>, flags: Layer) -> Result<Self, Error> {
        let file = match plan_file {
            Some(path) => PlanFile::read(path)?,
            None => earlier::plan(&flags)?.unwrap_or_default(),
        };
        Self::from_file(file, &flags)
    }

    /// `name` is what errors call the plan.
    pub(crate) fn of_study(
        name: &str,
        text: &str,
        is_quick: bool,
        flags: Layer,
    ) -> Result<Self, Error> {
        let is_built_in = STUDIES.iter().any(|(known, _)| known.eq_ignore_ascii_case(name));
        let file = PlanFile { is_built_in, ..PlanFile::parse(name, text)? };
        if file.study.is_none() {
            return Err(Error::at(
                name,
                "it has no [study] table; give it to `pqshake run`, or start from `pqshake study NAME --print-plan`",
            ));
        }
        Self::from_file(if is_quick { overrides::quickened(file)? } else { file }, &flags)
    }

    /// For the library, which only runs a plan here and now.
    pub(crate) fn of_text(text: &str, out: &Path) -> Result<Self, Error> {
        let mut file = PlanFile::parse("the plan", text)?;
        for layer in file.when.iter().map(|(_, layer)| layer).chain([&file.common]) {
            if let Some(key) = ["on", "dry-run"].into_iter().find(|key| layer.get(key).is_some()) {
                return Err(layer.error(key, "only the command line does that; drop it"));
            }
        }
        file.common.give("out", &out.to_string_lossy());
        let out = Some(Folder { path: out.into(), origin: "out".into() });
        Ok(Self { out, ..Self::from_file(file, &Layer::default())? })
    }

    /// One experiment of that kind.
    pub(crate) fn of_kind(kind: Kind, flags: Layer) -> Result<Self, Error> {
        let fresh =
            || PlanFile { experiments: vec![WrittenExperiment::sole(kind)], ..PlanFile::default() };
        let file = earlier::plan(&flags)?.unwrap_or_else(fresh);
        if !file.has(kind) {
            let problem =
                format!("that run has no {kind} experiment; finish it with `pqshake run --resume`");
            return Err(flags.error("out", problem));
        }
        Self::from_file(file, &flags)
    }

    /// The plan's common keys always apply; its experiments, unless the flags name an axis other than loss.
    pub(crate) fn with_default_plan(text: &str, flags: Layer) -> Result<Self, Error> {
        let mut file = PlanFile::parse("the built-in plan", text)?;
        let mut flags = flags;
        if flags.entries().any(|(key, _)| key.is_axis() && key.name != "loss") {
            file.experiments.clear();
            flags = file.common.under(&flags)?;
        }
        Self::from_file(file, &flags)
    }

    fn from_file(file: PlanFile, flags: &Layer) -> Result<Self, Error> {
        let mut file = overrides::with_flags(file, flags)?;
        effect::check_kinds(&file.common, &file)?;
        let mut warnings =
            [file.warnings.clone(), effect::overridden_flags(flags, &file)?].concat();
        let stock = Stock::named_in(&file.common)?;
        if let Some(own) = &stock.own {
            file.common.give("cert", &own.pem());
        }
        let (common, plan) = (&file.common, resolve(&file, &stock)?);
        let unused = file.networks.iter().filter(|(name, _)| {
            plan.cells.iter().all(|planned| planned.cell.network.name != *name)
        });
        warnings.extend(unused.map(|(name, _)| {
            format!(
                "the plan defines the network {name:?}, and no cell uses it; add network = {name:?}"
            )
        }));
        warnings.extend(stock.own.iter().flat_map(|own| own.warnings.clone()));
        let request = Self {
            warnings,
            plan,
            plan_text: String::new(),
            stock,
            seed: common.one("seed", |text| parse_count(text, 0..=u64::MAX))?.unwrap_or(1),
            takes: takes(common)?,
            jobs: common.one("jobs", |text| parse_count(text, 1..=1024))?,
            out: Folder::named(common, "out")?,
            replay: Folder::named(common, "replay")?,
            resume: common.switch("resume")?,
            dry_run: common.switch("dry-run")?,
            record_only: common.switch("record-only")?,
            shard: common.one("shard", str::parse)?,
            cluster: Cluster::named_in(common)?,
            format: common.one("format", Format::parse)?.unwrap_or(Format::Table),
        };
        effect::check_modes(&request, common, flags)?;
        if file.has(Kind::Run) {
            earlier::keep_recording_settings(&mut file, flags)?;
        }
        Ok(Self { takes: takes(&file.common)?, plan_text: file.to_toml(), ..request })
    }
}

fn takes(settings: &Layer) -> Result<Takes, Error> {
    let count = settings.one("recordings", |text| parse_count(text, 2..=100_000))?;
    let time = settings.one("recording-time", positive_time)?;
    Ok(count.map(Takes::Exactly).or(time.map(Takes::Within)).unwrap_or(Takes::USUAL))
}

fn resolve(file: &PlanFile, stock: &Stock) -> Result<Plan, Error> {
    let confidence = file.common.one("confidence", parse_confidence)?.unwrap_or(0.95);
    let mut plan = Plan {
        pcap: file.common.switch("pcap")?,
        concurrency: file.common.one("concurrency", |text| parse_count(text, 1..=100_000))?,
        ..Plan::new(confidence)
    };
    let networks = networks::define(&file.networks)?;
    for experiment in file.experiments_or_sole() {
        let (name, layer) = (&experiment.name, &file.settings_of(&experiment)?);
        match experiment.kind {
            Kind::Run => {
                let variants = conditions::variants(layer, &experiment.when)?;
                let layers: Vec<Layer> = variants.into_iter().map(|each| each.layer).collect();
                expand::add_experiment(&mut plan, name, &layers, &networks, stock)?
            }
            Kind::Speed => primitives::add_experiment(&mut plan, name, layer, &stock.catalogue)?,
            Kind::Profile => profiles::add_experiment(&mut plan, name, layer, stock)?,
        }
    }
    Ok(plan)
}

pub(crate) fn parse_confidence(text: &str) -> Result<f64, Invalid> {
    let fraction = text.parse::<Percent>().map(Percent::fraction).ok().or(text.parse().ok());
    let fraction = fraction.filter(|fraction| (0.5..=0.9999).contains(fraction));
    fraction
        .ok_or_else(|| Invalid(format!("{text:?} is not a level from 50% to 99.99%, such as 99%")))
}

#[cfg(test)]
mod tests;
