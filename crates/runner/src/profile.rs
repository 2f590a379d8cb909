//! Profiles each pair: timed in interleaved rounds, then sampled, then watched for memory.

use std::collections::BTreeMap;
use std::io;

use itertools::Itertools;
use pqshake_model::{Library, Nanos, ROUNDS, Result, Side, Sides};
use pqshake_profile::{Instrument, SideSlice, Slice, Unwinder, check_sampling, run_slice};
use pqshake_results::{CellError, PlannedProfile, ProfileResult, Results, SideProfile};
use pqshake_tls::Endpoints;

use crate::context::Context;
use crate::interleave::{Candidate, Turn, interleave};
use crate::prepare;

const ALLOW: &str = "have root run `sysctl -w kernel.perf_event_paranoid=1`, or give a container `--cap-add PERFMON`";

/// Profiles and saves those of the plan that have no result yet.
pub(crate) fn profile_all(context: Context, results: &mut Results) -> Result<()> {
    let Context { request, folder, observer, .. } = context;

    let pending = results.pending_profiles().cloned().collect_vec();
    if pending.is_empty() {
        return Ok(());
    }
    let setups: Vec<_> = pending.iter().map(|planned| &planned.tls).collect();
    let pairs = pending.iter().zip(prepare::endpoints(&setups, &request.definitions, observer));
    let begin = |(planned, endpoints): (&PlannedProfile, Result<_, _>)| {
        Ok(Pair { endpoints: endpoints?, duration: planned.duration, timed: Vec::new() })
    };
    let Some(pairs) = interleave("Profiling", pairs, begin, observer) else { return Ok(()) };
    let progress =
        observer.begin("Sampling", pending.iter().map(|planned| planned.duration.0).sum());
    let unwinder = check_sampling().and_then(|_| Unwinder::of_this_process());
    for (planned, candidate) in pending.iter().zip(pairs).take_while(|_| !observer.is_cancelled()) {
        let finish = |Pair { endpoints, timed, .. }| {
            let sample = |unwinder| {
                run_slice(&endpoints, planned.duration / 2, Instrument::Sampler(unwinder))
            };
            let sampled = unwinder
                .as_ref()
                .map_err(|error| io::Error::new(error.kind(), error.to_string()))
                .and_then(sample);
            let memory = run_slice(&endpoints, Nanos::ZERO, Instrument::Memory)
                .map_err(|error| error.to_string())?;
            Ok(summarise(&timed, &sampled, &memory, results.manifest.plan.confidence))
        };
        match candidate.and_then(finish) {
            Ok(mut result) => {
                result
                    .warnings
                    .extend(crate::warnings::about_profile(&results.manifest, &planned.tls));
                folder.save_profile(planned.id, &result)?;
                results.profiles[planned.id] = Some(result);
            }
            Err(message) => {
                results.manifest.profile_errors.push(CellError { cell: planned.id, message })
            }
        }
        progress.advance(planned.duration.0);
    }
    Ok(())
}

/// Half of its duration is timed, and the other half sampled afterwards.
struct Pair {
    endpoints: Endpoints,
    duration: Nanos,
    timed: Vec<Slice>,
}

impl Candidate for Pair {
    fn work(&self) -> u64 {
        self.duration.0 / 2
    }

    fn take_turn(&mut self, turn: Turn) -> Result<(), String> {
        let length = self.duration / (2 * u64::from(ROUNDS));
        // In ten turns, a slow signer would take many times its duration.
        let spent: Nanos = self.timed.iter().map(|slice| slice.wall).sum();
        if self.timed.len() < 3 || spent <= self.duration {
            let slice = run_slice(&self.endpoints, length, Instrument::Clock);
            self.timed.push(slice.map_err(|error| error.to_string())?);
        }
        turn.progress.advance(length.0);
        Ok(())
    }
}

