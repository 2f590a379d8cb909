//! From flags and a plan file to the cells of a run. All bad input is found here, before any work.

mod cluster;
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
mod setups;
mod stock;
mod sweep;

use std::path::{Path, PathBuf};

use pqshake_model::{Invalid, Keyword, Percent, parse_count};
use pqshake_report::Format;
use pqshake_results::{Plan, Results, Shard};

use crate::error::Error;
use crate::runner::Takes;
pub(crate) use cluster::Cluster;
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
#[derive(Debug)]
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
            None => earlier_plan(&flags)?.unwrap_or_default(),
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
        let file = PlanFile::parse(name, text)?;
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
        if let Some(key) = ["on", "dry-run"].into_iter().find(|key| file.common.get(key).is_some())
        {
            return Err(file.common.error(key, "only the command line does that; drop it"));
        }
        file.common.give("out", &out.to_string_lossy());
        let out = Some(Folder { path: out.into(), origin: "out".into() });
        Ok(Self { out, ..Self::from_file(file, &Layer::default())? })
    }

    /// One experiment of that kind.
    pub(crate) fn of_kind(kind: Kind, flags: Layer) -> Result<Self, Error> {
        let fresh =
            || PlanFile { experiments: vec![WrittenExperiment::sole(kind)], ..PlanFile::default() };
        Self::from_file(earlier_plan(&flags)?.unwrap_or_else(fresh), &flags)
    }

    /// The plan's common keys always apply; its experiments, unless the flags name an axis other than loss.
    pub(crate) fn with_default_plan(text: &str, flags: Layer) -> Result<Self, Error> {
        let mut file = PlanFile::parse("the built-in plan", text)?;
        if flags.entries().any(|(key, _)| key.is_axis() && key.name != "loss") {
            file.experiments.clear();
        }
        Self::from_file(file, &flags)
    }

    fn from_file(file: PlanFile, flags: &Layer) -> Result<Self, Error> {
        let mut file = overrides::with_flags(file, flags)?;
        let stock = Stock::named_in(&file.common)?;
        if let Some(own) = &stock.own {
            file.common.give("cert", &own.pem());
        }
        let (common, plan) = (&file.common, resolve(&file, &stock)?);
        let unused = file.networks.iter().filter(|(name, _)| {
            plan.cells.iter().all(|planned| planned.cell.network.name != *name)
        });
        let unused = unused.map(|(name, _)| {
            format!(
                "the plan defines the network {name:?}, and no cell uses it; add network = {name:?}"
            )
        });
        let request = Self {
            warnings: unused.chain(stock.own.iter().flat_map(|own| own.warnings.clone())).collect(),
            plan,
            plan_text: file.to_toml(),
            stock,
            seed: common.one("seed", |text| parse_count(text, 0..=u64::MAX))?.unwrap_or(1),
            takes: common
                .one("recordings", |text| parse_count(text, 2..=100_000).map(Takes::Exactly))?
                .or(common.one("recording-time", |text| positive_time(text).map(Takes::Within))?)
                .unwrap_or(Takes::USUAL),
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
        if request.replay.is_some() && flags.get("recordings").is_some() {
            return Err(flags.error("recordings", "a replay records nothing; drop it or --replay"));
        }
        if request.replay.is_some() && request.plan.cells.is_empty() {
            return Err(common.error(
                "replay",
                "timings of primitives and profiles cannot be replayed; run them anew",
            ));
        }
        if request.record_only
            && request.plan.cells.iter().all(|planned| planned.cell.engine.is_live())
        {
            return Err(
                common.error("record-only", "only simulated cells replay transcripts; drop it")
            );
        }
        if request.resume && request.out.is_none() {
            return Err(common.error("resume", "name the run to finish with --out DIR"));
        }
        Ok(request)
    }
}

/// What an earlier run gives to one with no plan file: all its plan, or to a replay with axes of
/// its own, only the algorithms.
fn earlier_plan(flags: &Layer) -> Result<Option<PlanFile>, Error> {
    let resumes = flags.switch("resume")?;
    let Some(folder) = Folder::named(flags, if resumes { "out" } else { "replay" })? else {
        return Ok(None);
    };
    let names_algorithms = flags.get("groups").or(flags.get("sigs")).is_some();
    let path = Results::plan_file(&folder.path);
    if names_algorithms || (resumes && flags.names_an_axis()) {
        return Ok(None);
    }
    if !path.exists() {
        let nothing = || {
            folder
                .error(format!("{} holds no run to resume; check its name", folder.path.display()))
        };
        return if resumes { Err(nothing()) } else { Ok(None) };
    }
    let mut plan = PlanFile::read(&path)?;
    if flags.names_an_axis() {
        plan.study = None;
        plan.experiments.retain(|experiment| experiment.kind == Kind::Run);
        let layers = plan.experiments.iter_mut().map(|experiment| &mut experiment.layer);
        layers.chain([&mut plan.common]).for_each(|layer| layer.keep_only(keys::SETUP_KEYS));
    }
    Ok(Some(plan))
}

fn resolve(file: &PlanFile, stock: &Stock) -> Result<Plan, Error> {
    let confidence = file.common.one("confidence", parse_confidence)?.unwrap_or(0.95);
    let mut plan = Plan {
        pcap: file.common.switch("pcap")?,
        concurrency: file.common.one("concurrency", |text| parse_count(text, 1..=100_000))?,
        ..Plan::new(confidence)
    };
    let networks = networks::define(&file.networks)?;
    let sole = [WrittenExperiment::sole(Kind::Run)];
    for experiment in if file.experiments.is_empty() { &sole[..] } else { &file.experiments } {
        let (name, layer) = (
            &experiment.name,
            &file.handed_down(&file.common, experiment.kind).under(&experiment.layer)?,
        );
        match experiment.kind {
            Kind::Run => expand::add_experiment(&mut plan, name, layer, &networks, stock)?,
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
