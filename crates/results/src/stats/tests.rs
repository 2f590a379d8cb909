//! Expected values are from NumPy 2.4 (`quantile`, `mean`, `std(ddof=1)`) and SciPy 1.17
//! (`t.interval`, `quantile_test(...).confidence_interval`, `binom.ppf`, `bootstrap`).

use super::*;

/// In NumPy: `[(i * 7919 % 1009) ** 2 / 1000 + 3 for i in range(count)]`.
fn vector(count: u32) -> Vec<f64> {
    (0..count).map(|i| f64::from(i * 7919 % 1009).powi(2) / 1000.0 + 3.0).collect()
}

fn statistics(mut values: Vec<f64>) -> Statistics {
    let confidence = Confidence::new(0.95, values.len());
    Statistics::of(&mut values, &confidence)
}

#[track_caller]
fn assert_close(got: &[Option<f64>], expected: &[f64]) {
    assert_eq!(got.len(), expected.len());
    for (got, expected) in got.iter().zip(expected) {
        let close = got.map_or(expected.is_nan(), |got| (got - expected).abs() < 1e-6);
        assert!(close, "{got:?} is not {expected}");
    }
}

#[test]
fn point_statistics_match_numpy() {
    for (count, expected) in [
        (
            7,
            [
                3.0,
                36.9085,
                160.609,
                401.3545,
                664.1779,
                721.42438,
                735.736,
                253.6958571,
                277.2380593,
            ],
        ),
        (
            200,
            [3.0, 68.539, 260.053, 577.567, 924.9848, 997.08892, 1013.025, 345.64943, 306.3876339],
        ),
        (
            5000,
            [3.0, 66.504, 257.016, 574.536, 920.764, 999.02397, 1019.064, 341.99873, 303.400692],
        ),
    ] {
        let all = statistics(vector(count));
        let [p25, p50, p75, p95, p99, mean, stddev] = all.estimates().map(|(_, each)| each.value);
        assert_close(&[all.min, p25, p50, p75, p95, p99, all.max, mean, stddev], &expected);
    }
}

#[test]
fn intervals_match_scipy() {
    const NONE: f64 = f64::NAN;
    for (count, expected) in [
        (7, [3.0, 735.736, 305.5, NONE, 497.209, NONE]),
        (200, [192.225, 338.241, 869.761, 989.049, 973.225, NONE]),
        (5000, [243.1, 271.324, 909.304, 932.296, 995.016, 1005.001]),
    ] {
        let all = statistics(vector(count));
        let bounds = [all.p50, all.p95, all.p99].map(|each| [each.low, each.high]);
        assert_close(bounds.as_flattened(), &expected);
    }
}

#[test]
fn with_many_samples_the_moments_intervals_are_a_little_wider_than_scipys() {
    let all = statistics(vector(5000));
    // Student's interval of the mean, and the bootstrap's of the deviation.
    for (estimate, [low, high]) in [(all.mean, [333.587, 350.410]), (all.stddev, [298.97, 307.90])]
    {
        let beyond = [low - estimate.low.unwrap(), estimate.high.unwrap() - high];
        assert!(beyond.iter().all(|by| (0.0..(high - low) / 6.0).contains(by)), "{estimate:?}");
    }
}

#[test]
fn the_mean_of_rare_events_has_the_upper_bound_of_a_count() {
    let values = (0..10_000).map(|index| if index < 4 { 10_000.0 } else { 0.0 }).collect();
    // The score interval of a Poisson count of 4 ends at 10.29, where Student's ends at 7.92.
    assert!((statistics(values).mean.high.unwrap() - 10.29).abs() < 0.01);
}

#[test]
fn ranks_match_scipy_for_ten_million_samples() {
    let confidence = Confidence::new(0.99, 10_000_000);
    let expected = [
        (2_496_472, 2_503_528),
        (4_995_926, 5_004_073),
        (7_496_471, 7_503_527),
        (9_498_223, 9_501_774),
        (9_899_188, 9_900_810),
    ];
    assert_eq!(confidence.ranks, expected.map(|(low, high)| (Some(low), Some(high))));
    assert_close(&[confidence.critical.map(|critical| critical.t)], &[2.575_829_795]);
}

