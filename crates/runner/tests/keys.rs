//! Walks every key through every place where it can be written, and every way to run a plan.
//! Two values of a key must give two different runs, or be refused with a fix.

use std::collections::BTreeSet;
use std::fs;

use pqshake_algorithms::Role;
use pqshake_model::{Cell, Chain, Error, Silent, Tools, TransportKind};
use pqshake_pki::Identity;
use pqshake_plan::{Definitions, KEYS, Kind, Layer, PlanFile, Request, rebuild_plan};
use pqshake_study::STUDIES;
use tempfile::TempDir;

type Flags = &'static [(&'static str, &'static str)];

/// Two values for each key that is no declared axis or has no default to try, and the settings without which it can only be refused. `@` is the
/// scratch folder.
#[rustfmt::skip]
const OTHER_EXAMPLES: &[(&str, [&str; 2], Flags)] = &[
    ("groups", ["x25519", "mlkem512"], &[]),
    ("sigs", ["ed25519", "mldsa44"], &[]),
    ("network", ["lte", "5g,ideal"], &[]),
    ("scts", ["1", "3"], &[]),
    ("cosigners", ["2", "3"], &[("chain", "mtc")]),
    ("cosigner-sig", ["mldsa44", "sig"], &[("chain", "mtc")]),
    ("subtree", ["7", "8"], &[("chain", "mtc-landmark")]),
    ("delay", ["7ms", "8ms"], &[]),
    ("rate", ["7mbit", "8mbit"], &[]),
    ("trace", ["none", "@/trace"], &[]),
    ("up-trace", ["none", "@/trace"], &[]),
    ("wifi", ["b", "n"], &[("rtt", "0"), ("loss", "0")]),
    ("distance", ["7m", "8m"], &[("rtt", "0"), ("loss", "0"), ("wifi", "b")]),
    ("samples", ["7", "8"], &[]),
    ("duration", ["7s", "8s"], &[]),
    ("level", ["1", "3"], &[("groups", "mlkem512,mlkem768"), ("sigs", "mldsa44,mldsa65")]),
    ("metric", ["tap_ms", "handshake_ms"], &[]),
    ("baseline", ["x25519", "mlkem512"], &[]),
    ("drop", ["client:1", "client:2,server:3"], &[]),
    ("netem", ["delay 7ms loss gemodel 1%", "delay 8ms loss gemodel 2%"], &[]),
    ("seed", ["7", "8"], &[]),
    ("confidence", ["90%", "99%"], &[]),
    ("recordings", ["7", "8"], &[]),
    ("recording-time", ["7s", "8s"], &[]),
    ("replay", ["@/first", "@/second"], &[]),
    ("cert", ["@/ed25519.pem", "@/ecdsa-p256.pem"], &[]),
    ("key", ["@/ed25519.key", "@/ecdsa-p256.key"], &[("cert", "@/ed25519.pem"), ("sigs", "same")]),
    ("stack", ["pqshake", "rustls"], &[("groups", "x25519")]),
    ("server-command", ["true", "false"], &[]),
    ("client-command", ["true", "false"], &[]),
    ("server-config", ["@/trace", "@/ed25519.pem"], &[("server-command", "cat {config}")]),
    ("client-config", ["@/trace", "@/ed25519.pem"], &[("client-command", "cat {config}")]),
    ("provider", ["@/one.so", "@/another.so"], &[]),
    ("schemes", ["@/small.toml", "@/large.toml"], &[("groups", "mykem")]),
    ("pcap", ["false", "true"], &[]),
    ("concurrency", ["7", "8"], &[]),
    ("jobs", ["7", "8"], &[]),
    ("out", ["@/here", "@/there"], &[]),
    ("resume", ["false", "true"], &[("out", "@/first")]),
    ("dry-run", ["false", "true"], &[]),
    ("record-only", ["false", "true"], &[]),
    ("shard", ["1/2", "2/2"], &[]),
    ("on", ["slurm", "pbs"], &[]),
    ("shards", ["1", "2"], &[("on", "slurm")]),
    ("format", ["markdown", "latex"], &[]),
    ("columns", ["group", "sig"], &[]),
];

