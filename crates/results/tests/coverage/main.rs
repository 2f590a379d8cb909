//! A 95% interval covers the truth, or is left empty. Everything here is seeded.

mod trials;

use pqshake_link::Seed;
use pqshake_model::{Cell, Metric, Nanos, Network, Recording, Transcript};
use trials::{Population, Tally, network};

/// One real handshake, with compute times like ML-DSA's: a signature takes a geometric number of
/// attempts, and the machine now and then stalls.
fn transcripts() -> Vec<Transcript> {
    let json = include_str!("../../../../tests/data/format-1-kinds/study/transcripts/00001.json");
    let recording: Recording = serde_json::from_str(json).unwrap();
    let mut random =
        Seed::of_cell(1, &Cell::new(recording.setup.tls.clone(), Network::ideal())).rng();
    let mut vary = |_| {
        let mut transcript = recording.transcripts[0].clone();
        let attempts = (1.0 - random.fraction()).log(0.8).floor() + 1.0;
        let stall = if random.fraction() < 0.005 { 2.0 } else { 0.0 };
        let ms = 0.2 * attempts + 0.1 * random.fraction() + stall;
        let mut steps = transcript.steps.server.iter_mut();
        steps.find(|step| step.writes > 0).unwrap().compute = Nanos::from_ms(ms);
        transcript
    };
    (0..20_000).map(&mut vary).collect()
}

/// An interval that is printed in only a few trials may miss in as many as one that always is.
#[track_caller]
fn assert_covers(tallies: &[Tally], trials: usize) {
    for tally @ Tally { printed, covered, .. } in tallies {
        let allowed = if printed * 4 < trials { trials / 40 } else { printed / 10 };
        assert!(printed - covered <= allowed, "{tally:?}");
    }
}

fn bounded(tallies: &[Tally], statistic: &str) -> usize {
    tallies.iter().find(|tally| tally.statistic == statistic).unwrap().bounded
}

#[test]
fn intervals_cover_at_any_loss_and_number_of_recordings() {
    let transcripts = transcripts();
    for loss in [0.0, 0.01, 0.1, 1.0, 5.0] {
        let population = Population::new(&transcripts, network(loss), Metric::Total, 400_000);
        for (samples, recordings) in [(200, 10), (200, 200), (1000, 30), (1000, 200)] {
            let tallies = population.coverage(samples, recordings, 200);
            assert_covers(&tallies, 200);
            assert_eq!(bounded(&tallies, "p50"), 200);
        }
    }
}

#[test]
fn the_mean_has_an_interval_only_if_losses_are_to_be_expected() {
    let transcripts = transcripts();
    let population = Population::new(&transcripts, network(0.2), Metric::Total, 1_000_000);
    let (many, few) = (population.coverage(10_000, 30, 100), population.coverage(200, 30, 100));
    assert_covers(&many, 100);
    assert_eq!(
        [bounded(&many, "mean"), bounded(&few, "mean"), bounded(&few, "stddev")],
        [100, 0, 0]
    );
}

#[test]
fn a_tail_has_an_interval_only_if_the_recordings_reach_it() {
    let transcripts = transcripts();
    let population = Population::new(&transcripts, network(0.0), Metric::Total, 20_000);
    let counts = |recordings| {
        let tallies = population.coverage(2000, recordings, 40);
        ["p95", "p99", "stddev"].map(|statistic| bounded(&tallies, statistic))
    };
    assert_eq!([10, 30, 200, 500].map(counts), [[0, 0, 0], [0, 0, 0], [40, 0, 40], [40, 40, 40]]);
}