#[test]
fn a_timeout_ranks_last_and_empties_what_depends_on_it() {
    let mut values: Vec<f64> = (1..=97).map(f64::from).collect();
    values.extend([f64::INFINITY; 3]);
    let all = statistics(values);
    assert_close(&[all.min, all.p50.value, all.p95.value], &[1.0, 50.5, 95.05]);
    assert_eq!([all.p95.high, all.p99.value, all.max, all.mean.value, all.stddev.value], [None; 5]);
}

#[test]
fn one_sample_has_values_and_no_intervals() {
    let all = statistics(vec![4.0]);
    assert_eq!(all.p50, Estimate { value: Some(4.0), low: None, high: None });
    assert_eq!((all.mean.value, all.mean.low, all.stddev.value), (Some(4.0), None, None));
}

/// The mean's interval when `times[r]` and `cpu[r]` are all that round `r` ever shows.
fn mean_with_rounds(times: [f64; 10], cpu: [f64; 10], samples: usize) -> Estimate {
    let rounds = (0..samples).map(|index| index as u32 % 10).collect();
    let column = |values: [f64; 10]| (0..samples).map(|index| values[index % 10]).collect();
    let cpu = [column(cpu), column([0.0; 10])];
    Estimator::new(0.95, Sampling::default(), rounds, cpu).statistics(column(times)).mean
}

#[test]
fn more_samples_from_the_same_recordings_do_not_narrow_the_cpus_share() {
    let cpu = [1.0, 2.0, 1.0, 2.0, 1.0, 2.0, 1.0, 2.0, 1.0, 2.0];
    let mean = mean_with_rounds(cpu.map(|cpu| cpu + 100.0), cpu, 200_000);
    // t(9) = 2.262, and the ten rounds have a standard error of 1/6.
    assert!((mean.high.unwrap() - (101.5 + 2.262 / 6.0)).abs() < 1e-3, "{mean:?}");
}

#[test]
fn a_metric_that_the_cpu_does_not_touch_is_not_widened() {
    let cpu = [1.0, 2.0, 1.0, 2.0, 1.0, 2.0, 1.0, 2.0, 1.0, 2.0];
    assert_eq!(mean_with_rounds([100.0; 10], cpu, 1000).high, Some(100.0));
}

#[test]
fn a_mixtures_interval_is_that_of_the_recordings_however_many_samples_play_them() {
    let cpu_ms: Vec<f64> = (1..=25).map(f64::from).collect();
    let times_ms = cpu_ms.iter().copied().cycle().take(10_000).collect();
    let part = Component {
        weight: 1.0,
        has_loss: true,
        times_ms,
        rounds: vec![0; 25],
        cpu_ms: [cpu_ms, vec![0.0; 25]],
    };
    let median = Mixture::of(&[part], 0.95).percentile(50.0);
    // The 8th and the 18th of 25 values bound their median.
    assert_eq!([median.low, median.value, median.high], [8.0, 13.0, 18.0].map(Some));
}

#[test]
fn a_mixture_of_one_has_the_intervals_of_a_run() {
    let cpu_ms = [vec![0.0], vec![0.0]];
    let part =
        Component { weight: 1.0, has_loss: true, times_ms: vector(1000), rounds: vec![0], cpu_ms };
    let (mixed, alone) =
        (Mixture::of(&[part], 0.95).percentile(95.0), statistics(vector(1000)).p95);
    assert_eq!([mixed.low, mixed.high], [alone.low, alone.high]);
}

#[test]
fn selection_finds_the_values_that_sorting_does() {
    for (count, distinct) in [(1, 1), (2, 2), (37, 5), (1000, 2), (1000, 3), (5000, 1009)] {
        let value = |index: usize| match index * 7919 % distinct {
            2 => f64::INFINITY,
            other => other as f64,
        };
        let mut values = Vec::from_iter((0..count).map(value));
        let mut sorted = values.clone();
        sort(&mut sorted);
        let ranks = [0, count / 3, count / 3 + 1, count - 1].map(|rank| rank.min(count - 1));
        let expected = PERCENTILES.map(|fraction| quantile(&sorted, fraction));
        assert_eq!(median(&mut values.clone()), expected[1]);
        assert_eq!(percentiles(&mut values, &ranks), expected);
        assert_eq!(ranks.map(|rank| values[rank]), ranks.map(|rank| sorted[rank]));
    }
}
