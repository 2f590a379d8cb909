//! The trial of recording, which also gives the other trials their transcripts and endpoints.

use std::collections::HashMap;
use std::time::Instant;

use pqshake_model::{Nanos, Observer, Recording, Result, Setup, Side, TlsSetup, Tools};
use pqshake_plan::{RecordingBudget, Request};
use pqshake_results::{Results, distinct_setups};
use pqshake_tls::Endpoints;

use super::estimate::{Cost, Forecast, extrapolate, interrupted};
use crate::transcripts::{Replay, own_recording, record_in_memory};

const BRIEFLY: RecordingBudget = RecordingBudget::Within(Nanos::millis(50));

pub(super) fn try_some(
    request: &Request,
    results: &Results,
    replay: Option<Replay>,
    endpoints: &mut HashMap<TlsSetup, Endpoints>,
    observer: &dyn Observer,
) -> Result<(Forecast, HashMap<Setup, Recording>)> {
    let mut pending = results.pending();
    pending.retain(|planned| !(request.record_only && planned.cell.is_live()));
    let mut recordings = replay.map(|replay| replay.recordings).unwrap_or_default();
    let forecast = extrapolate("pairs to record", &distinct_setups(pending), |setup| {
        if let Some(stored) = own_recording(results, setup) {
            recordings.insert(stored.setup.clone(), stored);
            return Ok(Some(Ok(Cost { seconds: 0.0, bytes: 0.0 })));
        }
        if let Some(replayed) = recordings.get(setup) {
            return Ok(Some(Ok(Cost { seconds: 0.0, bytes: json_bytes(replayed) })));
        }
        let began = Instant::now();
        let recorded = record_in_memory(
            &[setup.clone().in_process()],
            &request.definitions,
            BRIEFLY,
            &Tools::default(),
            observer,
        )
        .ok_or_else(interrupted)?;
        endpoints.extend(recorded.endpoints);
        let trial = recorded.recordings.into_values().next().map(|recording| {
            let mut recording = recording.map_err(|reason| format!("{setup}: {reason}"))?;
            let compute = Side::BOTH.map(|side| recording.typical().compute(side));
            let each = compute.into_iter().sum::<Nanos>().max(Nanos(1));
            let count = request.recording_budget.count(each) as usize;
            let more = count as f64 - recording.transcripts.len() as f64;
            let seconds = began.elapsed().as_secs_f64() + each.as_secs() * more;
            let wires = expected_wires(&recording, count) * json_bytes(&recording.wires[0]);
            resize(&mut recording, count);
            let bytes = wires + json_bytes(&recording.transcripts);
            recordings.insert(setup.clone(), recording);
            Ok(Cost { seconds: seconds.max(0.0), bytes })
        });
        Ok(trial)
    })?;
    Ok((forecast, recordings))
}

/// Each shape of handshake has its bytes stored. The share of shapes that were seen only once is
/// the chance that the next one is new (Good and Turing), which is how fast their number grows.
fn expected_wires(recording: &Recording, count: usize) -> f64 {
    let Recording { transcripts, wires, .. } = recording;
    let uses = |wire: &usize| transcripts.iter().filter(|each| each.wire == *wire).count();
    let once = (0..wires.len()).filter(|wire| uses(wire) == 1).count() as f64;
    let tried = transcripts.len() as f64;
    (wires.len() as f64 * (count as f64 / tried).powf(once / tried)).min(count as f64)
}

/// Samples compress by how few different times they have, so every copy gets times of its own.
fn resize(recording: &mut Recording, count: usize) {
    const SPREAD_NS: u64 = 99_991;
    let copy = |number: usize| {
        let mut copy = recording.transcript_for(number as u64).clone();
        for side in Side::BOTH {
            for (index, step) in copy.steps[side].iter_mut().enumerate() {
                step.compute += Nanos((number * (7919 + index)) as u64 % SPREAD_NS);
            }
        }
        copy
    };
    recording.transcripts = (0..count).map(copy).collect();
}

fn json_bytes(value: &impl serde::Serialize) -> f64 {
    serde_json::to_vec(value).map_or(0.0, |json| json.len() as f64)
}
