//! What a run takes from the one that it replays or resumes.

use std::path::Path;

use itertools::Itertools;
use pqshake_model::{Result, Sides};
use pqshake_pki::OwnChain;
use pqshake_results::{Results, distinct_setups};

use crate::file::PlanFile;
use crate::keys::{Key, Kind, RECORDING_KEYS};
use crate::layer::Layer;
use crate::{Definitions, Folder, RecordingBudget, rebuild_plan};

/// What an earlier run gives to one with no plan file: all its plan, or to a replay with axes of
/// its own, only the algorithms. Why a replay cannot be opened is left for the runner to say.
pub(crate) fn plan(flags: &Layer) -> Result<Option<PlanFile>> {
    Ok(find_plan(flags)?.map(|plan| PlanFile { is_stored: true, ..plan }))
}

fn find_plan(flags: &Layer) -> Result<Option<PlanFile>> {
    if let Some(out) = resumed(flags)? {
        if holds_a_run(&out.path) {
            let results = Results::open_to_resume(&out.path).map_err(|error| out.error(error))?;
            return stored_plan(&out, &results, flags).map(Some);
        }
        // With these the flags describe a run, which then begins.
        if !flags.names_an_axis() && flags.get("replay").is_none() {
            let path = out.path.display();
            return Err(out.error(format!("{path} holds no run to resume; check its name")));
        }
    }
    let names_algorithms = flags.get("groups").or(flags.get("sigs")).is_some();
    let Some(replay) = Folder::named(flags, "replay")?.filter(|_| !names_algorithms) else {
        return Ok(None);
    };
    let Ok(results) = Results::open(&replay.path) else { return Ok(None) };
    if Results::plan_file(&replay.path).exists() {
        // Only `--resume` repairs a damaged file.
        Results::plan_text(&replay.path).map_err(|error| replay.error(error))?;
    }
    let mut plan = stored_plan(&replay, &results, flags)?;
    if flags.names_an_axis() {
        plan.study = None;
        if plan.has(Kind::Run) {
            plan.experiments.retain(|experiment| experiment.kind == Kind::Run);
        }
        // A program that only ran live was not recorded.
        let has_peers = distinct_setups(&results.manifest.plan.cells)
            .iter()
            .any(|setup| setup.peers != Sides::default());
        let is_kept = |key: &Key| key.shapes_recordings() || (has_peers && key.names_a_peer());
        let keep_setups = |layer: &mut Layer| *layer = layer.only(is_kept);
        plan.layers_mut().for_each(keep_setups);
        let own = plan.experiments.iter_mut().flat_map(|experiment| &mut experiment.when);
        own.chain(&mut plan.when).for_each(|(_, layer)| keep_setups(layer));
    }
    Ok(Some(plan))
}

/// Transcripts that exist stay as they were recorded. So the plan gets the settings that they were
/// recorded with, and is refused if the user asks for others.
pub(crate) fn keep_recording_settings(file: &mut PlanFile, flags: &Layer) -> Result<()> {
    let begun = resumed(&file.common)?.filter(|out| holds_a_run(&out.path));
    let is_resumed = begun.is_some();
    let Some(folder) = begun.or(Folder::named(&file.common, "replay")?) else { return Ok(()) };
    let (wanted, saved) = (RecordingBudget::named_in(&file.common)?, saved_plan(&folder.path));
    if saved.as_ref().is_some_and(|saved| {
        RecordingBudget::named_in(&saved.common).is_ok_and(|had| had == wanted)
    }) {
        return Ok(());
    }
    let Ok(results) = Results::open_to_resume(&folder.path) else { return Ok(()) };
    let stored = recording_settings(saved.as_ref(), &results);
    let asked = RECORDING_KEYS.into_iter().find(|name| {
        flags.get(name).is_some() || (!file.is_built_in && file.common.get(name).is_some())
    });
    let Some(name) = asked else {
        file.common.remove(&RECORDING_KEYS);
        file.common = file.common.under(&stored)?;
        return Ok(());
    };
    let is_yet_to_record = is_resumed
        && results.manifest.recorded_on.is_none()
        && file.common.get("on").is_none()
        && recorded_counts(&results).next().is_none();
    let (had, path) = (RecordingBudget::named_in(&stored)?, folder.path.display());
    let count = common_count(&results).map(|count| RecordingBudget::Exactly(count as u32));
    if is_yet_to_record || wanted == had || Some(wanted) == count {
        return Ok(());
    }
    let problem = format!("the transcripts of {path} are recorded with {had}");
    Err(file.common.error(name, format!("{problem}; drop it, or record anew in another folder")))
}

/// A folder counts even if its manifest is damaged.
pub fn holds_a_run(folder: &Path) -> bool {
    Results::is_at(folder) || Results::plan_file(folder).exists()
}

fn resumed(settings: &Layer) -> Result<Option<Folder>> {
    let resumes = settings.switch("resume")?;
    Ok(Folder::named(settings, "out")?.filter(|_| resumes))
}

fn saved_plan(folder: &Path) -> Option<PlanFile> {
    let text = Results::plan_text_to_resume(folder).ok()??;
    PlanFile::parse(&Results::plan_file(folder).display().to_string(), &text).ok()
}

