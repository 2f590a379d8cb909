//! With no loss: the medians, the round trips, and whether the relay is true to its settings.

use pqshake_model::{Cell, Engine, Error, Metric, Nanos, Packet, Side};
use pqshake_sim::Sim;

use crate::trial::{Bench, Live, median};
use crate::verdict::{Check, Verdict};

const MEDIAN_TOLERANCE: f64 = 0.03;
const RESPONSE_TOLERANCE: f64 = 0.05;
const MEDIAN_TOLERANCE_MS: f64 = 0.5;
/// What waking the two sides may add to their CPU time.
const SCHEDULING_MS: f64 = 5.0;
/// The same for each step, of which a long response has one a packet.
const WAKING_MS: f64 = 0.1;
const RATE_TOLERANCE: f64 = 0.03;

/// Gives each cell's live handshakes.
pub(crate) fn check(
    bench: &Bench,
    cells: &[Cell],
    samples: u64,
    verdict: &mut Verdict,
) -> Result<Vec<Vec<Live>>, Error> {
    let jobs = bench.jobs(cells.iter().map(|cell| (cell, samples)))?;
    let trips = bench.kernel.round_trips(&jobs)?.into_iter().zip(Sim.round_trips(&jobs)?);
    let runs = bench.run_undisturbed("No loss", &jobs)?;
    for ((job, lives), (kernel_trips, sim_trips)) in jobs.iter().zip(&runs).zip(trips) {
        let cell = job.cell;
        verdict.add_cell(cell, job.recording.typical().flight_bytes());
        let metric = Metric::usual_for(&cell.tls);
        let kernel = median(lives.iter().map(|live| live.trial.ms(metric)));
        let sim = median(
            lives.iter().map(|live| bench.simulate(cell, live, live.trial.sample.index).ms(metric)),
        );
        let tolerance = (kernel
            * if metric.needs_response() { RESPONSE_TOLERANCE } else { MEDIAN_TOLERANCE })
        .max(MEDIAN_TOLERANCE_MS);
        verdict
            .add(cell, Check::between(&format!("median {metric}"), kernel, sim).within(tolerance));
        verdict.add(
            cell,
            Check::between(
                "round trips",
                kernel_trips.map_or(f64::NAN, f64::from),
                sim_trips.map_or(f64::NAN, f64::from),
            )
            .within(0.0),
        );

        let both_sides =
            |time: &dyn Fn(Side) -> Nanos| Side::BOTH.map(time).into_iter().sum::<Nanos>().as_ms();
        let live_cpu = median(lives.iter().map(|live| live.trial.sample.total_cpu().as_ms()));
        let recorded_cpu = median(
            job.recording.transcripts.iter().map(|each| both_sides(&|side| each.compute(side))),
        );
        // Were sim given waits for the network as compute time, it could not fail to agree.
        let given =
            median(lives.iter().map(|live| both_sides(&|side| live.transcript.compute(side))));
        let steps: usize =
            Side::BOTH.map(|side| lives[0].transcript.steps[side].len()).iter().sum();
        let scheduling = SCHEDULING_MS.max(steps as f64 * WAKING_MS);
        let short_of_a_round_trip = (cell.network.rtt.as_ms() / 2.0).max(live_cpu + scheduling);
        verdict.add(
            cell,
            Check::between("CPU ms, live and given to sim", live_cpu, given)
                .within(short_of_a_round_trip),
        );
        verdict.add(cell, Check::between("CPU ms, live and recorded", live_cpu, recorded_cpu));
        if let Some((set, achieved)) =
            cell.network.rate.map(|rate| rate.as_mbit()).zip(achieved_mbit(cell, lives))
        {
            verdict.add(
                cell,
                Check::between("Mbit/s, achieved and set", achieved, set)
                    .within(set * RATE_TOLERANCE),
            );
        }
    }
    let delays = runs.iter().flatten().filter_map(|live| live.trial.sample.disturbance);
    let delay = median(delays.map(|disturbance| disturbance.relay_delay.as_ms()));
    verdict.add_overall(Check::between("relay's added ms each way", delay, 0.0));
    Ok(runs)
}

/// From the spacing of the server's packets that had to queue behind one another.
fn achieved_mbit(cell: &Cell, lives: &[Live]) -> Option<f64> {
    let rate = cell.network.rate.filter(|_| cell.network.jitter == Nanos::ZERO)?;
    // Shorter spacings than this say more of the relay's timer than of its rate.
    const MEASURABLE: Nanos = Nanos::micros(200);
    let mut rates = Vec::new();
    for live in lives {
        let from_server: Vec<&Packet> =
            live.trial.packets.iter().filter(|packet| packet.from == Side::Server).collect();
        for pair in from_server.windows(2) {
            let frame_bytes = pair[1].segment.ip_bytes() + pqshake_link::ETHERNET_HEADER_BYTES;
            let Some((first, second)) = pair[0].arrived.zip(pair[1].arrived) else { continue };
            let had_to_queue = pair[1].sent + cell.network.one_way_delay() + MEASURABLE < first;
            if had_to_queue && rate.time_to_send(frame_bytes) >= MEASURABLE {
                rates.push(f64::from(frame_bytes) * 8.0 / (second - first).as_secs() / 1e6);
            }
        }
    }
    (!rates.is_empty()).then(|| median(rates))
}
