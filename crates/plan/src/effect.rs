//! Refuses settings that would have no effect. What an engine cannot honour, it refuses itself.

use itertools::Itertools;
use pqshake_algorithms::Role;
use pqshake_model::{EngineKind, Hello, Keyword, Offload, Result, Side, TlsSetup};
use pqshake_pki::{ChainSpec, OwnChain};
use pqshake_results::Plan;

use crate::file::PlanFile;
use crate::keys::{Kind, RECORDING_KEYS};
use crate::layer::Layer;
use crate::schemes::SchemeTable;
use crate::setups::MAX_MORE_SHARES;
use crate::{Definitions, Request, conditions};

/// Refuses a setting that has no effect in the chosen mode, such as `--recordings` in a replay. A
/// plan's own format is allowed, since the same plan serves to record, to run shards and to run
/// whole.
pub(crate) fn check_modes(request: &Request, common: &Layer, flags: &Layer) -> Result<()> {
    const RECORDS_NOTHING: &str = "a replay records nothing; drop it or --replay";
    let (replays, is_flag) = (request.replay.is_some(), |name| flags.get(name).is_some());
    let is_all_live = !request.plan.has_simulated_cells();
    let prints_results = is_flag("format") && !request.dry_run;
    let prints_a_table =
        !request.record_only && (request.shard.is_none() || request.format.is_data());
    // A replay's hellos are as they were recorded.
    let plan = &request.plan;
    let made = plan.cells.iter().filter(|planned| !replays || planned.cell.is_live());
    let mut setups = made
        .map(|planned| &planned.cell.tls)
        .chain(plan.profiles.iter().map(|planned| &planned.tls));
    let [count, time] = RECORDING_KEYS;
    let refusals = [
        (count, replays && is_flag(count), RECORDS_NOTHING),
        (time, replays && is_flag(time), RECORDS_NOTHING),
        ("record-only", replays && request.record_only, RECORDS_NOTHING),
        (
            "record-only",
            request.record_only && is_all_live,
            "only simulated cells replay transcripts; drop it",
        ),
        (
            "shard",
            request.record_only && request.shard.is_some(),
            "all shards share one recording; drop it or --record-only",
        ),
        (
            "format",
            prints_results && request.record_only,
            "--record-only prints no results; give it to the replay",
        ),
        (
            "format",
            prints_results && request.shard.is_some() && !request.format.is_data(),
            "a shard has no overview; use csv or json, or give it to `pqshake merge`",
        ),
        (
            "columns",
            is_flag("columns") && !request.dry_run && !prints_a_table,
            "no table is printed here; give it to `pqshake report`",
        ),
        (
            "resume",
            request.resume && request.out.is_none(),
            "name the run to finish with --out DIR",
        ),
        (
            "key-shares",
            setups.any(crowds_out_x25519),
            "with them, OpenSSL has no room for the browser hello's X25519 share; name one fewer",
        ),
    ];
    let refusal = refusals.into_iter().find(|(_, applies, _)| *applies);
    refusal.map_or(Ok(()), |(name, _, problem)| Err(common.error(name, problem)))
}

/// Refuses a key that no handshake would use.
pub(crate) fn check_key(common: &Layer, plan: &Plan, definitions: &Definitions) -> Result<()> {
    let Definitions { catalogue, own, .. } = definitions;
    let setups = plan.cells.iter().map(|planned| &planned.cell.tls);
    let mut setups = setups.chain(plan.profiles.iter().map(|planned| &planned.tls));
    let uses_key =
        |tls| ChainSpec::of(tls, catalogue, own.as_ref()).is_ok_and(|spec| spec.is_original());
    if own.as_ref().is_some_and(OwnChain::has_key) && !setups.any(uses_key) {
        let problem = "only the chain as it is uses it: --sigs same, with no --chain, --scts, --ocsp or --known-intermediates; add that, or drop it";
        return Err(common.error("key", problem));
    }
    Ok(())
}