/// The manifest says what ran. The plan file says it in fewer words, but it may be lost, and a set
/// such as `all` may have grown since.
fn stored_plan(folder: &Folder, results: &Results, flags: &Layer) -> Result<PlanFile> {
    let (manifest, path) = (&results.manifest, folder.path.display());
    if manifest.plan.cells.iter().any(|planned| planned.cell.engine.only_observes()) {
        return Err(folder.error(format!(
            "{path} holds observed connections, and no plan or transcripts; name the folder of a run"
        )));
    }
    let saved = saved_plan(&folder.path);
    let sources = saved.as_ref().map_or_else(Layer::default, |saved| saved.common.clone());
    // A provider may have moved, whereas another chain makes another run.
    let sources = flags.only(|key| key.name == "cert").under(&sources.only(is_source))?;
    let sources = sources.under(&flags.only(|key| key.name == "provider"))?;
    let mut schemes = saved.as_ref().map_or_else(Vec::new, |saved| saved.schemes.clone());
    schemes.iter_mut().for_each(|table| table.is_stored = true);
    let only_reads = resumed(flags)?.is_none() && flags.get("provider").is_none();
    let provided = only_reads.then(|| {
        manifest
            .algorithms
            .iter()
            .filter(|info| info.origin.is_none() && info.name != OwnChain::SAME)
            .cloned()
            .collect_vec()
    });
    let devices = saved.as_ref().map_or(&manifest.plan.devices, |saved| &saved.devices).clone();
    let common = sources.under(&flags.only(|key| key.name == "schemes"))?;
    let sources = PlanFile { common, schemes, devices, provided, ..PlanFile::default() };
    let sources = sources.with_named_schemes()?;
    let definitions = Definitions::named_in(&sources)?;
    let is_faithful = |file: &PlanFile| {
        let settled = file.clone().with_flags(&Layer::default());
        settled
            .and_then(|file| file.resolve(&definitions))
            .is_ok_and(|plan| plan.has_same_work(&manifest.plan))
    };
    let mut traces = results.traces();
    let lost = manifest.plan.traces().filter(|trace| !traces.contains(trace)).collect_vec();
    for trace in lost {
        let original = crate::traces::read(&trace.name).ok().filter(|read| read == trace);
        traces.push(original.ok_or_else(|| {
            folder.error(format!(
                "{path} has lost its copy of the trace {}; put that file back as it was",
                trace.name
            ))
        })?);
    }
    let complete = |file: PlanFile| {
        let PlanFile { schemes, devices, provided, .. } = sources.clone();
        let mut file = without_unused_keys(file);
        // A saved plan has its schemes in it, so this key could only lead to a library unseen.
        let conditions = file.when.iter_mut().map(|(_, layer)| layer);
        conditions.chain([&mut file.common]).for_each(|layer| layer.remove(&["schemes"]));
        PlanFile { traces: traces.clone(), schemes, devices, timed: Vec::new(), provided, ..file }
    };
    let mut saved = saved.map(complete);
    if let Some(saved) = saved.take_if(|saved| is_faithful(saved)) {
        return Ok(saved);
    }
    let mut rebuilt = rebuild_plan(manifest, &definitions);
    rebuilt.common = rebuilt
        .common
        .under(&sources.common)?
        .under(&recording_settings(saved.as_ref(), results))?;
    let mut rebuilt = complete(rebuilt);
    if !is_faithful(&rebuilt) {
        return Err(folder.error(format!(
            "{path} has no plan.toml that gives the cells of its manifest; give the run's plan file, \
             or its --cert, --provider and --schemes if it had them"
        )));
    }
    if let Some(saved) = saved {
        rebuilt.study = saved.study;
        rebuilt.warnings.push(format!(
            "the plan.toml of {path} would now give other cells than ran, so those of its manifest \
             are used; for the others, give that file as the plan"
        ));
    }
    Ok(rebuilt)
}

fn is_source(key: &Key) -> bool {
    ["cert", "provider"].contains(&key.name)
}

/// Earlier releases saved settings that had no effect.
fn without_unused_keys(file: PlanFile) -> PlanFile {
    PlanFile { common: file.common.only(|key| file.takes(key)), ..file }
}

/// Takes the recording settings from the saved plan, or else infers them from the transcripts.
fn recording_settings(saved: Option<&PlanFile>, results: &Results) -> Layer {
    if let Some(saved) = saved {
        return saved.common.only(|key| RECORDING_KEYS.contains(&key.name));
    }
    let mut settings = Layer::default();
    if let Some(count) = common_count(results) {
        settings.give("recordings", &count.to_string());
    }
    settings
}

/// The number of transcripts of each setup that has any.
fn recorded_counts(results: &Results) -> impl Iterator<Item = usize> {
    let setups = distinct_setups(&results.manifest.plan.cells).into_iter();
    setups.filter_map(|setup| Some(results.recording(&setup).ok()??.transcripts.len()))
}

fn common_count(results: &Results) -> Option<usize> {
    let mut counts = recorded_counts(results);
    counts.next().filter(|first| counts.all(|count| count == *first))
}