/// A declared axis is tried at its default and at its own example.
fn examples() -> Vec<(&'static str, [String; 2], Flags)> {
    let mut examples = Vec::from_iter(
        OTHER_EXAMPLES
            .iter()
            .map(|(name, values, needs)| (*name, values.map(String::from), *needs)),
    );
    for axis in Cell::axes() {
        if OTHER_EXAMPLES.iter().all(|(name, ..)| *name != axis.flag.name) {
            let default = axis.text(&Cell::default()).unwrap();
            let needs: Flags = match axis.flag.transport {
                Some(TransportKind::Quic) => &[("transport", "quic")],
                _ => &[],
            };
            examples.push((axis.flag.name, [default, axis.flag.example.into()], needs));
        }
    }
    examples
}

const ALGORITHMS: &str = "groups = 'x25519,mlkem512'\nsigs = 'ed25519'\n";
const NETWORK: &str = "rtt = '20ms'\nloss = '1%'\n";

/// The plan's engines, and the kinds of its experiments.
const PLANS: [(&str, &[Kind]); 8] = [
    ("sim", &[]),
    ("sim", &[Kind::Run]),
    ("ns3", &[Kind::Run]),
    ("kernel", &[Kind::Run]),
    ("sim,kernel", &[Kind::Run]),
    ("", &[Kind::Speed]),
    ("", &[Kind::Profile]),
    ("sim", &[Kind::Speed, Kind::Profile, Kind::Run]),
];

#[derive(Debug, Clone, Copy, PartialEq)]
enum Location {
    Flag,
    Top,
    Experiment,
    WhenQuick,
    WhenEngine,
    ExperimentWhenEngine,
}

/// What comes with the key: `true` if the plan file does, and other flags.
const MODES: [(bool, Flags); 9] = [
    (true, &[]),
    (true, &[("record-only", "true")]),
    (true, &[("replay", "@/first")]),
    (true, &[("replay", "@/first"), ("shard", "1/3")]),
    (true, &[("resume", "true"), ("out", "@/first")]),
    (false, &[("replay", "@/first")]),
    (false, &[("replay", "@/without-plan")]),
    (false, &[("resume", "true"), ("out", "@/first")]),
    (false, &[("resume", "true"), ("out", "@/replayed"), ("replay", "@/first")]),
];

fn tools() -> Tools {
    Tools { search_path: "/usr/bin:/bin".into(), ..Tools::default() }
}

struct Scratch(TempDir);

impl Scratch {
    fn new() -> Self {
        let scratch = Self(TempDir::new().unwrap());
        fs::write(scratch.0.path().join("trace"), "1\n").unwrap();
        for (name, sizes) in [("small.toml", "[1, 2]"), ("large.toml", "[1, 3]")] {
            let times = "keygen = '0'\nencapsulate = '0'\ndecapsulate = '0'";
            let table = format!("[schemes.mykem]\npublic-key = {sizes}\nciphertext = 1\n{times}");
            fs::write(scratch.0.path().join(name), table).unwrap();
        }
        let catalogue = Definitions::built_in().catalogue;
        for sig in ["ed25519", "ecdsa-p256"] {
            let identity = Identity::issue(catalogue.find(Role::Sig, sig).unwrap(), Chain::Web);
            let (identity, path) = (identity.unwrap(), scratch.0.path().join(sig));
            fs::write(path.with_extension("pem"), identity.chain_pem()).unwrap();
            fs::write(path.with_extension("key"), identity.credential.key_pem()).unwrap();
        }
        scratch
    }

    /// With folders that hold the transcripts of the first of [`PLANS`].
    fn with_runs() -> Self {
        let scratch = Self::new();
        let plan = format!("{ALGORITHMS}{NETWORK}engine = 'sim'\n");
        let record = [("record-only", "true"), ("recordings", "2")];
        for (out, flags) in [
            ("@/first", &record[..]),
            ("@/second", &record),
            ("@/without-plan", &record),
            ("@/replayed", &[("replay", "@/first"), ("samples", "2")]),
        ] {
            let flags = scratch.flags(&[flags, &[("out", out)]].concat());
            let request = Request::from_file(PlanFile::parse("plan", &plan).unwrap(), &flags);
            pqshake_runner::run(&request.unwrap(), &Tools::default(), &Silent).unwrap();
        }
        for copy in ["without-plan/plan.toml", "without-plan/backup/plan.toml"] {
            fs::remove_file(scratch.0.path().join(copy)).unwrap();
        }
        scratch
    }