/// A warning for each flag that `when.ENGINE` overrides wherever it would act.
pub(crate) fn overridden_flags(flags: &Layer, file: &PlanFile) -> Result<Vec<String>> {
    let mut used = vec![file.common.only(|key| key.is_for_whole_run())];
    for experiment in file.experiments_or_sole() {
        let layer = file.settings_of(&experiment)?;
        match experiment.kind {
            Kind::Run => used.extend(
                conditions::variants(&layer, &experiment.when)?.into_iter().map(|each| each.layer),
            ),
            Kind::Speed | Kind::Profile => used.push(layer),
        }
    }
    let is_used = |name: &str, texts: &[String]| {
        let mut given = used.iter().filter_map(|layer| layer.get(name));
        given.any(|given| given.origin == flags.origin(name) || given.texts == texts)
    };
    // The tables of that file have taken the place of `schemes`.
    let idle = flags
        .entries()
        .filter(|(key, given)| key.name != "schemes" && !is_used(key.name, &given.texts));
    const WHY: &str = "has no effect, since the plan's settings for the engine override flags; change them under `when`";
    Ok(idle.map(|(_, given)| format!("{} {WHY}", given.origin)).collect())
}

/// A warning for each scheme and device that the plan defines and does not use.
pub(crate) fn idle_definitions(file: &PlanFile, plan: &Plan, used: &[&SchemeTable]) -> Vec<String> {
    let schemes = file.schemes.iter().filter(|table| used.iter().all(|it| it.name != table.name));
    let schemes = schemes.map(|table| {
        let key = if table.variants[0].role == Role::Group { "groups" } else { "sigs" };
        format!("the scheme {} is defined, and nothing uses it; add it to {key}", table.name)
    });
    let devices = file.devices.keys().filter(|name| !plan.devices.contains_key(*name));
    let devices = devices.map(|name| {
        format!("the device {name} is defined, and no cell uses it; name it in client-device or server-device")
    });
    schemes.chain(devices).collect()
}

/// A warning for each flag whose rate is replaced in every cell.
pub(crate) fn idle_rates(flags: &Layer, plan: &Plan) -> Vec<String> {
    let is_traced = |sender: Side| {
        plan.cells.iter().all(|planned| planned.cell.network.traces[sender].is_some())
    };
    let [up, down] = [(Side::Client, "up-rate"), (Side::Server, "down-rate")]
        .map(|(sender, flag)| is_traced(sender) || flags.get(flag).is_some());
    let idle = [
        ("rate", up && down),
        ("down-rate", is_traced(Side::Server)),
        ("up-rate", is_traced(Side::Client)),
    ];
    let idle = idle.into_iter().filter(|(name, is_idle)| *is_idle && flags.get(name).is_some());
    idle.map(|(name, _)| {
        format!("--{name} has no effect, since a trace or another rate takes its place; drop it")
    })
    .collect()
}

/// A warning for each part of a `netem` or of a named network that is read, and yet does not act.
pub(crate) fn idle_network_options(file: &PlanFile, plan: &Plan) -> Result<Vec<String>> {
    let mut cells = plan.cells.iter().map(|planned| &planned.cell);
    let loses_on_ns3 = cells.any(|cell| cell.engine == EngineKind::Ns3 && *cell != cell.lossless());
    let mut layers = Vec::from_iter(file.networks.iter().map(|(_, layer)| layer.clone()));
    for experiment in file.experiments_or_sole() {
        layers.push(file.settings_of(&experiment)?);
    }
    let is_told = layers[file.networks.len()..].iter().all(|layer| layer.get("offload").is_some());
    let mut warnings = Vec::new();
    for layer in &layers {
        let netem = layer.netem();
        if netem.as_ref().is_some_and(|netem| netem.flags.contains(&"seed")) {
            warnings.push(format!("{}: its seed has no effect; use --seed", layer.origin("netem")));
        }
        let offloads = layer.list("offload", Offload::parse)?;
        let has_gso = offloads.map_or(netem.is_some(), |all| all.contains(&Offload::Gso));
        if loses_on_ns3 && !is_told && has_gso {
            let origin = layer.origin(if netem.is_some() { "netem" } else { "offload" });
            warnings.push(format!("{origin}: ns-3 loses each packet on its own, where netem loses a burst as one; use --engine sim, or say --offload none"));
        }
    }
    Ok(warnings.into_iter().unique().collect())
}

fn crowds_out_x25519(tls: &TlsSetup) -> bool {
    let others =
        tls.key_shares.iter().filter(|name| ![&*tls.group, "x25519"].contains(&name.as_str()));
    tls.hello == Hello::Browser && tls.group != "x25519" && others.count() == MAX_MORE_SHARES
}
