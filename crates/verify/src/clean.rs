//! With no loss: the medians, the round trips, and whether the relay achieves its settings.

use itertools::Itertools;
use pqshake_link::ETHERNET_HEADER_BYTES;
use pqshake_model::{Cell, Engine, Error, Metric, Nanos, Packet, Side};
use pqshake_sim::Sim;

use crate::trial::{Harness, LiveTrial, bursts, median};
use crate::unfed::CleanRun;
use crate::verdict::{Check, Verdict};

const MEDIAN_TOLERANCE: f64 = 0.03;
const RESPONSE_TOLERANCE: f64 = 0.05;
const MEDIAN_TOLERANCE_MS: f64 = 0.5;
/// The allowance for scheduling delays, on top of the two sides' CPU time.
const SCHEDULING_MS: f64 = 5.0;
/// The same allowance per step, since a long response has a step for each packet.
const WAKING_MS: f64 = 0.1;
const RATE_TOLERANCE: f64 = 0.03;

pub(crate) fn check(
    harness: &Harness,
    cells: &[Cell],
    runs: &[CleanRun],
    verdict: &mut Verdict,
) -> Result<(), Error> {
    let jobs = harness.jobs(cells.iter().map(|cell| (cell, 0)))?;
    let trips = harness.kernel.round_trips(&jobs)?.into_iter().zip(Sim.round_trips(&jobs)?);
    for ((job, run), (kernel_trips, sim_trips)) in jobs.iter().zip(runs).zip(trips) {
        let (cell, handshakes) = (job.cell, &run.live);
        verdict.add_cell(cell, job.recording.typical().flight_bytes());
        let mut add = |check| verdict.add(cell, check);
        let metric = Metric::usual_for(&cell.tls);
        let kernel = median(handshakes.iter().map(|live| live.trial.ms(metric)));
        let sim = median(
            handshakes
                .iter()
                .map(|live| harness.simulate(cell, live, live.trial.sample.index).ms(metric)),
        );
        let share = if metric.needs_response() { RESPONSE_TOLERANCE } else { MEDIAN_TOLERANCE };
        let tolerance = (kernel * share).max(MEDIAN_TOLERANCE_MS);
        add(Check::between(&format!("median {metric}"), kernel, sim).within(tolerance));
        add(run.check_unfed(metric));
        let [kernel_trips, sim_trips] =
            [kernel_trips, sim_trips].map(|count| count.map_or(f64::NAN, f64::from));
        add(Check::between("round trips", kernel_trips, sim_trips).within(0.0));

        let both_sides =
            |time: &dyn Fn(Side) -> Nanos| Side::BOTH.map(time).into_iter().sum::<Nanos>().as_ms();
        let live_cpu = median(handshakes.iter().map(|live| live.trial.sample.total_cpu().as_ms()));
        let recorded_cpu = median(
            job.recording.transcripts.iter().map(|each| both_sides(&|side| each.compute(side))),
        );
        // If network waits leaked into the compute times that sim is given, it would agree trivially.
        let given =
            median(handshakes.iter().map(|live| both_sides(&|side| live.transcript.compute(side))));
        let steps: usize =
            Side::BOTH.map(|side| handshakes[0].transcript.steps[side].len()).iter().sum();
        let scheduling = SCHEDULING_MS.max(steps as f64 * WAKING_MS);
        let tolerance = (cell.network.rtt.as_ms() / 2.0).max(live_cpu + scheduling);
        if job.recording.setup.processes().next().is_none() {
            add(Check::between("CPU ms, live and given to sim", live_cpu, given).within(tolerance));
            add(Check::between("CPU ms, live and recorded", live_cpu, recorded_cpu));
        }
        for (sender, name) in [
            (Side::Server, "Mbit/s, achieved and set"),
            (Side::Client, "Mbit/s up, achieved and set"),
        ] {
            let set = cell.network.rate_from(sender).map(|rate| rate.as_mbit());
            if let Some((set, achieved)) = set.zip(achieved_mbit(cell, sender, handshakes)) {
                add(Check::between(name, achieved, set).within(set * RATE_TOLERANCE));
            }
        }
    }
    let delays =
        runs.iter().flat_map(|run| &run.live).filter_map(|live| live.trial.sample.disturbance);
    let delay = median(delays.map(|disturbance| disturbance.relay_delay.as_ms()));
    verdict.add_overall(Check::between("relay's added ms each way", delay, 0.0));
    Ok(())
}

/// The link's rate, measured from the spacing of the sender's packets that queued back to back.
fn achieved_mbit(cell: &Cell, sender: Side, handshakes: &[LiveTrial]) -> Option<f64> {
    let rate = cell.network.rate_from(sender).filter(|_| cell.network.jitter == Nanos::ZERO)?;
    // The relay's timer is too coarse to measure a shorter spacing.
    const MIN_SPACING: Nanos = Nanos::micros(200);
    let frames = |burst: &[Packet]| -> u32 {
        burst.iter().map(|packet| packet.ip_bytes(cell.network.ip) + ETHERNET_HEADER_BYTES).sum()
    };
    let mut rates = Vec::new();
    for live in handshakes {
        let own = bursts(&live.trial.packets).filter(|burst| burst[0].from == sender);
        for (before, burst) in own.tuple_windows() {
            let (bytes_before, frame_bytes) = (frames(before), frames(burst));
            let Some((first, second)) = before[0].arrived.zip(burst[0].arrived) else { continue };
            // Going by arrivals would pick the pairs whose first the relay delivered late.
            let had_to_queue =
                burst[0].sent + MIN_SPACING < before[0].sent + rate.time_to_send(bytes_before);
            if had_to_queue && rate.time_to_send(frame_bytes) >= MIN_SPACING {
                rates.push(f64::from(frame_bytes) * 8.0 / (second - first).as_secs() / 1e6);
            }
        }
    }
    (!rates.is_empty()).then(|| median(rates))
}