    fn expand(&self, text: &str) -> String {
        text.replace('@', &self.0.path().to_string_lossy())
    }

    fn flags(&self, flags: &[(&str, &str)]) -> Layer {
        let mut layer = Layer::default();
        flags.iter().for_each(|(name, text)| layer.give(name, &self.expand(text)));
        layer
    }

    fn request(
        &self,
        (engines, kinds): (&str, &[Kind]),
        location: Location,
        (name, value): (&str, &str),
        flags: &[(&str, &str)],
    ) -> Result<Request, Error> {
        let engine = engines.rsplit(',').next().filter(|last| !last.is_empty()).unwrap_or("sim");
        let setting = format!("{name} = '{}'", self.expand(value));
        let line = match location {
            Location::Flag => String::new(),
            Location::Top | Location::Experiment => format!("{setting}\n"),
            Location::WhenQuick => format!("when.quick = {{ {setting} }}\n"),
            Location::WhenEngine | Location::ExperimentWhenEngine => {
                format!("when.{engine} = {{ {setting} }}\n")
            }
        };
        let mut text = ALGORITHMS.to_string();
        if name.ends_with("-device") {
            text += "devices.sensor.scale = 40\n";
        }
        if !engines.is_empty() {
            text += &format!("{NETWORK}engine = '{engines}'\n");
        }
        if location == Location::Top {
            let is_replaced = |line: &&str| line.starts_with(&format!("{name} ="));
            text = text.split_inclusive('\n').filter(|line| !is_replaced(line)).collect();
        }
        let experiments: String =
            kinds.iter().map(|kind| format!("[[experiment]]\nkind = '{kind}'\n")).collect();
        let text = match location {
            Location::Experiment | Location::ExperimentWhenEngine => text + &experiments + &line,
            _ => text + &line + &experiments,
        };
        let own = Vec::from_iter((location == Location::Flag).then_some((name, value)));
        let file = PlanFile::parse("plan", &text)?;
        let file = if location == Location::WhenQuick { file.quickened()? } else { file };
        Request::from_file(file, &self.flags(&[flags, &own].concat()))
    }
}

/// All that decides what the run does, without what it would never look at.
fn behaviour(request: Request) -> Result<String, Error> {
    let (results, _) = pqshake_runner::inspect(&request, &tools(), &Silent)?;
    let Request { plan, seed, recording_budget, jobs, dry_run, record_only, shard, .. } = &request;
    let has_cells = !plan.cells.is_empty();
    let is_live = plan.has_live_cells();
    let records = request.replay.is_none()
        && plan
            .cells
            .iter()
            .any(|planned| results.recording(&planned.cell.recorded_setup()).unwrap().is_none());
    let prints = !record_only && (shard.is_none() || request.format.is_data());
    Ok(format!(
        "{:?}",
        (
            (&plan.experiments, &plan.cells, &plan.primitives, &plan.profiles, plan.confidence),
            has_cells.then_some((seed, plan.pcap)),
            is_live.then_some(plan.concurrency),
            records.then_some(recording_budget),
            (has_cells || !plan.profiles.is_empty()).then_some(jobs),
            request.replay.as_ref().filter(|_| !request.resume).map(|replay| &replay.path),
            prints.then_some((request.format, &request.columns)),
            (&results.folder, request.resume, dry_run, record_only, shard, &request.cluster),
        )
    ))
}

/// Says whether either value was accepted.
#[track_caller]
fn takes_effect_or_is_refused(case: &str, requests: [Result<Request, Error>; 2]) -> bool {
    let outcomes = requests.map(|request| request.and_then(behaviour));
    for error in outcomes.iter().filter_map(|outcome| outcome.as_ref().err()) {
        let text = error.to_string();
        assert!(text.contains("; ") || text.contains("nginx"), "{case}: no fix in {text:?}");
    }
    if let [Ok(first), Ok(second)] = &outcomes {
        assert_ne!(first, second, "{case} is ignored");
    }
    outcomes.iter().any(Result::is_ok)
}

fn locations(kinds: &[Kind]) -> Vec<Location> {
    let mut locations =
        vec![Location::Flag, Location::Top, Location::WhenQuick, Location::WhenEngine];
    locations.extend(
        kinds.first().iter().flat_map(|_| [Location::Experiment, Location::ExperimentWhenEngine]),
    );
    locations
}

