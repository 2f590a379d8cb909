//! The commands beside comparable tools, and at two sizes, in one run. Arguments pick benchmarks by name.

mod analyze;
mod baselines;
mod clocks;
mod engines;
mod fleet;
mod live;
mod probe;
mod process;
mod recording;
mod scaling;
mod schemes;
mod study;

fn main() {
    let wanted: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    type Benchmark = (&'static str, fn(&process::Folder));
    let benchmarks: [Benchmark; 13] = [
        ("baselines", baselines::run),
        ("engines", engines::run),
        ("study", study::run),
        ("live", live::run),
        ("recording", recording::run),
        ("schemes", schemes::run),
        ("scaling", scaling::run),
        ("start", scaling::start),
        ("probe", probe::run),
        ("fleet", fleet::run),
        ("analyze", analyze::run),
        ("profile", clocks::profile),
        ("verify", clocks::verify),
    ];
    for (name, run) in benchmarks {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            run(&process::Folder::new());
        }
    }
}

/// Prints two figures, their ratio, and what it should be.
fn show(what: &str, (first, second): (f64, f64), unit: &str, target: &str) {
    let [first_text, second_text] = [first, second].map(pqshake_report::significant);
    println!(
        "{what:<52} {first_text:>9} {second_text:>9} {unit:<8} ratio {:>7.2}  {target}",
        first / second
    );
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The medians of two measurements that take turns, so that drift hits both alike.
fn in_turns(
    turns: usize,
    mut first: impl FnMut() -> f64,
    mut second: impl FnMut() -> f64,
) -> (f64, f64) {
    let (first, second) = (0..turns).map(|_| (first(), second())).unzip();
    (median(first), median(second))
}
