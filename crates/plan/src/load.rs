//! The ways to make a request: from flags, a plan file, a study or an earlier run.

use std::path::Path;

use pqshake_model::{Error, Keyword, Result, Trace, parse_count, without_variant};
use pqshake_report::{ColumnChoice, Format};
use pqshake_results::{Plan, PlannedCell};
use pqshake_study::STUDIES;

use crate::file::{PlanFile, WrittenExperiment};
use crate::schemes::SchemeTable;
use crate::{
    Cluster, Consent, Definitions, Folder, Kind, Layer, RecordingBudget, Request, Tables, earlier,
    effect, peers,
};

impl Request {
    pub fn new(plan_file: Option<&Path>, flags: Layer) -> Result<Self> {
        Self::with_tables(plan_file, &Tables::default(), flags)
    }

    /// The tables override the file's, or are a plan of their own.
    pub fn with_tables(plan_file: Option<&Path>, tables: &Tables, flags: Layer) -> Result<Self> {
        let file = match plan_file {
            Some(path) => PlanFile::read(path, tables)?,
            None if tables.names().next().is_some() => tables.over("", "")?,
            None => earlier::plan(&flags)?.unwrap_or_default(),
        };
        Self::from_file(file, &flags)
    }

    /// `name` is what errors call the plan.
    pub fn of_study(
        name: &str,
        text: &str,
        is_quick: bool,
        tables: &Tables,
        flags: Layer,
    ) -> Result<Self> {
        let is_built_in = STUDIES.iter().any(|(known, _)| known.eq_ignore_ascii_case(name));
        let file = PlanFile { is_built_in, ..tables.over(name, text)? };
        if file.study.is_none() {
            return Err(Error::at(
                name,
                "it has no [study] table; give it to `pqshake run`, or start from `pqshake study NAME --print-plan`",
            ));
        }
        Self::from_file(if is_quick { file.quickened()? } else { file }, &flags)
    }

    /// The library only runs a plan here and now, so it refuses `on` and `dry-run`.
    pub fn of_text(text: &str, out: &Path) -> Result<Self> {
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

    /// A request for one experiment of that kind, as `speed` and `profile` make.
    pub fn of_kind(kind: Kind, flags: Layer) -> Result<Self> {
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
    pub fn with_default_plan(text: &str, traces: Vec<Trace>, flags: Layer) -> Result<Self> {
        let mut file = PlanFile { traces, ..PlanFile::parse("the built-in plan", text)? };
        let mut flags = flags;
        if flags.entries().any(|(key, _)| key.is_axis() && key.name != "loss") {
            file.experiments.clear();
            flags = file.common.under(&flags)?;
        }
        Self::from_file(file, &flags)
    }

    pub fn from_file(file: PlanFile, flags: &Layer) -> Result<Self> {
        let mut file = file.with_flags(flags)?;
        file.check_kinds(&file.common)?;
        let mut warnings =
            [file.warnings.clone(), effect::overridden_flags(flags, &file)?].concat();
        let mut definitions = Definitions::named_in(&file)?;
        if let Some(own) = &definitions.own {
            file.common.give("cert", &own.pem());
        }
        let mut lacking = Vec::new();
        let (common, plan) = (&file.common, file.resolve_skipping(&definitions, &mut lacking)?);
        warnings.extend((!lacking.is_empty()).then(|| {
            format!("{}, so what needs them there is skipped", peers::describe_lacking(&lacking))
        }));
        // A replay needs no code, but for what it runs live.
        let runs_code =
            |planned: &&PlannedCell| common.get("replay").is_none() || planned.cell.is_live();
        let needed = schemes_in(&file, &definitions, &plan, runs_code);
        warnings.extend(definitions.load(needed.into_iter().filter(|table| !table.is_stored))?);
        if !file.is_stored && !file.is_built_in {
            warnings.extend(effect::idle_definitions(
                &file,
                &plan,
                &schemes_in(&file, &definitions, &plan, |_| true),
            ));
        }
        effect::check_key(common, &plan, &definitions)?;
        let unused = file.networks.iter().filter(|(name, _)| {
            plan.cells.iter().all(|planned| planned.cell.network.name != *name)
        });
        warnings.extend(unused.map(|(name, _)| {
            format!(
                "the plan defines the network {name:?}, and no cell uses it; add network = {name:?}"
            )
        }));
        warnings.extend(effect::idle_rates(flags, &plan));
        warnings.extend(effect::idle_network_options(&file, &plan)?);
        warnings.extend(definitions.own.iter().flat_map(|own| own.warnings.clone()));
        let request = Self {
            warnings,
            plan,
            plan_text: String::new(),
            definitions,
            seed: common.one("seed", |text| parse_count(text, 0..=u64::MAX))?.unwrap_or(1),
            recording_budget: RecordingBudget::named_in(common)?,
            jobs: common.one("jobs", |text| parse_count(text, 1..=1024))?,
            out: Folder::named(common, "out")?,
            replay: Folder::named(common, "replay")?,
            resume: common.switch("resume")?,
            dry_run: common.switch("dry-run")?,
            record_only: common.switch("record-only")?,
            shard: common.one("shard", str::parse)?,
            cluster: Cluster::named_in(common)?,
            consent: Consent::new(flags, file.is_stored),
            format: common.one("format", Format::parse)?.unwrap_or(Format::Table),
            columns: ColumnChoice::new(
                &common.list("columns", |name| Ok(name.to_string()))?.unwrap_or_default(),
            ),
        };
        effect::check_modes(&request, common, flags)?;
        if file.has(Kind::Run) {
            earlier::keep_recording_settings(&mut file, flags)?;
        }
        let recording_budget = RecordingBudget::named_in(&file.common)?;
        file.devices.clone_from(&request.definitions.devices);
        Ok(Self { recording_budget, plan_text: file.to_toml(), ..request })
    }
}

/// The schemes in the plan's primitives, profiles and chosen cells.
fn schemes_in<'a>(
    file: &'a PlanFile,
    definitions: &Definitions,
    plan: &Plan,
    is_chosen: impl Fn(&&PlannedCell) -> bool,
) -> Vec<&'a SchemeTable> {
    let cells = plan.cells.iter().filter(is_chosen).map(|planned| &planned.cell.tls);
    let setups = cells.chain(plan.profiles.iter().map(|planned| &planned.tls));
    let algorithms = definitions.algorithms_of(setups, &plan.primitives);
    let own = Vec::from_iter(algorithms.iter().filter_map(|algorithm| algorithm.own.as_ref()));
    let is_used = |table: &&SchemeTable| {
        own.iter().any(|own| without_variant(&own.scheme.name) == table.name)
    };
    file.schemes.iter().filter(is_used).collect()
}