fn summarise(
    timed: &[Slice],
    sampled: &io::Result<Slice>,
    memory: &Slice,
    confidence: f64,
) -> ProfileResult {
    let handshakes = timed.iter().map(|slice| slice.sides.client.cpu.len()).sum::<usize>() as f64;
    let each =
        |time: &dyn Fn(&Slice) -> Nanos| timed.iter().map(time).sum::<Nanos>().as_ms() / handshakes;
    let side = |side: Side| {
        let tasks = timed.iter().flat_map(|slice| slice.sides[side].tasks.keys());
        let time =
            |slice: &Slice, task| slice.sides[side].tasks.get(&task).copied().unwrap_or_default();
        let mut own = SideProfile {
            rounds_ns: timed.iter().map(|slice| slice.sides[side].cpu.clone()).collect(),
            user_ms: each(&|slice| slice.sides[side].user),
            system_ms: each(&|slice| slice.sides[side].system),
            packets: timed.iter().map(|slice| slice.packets[side]).min().unwrap_or(0),
            steps_ms: tasks.map(|&task| (task, each(&|slice| time(slice, task)))).collect(),
            heap_peak_bytes: memory.sides[side].heap_peak,
            stack_peak_bytes: memory.sides[side].stack_peak,
            ..SideProfile::default()
        };
        sampled.iter().for_each(|slice| add_samples(&mut own, &slice.sides[side]));
        own
    };
    let sides = Sides::from_fn(side);
    let warnings = warnings(&sides, sampled);

    let mut result = ProfileResult {
        host: Some(pqshake_results::this_host()),
        handshakes: handshakes as u64,
        per_wall_second: 1e3 / each(&|slice| slice.wall),
        process_cpu_ms: each(&|slice| slice.process_cpu),
        sides,
        warnings,
    };
    result.set_confidence(confidence);
    result
}

/// Where the kernel cannot be sampled, its share is that of the thread's system time.
fn add_samples(own: &mut SideProfile, slice: &SideSlice) {
    let Some(samples) = slice.samples.as_ref().filter(|samples| !samples.libraries.is_empty())
    else {
        return;
    };
    let system_share = own.system_ms / (own.user_ms + own.system_ms).max(f64::MIN_POSITIVE);
    let unseen = if samples.has_kernel { 0.0 } else { system_share };
    let count = samples.libraries.values().sum::<u64>() as f64;
    let shares = samples
        .libraries
        .iter()
        .map(|(library, hits)| (*library, 100.0 * (1.0 - unseen) * *hits as f64 / count));
    own.shares_percent = shares.collect::<BTreeMap<_, _>>();
    *own.shares_percent.entry(Library::Kernel).or_default() += 100.0 * unseen;
    own.sampled_percent = Some(
        100.0 * (samples.time.as_ms() / slice.cpu.iter().copied().sum::<Nanos>().as_ms() + unseen),
    );
    own.stacks.clone_from(&samples.stacks);
}

fn warnings(sides: &Sides<SideProfile>, sampled: &io::Result<Slice>) -> Vec<String> {
    let slice = match sampled {
        Ok(slice) => slice,
        Err(error) => {
            return vec![format!(
                "perf events are not allowed ({error}), so there are no shares or flame graphs; {ALLOW}"
            )];
        }
    };
    let any = |test: &dyn Fn(&SideProfile) -> bool| test(&sides.client) || test(&sides.server);
    let warnings = [
        (
            slice.sides.client.samples.as_ref().is_some_and(|samples| !samples.has_kernel),
            format!("the kernel may not be sampled, so its share is the coarser system time and no flame graph shows it; {ALLOW}"),
        ),
        (any(&|own| own.stacks.values().sum::<u64>() < 100), "a side has under 100 samples, so its shares are rough; raise --duration".into()),
        (
            any(&|own| own.sampled_percent.is_some_and(|percent| (percent - 100.0).abs() > 15.0)),
            "the samples and the CPU clock differ by over 15%; close other programs, or raise --duration".into(),
        ),
        (
            any(&|own| own.shares_percent.get(&Library::Other) > Some(&5.0)),
            "over 5% of the time is in a provider or in code without symbols (see the column other_percent); do not strip pqshake".into(),
        ),
    ];
    warnings.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| text).collect()
}
