//! With no loss: the medians, the round trips, and whether the relay achieves its settings.

use pqshake_model::{Cell, Engine, Error, Metric, Nanos, Packet, Side};
use pqshake_sim::Sim;

use crate::trial::{Harness, LiveTrial, median};
use crate::verdict::{Check, Verdict};

const MEDIAN_TOLERANCE: f64 = 0.03;
const RESPONSE_TOLERANCE: f64 = 0.05;
const MEDIAN_TOLERANCE_MS: f64 = 0.5;
/// The allowance for scheduling delays, on top of the two sides' CPU time.
const SCHEDULING_MS: f64 = 5.0;
/// The same allowance per step, since a long response has a step for each packet.
const WAKING_MS: f64 = 0.1;
const RATE_TOLERANCE: f64 = 0.03;

/// Returns each cell's live handshakes.
pub(crate) fn check(
    harness: &Harness,
    cells: &[Cell],
    samples: u64,
    verdict: &mut Verdict,
) -> Result<Vec<Vec<LiveTrial>>, Error> {
    let jobs = harness.jobs(cells.iter().map(|cell| (cell, samples)))?;
    let trips = harness.kernel.round_trips(&jobs)?.into_iter().zip(Sim.round_trips(&jobs)?);
    let runs = harness.run_undisturbed("No loss", &jobs)?;
    for ((job, handshakes), (kernel_trips, sim_trips)) in jobs.iter().zip(&runs).zip(trips) {
        let cell = job.cell;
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
        add(Check::between("CPU ms, live and given to sim", live_cpu, given).within(tolerance));
        add(Check::between("CPU ms, live and recorded", live_cpu, recorded_cpu));
        if let Some((set, achieved)) =
            cell.network.rate.map(|rate| rate.as_mbit()).zip(achieved_mbit(cell, handshakes))
        {
            add(Check::between("Mbit/s, achieved and set", achieved, set)
                .within(set * RATE_TOLERANCE));
        }
    }
    let delays = runs.iter().flatten().filter_map(|live| live.trial.sample.disturbance);
    let delay = median(delays.map(|disturbance| disturbance.relay_delay.as_ms()));
    verdict.add_overall(Check::between("relay's added ms each way", delay, 0.0));
    Ok(runs)
}

/// The link's rate, measured from the spacing of the server's packets that queued back to back.
fn achieved_mbit(cell: &Cell, handshakes: &[LiveTrial]) -> Option<f64> {
    let rate = cell.network.rate.filter(|_| cell.network.jitter == Nanos::ZERO)?;
    // The relay's timer is too coarse to measure a shorter spacing.
    const MIN_SPACING: Nanos = Nanos::micros(200);
    let mut rates = Vec::new();
    for live in handshakes {
        let from_server: Vec<&Packet> =
            live.trial.packets.iter().filter(|packet| packet.from == Side::Server).collect();
        for pair in from_server.windows(2) {
            let frame_bytes = pair[1].ip_bytes() + pqshake_link::ETHERNET_HEADER_BYTES;
            let Some((first, second)) = pair[0].arrived.zip(pair[1].arrived) else { continue };
            let had_to_queue = pair[1].sent + cell.network.one_way_delay() + MIN_SPACING < first;
            if had_to_queue && rate.time_to_send(frame_bytes) >= MIN_SPACING {
                rates.push(f64::from(frame_bytes) * 8.0 / (second - first).as_secs() / 1e6);
            }
        }
    }
    (!rates.is_empty()).then(|| median(rates))
}