#[test]
fn every_key_takes_effect_or_is_refused_wherever_it_is_written() {
    let (scratch, mut accepted) = (Scratch::with_runs(), BTreeSet::new());
    for (name, values, needs) in &examples() {
        for (plan, location) in PLANS
            .iter()
            .flat_map(|plan| locations(plan.1).into_iter().map(move |location| (plan, location)))
        {
            let requests = values
                .each_ref()
                .map(|value| scratch.request(*plan, location, (name, value), needs));
            if takes_effect_or_is_refused(&format!("{name} at {location:?} in {plan:?}"), requests)
            {
                accepted.insert(*name);
            }
        }
    }
    // A provider that loads is tested with the module.
    let refused: Vec<&str> =
        KEYS.iter().map(|key| key.name).filter(|name| !accepted.contains(name)).collect();
    assert_eq!(refused, ["provider"], "each key needs an example that works somewhere");
}

#[test]
fn every_key_takes_effect_or_is_refused_in_every_mode() {
    let scratch = Scratch::with_runs();
    for (has_plan, mode) in MODES {
        let request = |location, setting, flags: &[(&str, &str)]| match has_plan {
            true => scratch.request(PLANS[0], location, setting, flags),
            false => Request::new(None, scratch.flags(&[flags, &[setting]].concat())),
        };
        behaviour(request(Location::Flag, ("jobs", "1"), mode).unwrap()).unwrap();
        for (name, values, needs) in &examples() {
            // A flag overrides the plan, so the plan is tried only with keys that no flag has.
            let flags = [*needs, mode].concat();
            let is_flag = flags.iter().any(|(flag, _)| flag == name);
            let in_plan = has_plan && !is_flag && !["format", "columns"].contains(name);
            for location in [Location::Flag].into_iter().chain(in_plan.then_some(Location::Top)) {
                let requests =
                    values.each_ref().map(|value| request(location, (name, value), &flags));
                takes_effect_or_is_refused(
                    &format!("{name} at {location:?} with {mode:?}"),
                    requests,
                );
            }
        }
    }
}

#[test]
fn nonsense_is_refused_wherever_it_is_written() {
    let scratch = Scratch::new();
    // Any word names a folder, and a table's columns are known only once it is made.
    for key in KEYS.iter().filter(|key| !["out", "columns"].contains(&key.name)) {
        for plan in PLANS {
            for location in locations(plan.1) {
                let request = scratch.request(plan, location, (key.name, "banana"), &[]);
                let refusal = request.and_then(behaviour);
                assert!(
                    matches!(refusal, Err(Error::Input(_))),
                    "{} at {location:?} in {plan:?}",
                    key.name
                );
            }
        }
    }
}

#[track_caller]
fn assert_can_be_repeated(request: &Request, case: &str) {
    let manifest = pqshake_runner::new_manifest(request.plan.clone(), request.seed);
    let rebuilt = rebuild_plan(&manifest, &request.definitions).to_toml();
    for text in [&request.plan_text, &rebuilt] {
        let file = PlanFile::parse("saved", text).unwrap().with_flags(&Layer::default());
        let plan = file.unwrap().resolve(&request.definitions);
        assert!(plan.is_ok_and(|plan| plan == request.plan), "{case}:\n{text}");
    }
}

#[test]
fn the_saved_plan_and_the_manifest_each_give_back_every_key() {
    let scratch = Scratch::new();
    for (name, [_, value], needs) in &examples() {
        for plan in PLANS {
            for location in locations(plan.1) {
                if let Ok(request) = scratch.request(plan, location, (name, value), needs) {
                    assert_can_be_repeated(
                        &request,
                        &format!("{name} at {location:?} in {plan:?}"),
                    );
                }
            }
        }
    }
}

#[test]
fn the_demonstration_and_every_study_can_be_rebuilt_from_their_manifests() {
    assert_can_be_repeated(&Request::new(None, Layer::default()).unwrap(), "the demonstration");
    for (name, text) in STUDIES {
        for engines in [None, Some("sim,kernel")] {
            let mut flags = Layer::default();
            engines.inspect(|engines| flags.give("engine", engines));
            let request = Request::of_study(name, text, true, &Default::default(), flags).unwrap();
            assert_eq!(request.warnings, [""; 0]);
            assert_can_be_repeated(&request, name);
        }
    }
}
