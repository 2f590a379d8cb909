//! Reads a device's times from the CSV that `pqshake speed` wrote there.

use itertools::Itertools;
use pqshake_model::{ByOperation, Invalid, Nanos, Operation, OperationTime};

const NEEDED: [&str; 3] = ["algorithm", "operation", "us_p50"];
const HOW: &str = "give what `pqshake speed --format csv` printed on the device";

pub(crate) fn parse(text: &str) -> Result<ByOperation<OperationTime>, Invalid> {
    // A spreadsheet may have changed the delimiter, and put a title above the header.
    let is_header = |line: &str| NEEDED.iter().all(|name| line.to_lowercase().contains(name));
    let (skipped, header) =
        text.lines().find_position(|line| is_header(line)).ok_or_else(|| {
            Invalid(format!("it has no header with the columns {}; {HOW}", NEEDED.join(", ")))
        })?;
    let delimiter =
        [b',', b';', b'\t'].into_iter().max_by_key(|each| header.matches(*each as char).count());
    let body = text.lines().skip(skipped).join("\n");
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(delimiter.unwrap_or(b',')).flexible(true).trim(csv::Trim::All);
    let mut reader = builder.from_reader(body.as_bytes());
    let headings = reader.headers().map_err(|error| Invalid(format!("{error}; {HOW}")))?.clone();

    let mut times = ByOperation::new();
    for record in reader.records().flatten() {
        let line = skipped as u64 + record.position().map_or(0, csv::Position::line);
        let at_line = |problem: Invalid| Invalid(format!("line {line}: {problem}"));
        let field = |name: &str| {
            let index = headings.iter().position(|heading| heading.eq_ignore_ascii_case(name));
            index.and_then(|index| record.get(index)).unwrap_or_default()
        };
        // Files may have been joined, each with its header.
        if record.iter().all(str::is_empty) || record == headings || field("stack") == "rustls" {
            continue;
        }
        if record.len() < headings.len() - 1
            || record.iter().skip(headings.len()).any(|it| !it.is_empty())
        {
            let problem =
                format!("it has {} fields, and the header {}; {HOW}", record.len(), headings.len());
            return Err(at_line(Invalid(problem)));
        }
        let algorithm = field("algorithm");
        if algorithm.is_empty() {
            return Err(at_line(Invalid::new(
                "it names no algorithm; fill that in, or drop the line",
            )));
        }
        let operation = Operation::parse_loosely(field("operation")).map_err(at_line)?;
        // No handshake makes a signing key, and a curve's name may be a group's too.
        if operation == Operation::Keygen && field("role") == "signature" {
            continue;
        }
        let points = OperationTime::PERCENTILES.iter().filter_map(|(name, percent)| {
            let text = Some(field(&format!("us_{name}"))).filter(|text| !text.is_empty())?;
            Some(microseconds(text).map(|time| (*percent, time)))
        });
        let time = points.try_collect().and_then(OperationTime::of_percentiles).map_err(at_line)?;
        let known = times.entry(algorithm.to_string()).or_default().entry(operation);
        if *known.or_insert_with(|| time.clone()) != time {
            let problem = format!("{algorithm} has a second time for {operation}; keep one");
            return Err(at_line(Invalid(problem)));
        }
    }
    if times.is_empty() { Err(Invalid(format!("it has no times; {HOW}"))) } else { Ok(times) }
}

fn microseconds(text: &str) -> Result<Nanos, Invalid> {
    format!("{text}us").parse().map_err(|_| {
        Invalid(format!(
            "{text:?} is no number of microseconds; write a decimal point, and no thousands separator"
        ))
    })
}
