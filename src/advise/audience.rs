//! An audience file: networks with their shares, as a spreadsheet in any language saves them.

use std::path::Path;

use pqshake_model::{Invalid, Loss, Network};

use crate::error::Error;
use crate::files::read_text;

const MOST_NETWORKS: usize = 200;
const COLUMNS: [&str; 5] = ["name", "rtt", "loss", "rate", "share"];
const EXAMPLE: &str = "name,rtt,loss,rate,share";

/// Each network with its weight. The weights add up to 1.
pub(crate) fn read(path: &Path) -> Result<Vec<(Network, f64)>, Error> {
    let name = path.display().to_string();
    parse(&read_text(path)?).map_err(|(line, problem)| {
        Error::at(&line.map_or(name.clone(), |line| format!("{name}, line {line}")), problem)
    })
}

type Problem = (Option<usize>, Invalid);

/// One of [`COLUMNS`], and the unit that its heading gives to bare numbers.
type Heading = Option<(&'static str, String)>;

fn parse(text: &str) -> Result<Vec<(Network, f64)>, Problem> {
    let lines: Vec<(usize, &str)> = (1..).zip(text.lines()).collect();
    let header = |(place, (_, line)): (usize, &(usize, &str))| {
        let names = |delimiter: &u8| {
            let headings: Vec<Heading> =
                fields(line, *delimiter).iter().map(|field| heading(field)).collect();
            ["rtt", "share"]
                .iter()
                .all(|wanted| headings.iter().flatten().any(|(name, _)| name == wanted))
        };
        b",;\t|".iter().copied().find(names).map(|delimiter| (place, delimiter))
    };
    let missing = || {
        (None, Invalid(format!("no line names the columns rtt and share; begin with {EXAMPLE}")))
    };
    let (place, delimiter) = lines.iter().enumerate().find_map(header).ok_or_else(missing)?;
    let headings = headings(&fields(lines[place].1, delimiter))
        .map_err(|problem| (Some(lines[place].0), problem))?;
    if let Some((line, _)) = lines[..place]
        .iter()
        .find(|(_, line)| row(&fields(line, delimiter), &headings, delimiter).is_ok())
    {
        return Err((
            Some(*line),
            Invalid::new("this network stands above the columns' names; move it below them"),
        ));
    }
    let mut rows: Vec<(Network, f64, bool)> = Vec::new();
    for (number, line) in &lines[place + 1..] {
        let fields = fields(line, delimiter);
        if fields.iter().all(String::is_empty) || line.trim_start().starts_with("# ") {
            continue;
        }
        let row = row(&fields, &headings, delimiter).map_err(|problem| (Some(*number), problem))?;
        let problems = [
            (line.matches('"').count() % 2 == 1, "a quote is not closed on this line".to_string()),
            (
                rows.iter().any(|known| known.0.name == row.0.name),
                format!("{:?} is there twice; keep one, or rename it", row.0.name),
            ),
            (
                rows.first().is_some_and(|first| first.2 != row.2),
                "some shares have a % and some do not; write them all one way".into(),
            ),
            (
                rows.len() == MOST_NETWORKS,
                format!("there may be {MOST_NETWORKS} networks at most; merge the smallest"),
            ),
        ];
        if let Some((_, problem)) = problems.into_iter().find(|(applies, _)| *applies) {
            return Err((Some(*number), Invalid(problem)));
        }
        rows.push(row);
    }
    let total: f64 = rows.iter().map(|(_, share, _)| share).sum();
    match rows.first() {
        _ if total == 0.0 => Err((None, Invalid::new("it has no network with a share above 0"))),
        Some((.., true)) if (total - 100.0).abs() > 2.0 => Err((
            None,
            Invalid(format!(
                "its shares add up to {}%; add the missing networks, or give plain weights",
                (total * 100.0).round() / 100.0
            )),
        )),
        _ => Ok(rows
            .into_iter()
            .filter(|(_, share, _)| *share > 0.0)
            .map(|(network, share, _)| (network, share / total))
            .collect()),
    }
}

fn fields(line: &str, delimiter: u8) -> Vec<String> {
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .delimiter(delimiter)
        .from_reader(line.as_bytes());
    let record = reader.records().next().and_then(Result::ok).unwrap_or_default();
    record
        .iter()
        .map(|field| field.trim().trim_matches('"').replace(['\u{a0}', '\u{202f}'], " "))
        .collect()
}

/// Such as `RTT (ms)`, `loss_percent` or `rate`.
fn heading(text: &str) -> Heading {
    let lower = text.trim_start_matches(['#', ' ']).to_lowercase().replace("network", "name");
    let (name, rest) = COLUMNS.iter().find_map(|name| Some((*name, lower.strip_prefix(name)?)))?;
    let unit = rest.trim_matches([' ', '_', '-', '(', ')', '[', ']']).replace("percent", "%");
    // Only its letter case tells bytes from bits.
    let is_bytes = text.contains("B/s") && !text.contains("B/S") || text.contains("Bps");
    (rest.is_empty() || !rest.starts_with(char::is_alphabetic))
        .then(|| (name, if is_bytes { "B/s".into() } else { unit }))
}

fn headings(fields: &[String]) -> Result<Vec<Heading>, Invalid> {
    let headings: Vec<Heading> = fields.iter().map(|field| heading(field)).collect();
    if let Some((unknown, _)) =
        fields.iter().zip(&headings).find(|(field, heading)| heading.is_none() && !field.is_empty())
    {
        return Err(Invalid::unknown("column", unknown, COLUMNS));
    }
    match COLUMNS
        .iter()
        .map(|name| (name, headings.iter().flatten().filter(|(known, _)| known == name).count()))
        .find(|(_, count)| *count != 1)
    {
        Some((name, 0)) => {
            Err(Invalid(format!("the column {name} is missing; begin with {EXAMPLE}")))
        }
        Some((name, _)) => Err(Invalid(format!("the column {name} is there twice; keep one"))),
        None => Ok(headings),
    }
}

/// The network, its share, and whether that is a percentage.
fn row(
    fields: &[String],
    headings: &[Heading],
    delimiter: u8,
) -> Result<(Network, f64, bool), Invalid> {
    let needed = headings.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
    if fields.len() < needed || fields.iter().skip(needed).any(|field| !field.is_empty()) {
        let hint = if delimiter == b',' && fields.len() > needed {
            "; a decimal comma needs quotes, or semicolons between the fields"
        } else {
            ""
        };
        return Err(Invalid(format!(
            "it has {} fields, and the header {needed}{hint}",
            fields.len()
        )));
    }
    let (mut network, mut share) = (Network::ideal(), (0.0, false));
    for (field, (name, unit)) in
        fields.iter().zip(headings).filter_map(|(field, heading)| Some((field, heading.as_ref()?)))
    {
        let mut read = || {
            let text = || quantity(field, unit, delimiter);
            match *name {
                "rate" if field.is_empty() || field.eq_ignore_ascii_case("unlimited") => {}
                _ if field.is_empty() => return Err(Invalid::new("it is empty")),
                "name" => network.name.clone_from(field),
                "rtt" => network.rtt = text()?.parse()?,
                "loss" => network.loss = Loss::Random(text()?.parse()?),
                "rate" => network.rate = Some(text()?.parse()?),
                _ => {
                    let text = text()?;
                    let number = text
                        .trim_end_matches(['%', ' '])
                        .parse()
                        .ok()
                        .filter(|number| (0.0..1e15).contains(number));
                    share = (
                        number.ok_or_else(|| {
                            Invalid(format!("{field:?} is no share; give one such as 40% or 0.4"))
                        })?,
                        text.ends_with('%'),
                    );
                }
            }
            Ok(())
        };
        read().map_err(|problem| Invalid(format!("{name}: {problem}")))?;
    }
    Ok((network, share.0, share.1))
}

/// With a decimal point, and a unit.
fn quantity(field: &str, unit: &str, delimiter: u8) -> Result<String, Invalid> {
    let (number, own_unit) = field.split_at(
        field.find(|c: char| !c.is_ascii_digit() && c != '.' && c != ',').unwrap_or(field.len()),
    );
    let could_be_thousands = |mark: char| {
        number.split_once(mark).is_some_and(|(whole, rest)| {
            rest.len() == 3 && !whole.is_empty() && !whole.starts_with('0')
        })
    };
    if could_be_thousands(',') || (delimiter == b';' && could_be_thousands('.')) {
        return Err(Invalid(format!(
            "{field:?} may have a thousands separator or three decimals; write it without the one, or with other than three"
        )));
    }
    Ok(format!("{}{}", number.replace(',', "."), if own_unit.is_empty() { unit } else { own_unit }))
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str =
        "name,rtt,loss,rate,share\nhome,20.5ms,0.5%,50mbit,62.5%\nfar,300ms,2%,,37.5%\n";

    #[test]
    fn spreadsheets_of_any_language_give_the_clean_files_networks() {
        let clean = parse(CLEAN).unwrap();
        assert_eq!(
            (clean[0].0.describe(), clean[0].1),
            ("20.5ms RTT, 0.5% loss, 50mbit".into(), 0.625)
        );
        for text in [
            "name;rtt;loss;rate;share\nhome;20,5 ms;0,5 %;50 Mbit/s;62,5 %\nfar;300ms;2%;;37,5%",
            "Our users, by share,,,,\n,,,,\nNAME,RTT,Loss,Rate,Share\n\nhome,20.5MS,0.5%,50MBIT,62.5%\n,,,,\nfar,300ms,2%,unlimited,37.5%\n\n",
            "sep=;\nShare;Network;RTT (ms);loss_percent;Rate [Mbps];\n5;home;20,5;0,5;50;\n3;far;300;2;;\n",
            "name\trtt\tloss\trate\tshare\n\"home\"\t\"20,5ms\"\t0.5%\t50mbit\t0.625\nfar\t0.3s\t2%\t\t0.375",
        ] {
            assert_eq!(parse(text), Ok(clean.clone()), "{text}");
        }
    }

    #[test]
    fn what_could_be_misread_is_refused_with_its_cause() {
        for (from, to, cause) in [
            ("20.5ms", "20,5ms", "decimal comma needs quotes"),
            ("300ms", "\"1,200ms\"", "thousands separator"),
            ("0.5%", "0.005", "needs the unit %"),
            ("37.5%", "0.375", "all one way"),
            ("62.5%", "6%", "add up to 43.5%"),
            ("far", "home", "twice"),
            ("rate", "rate (MB/s)", "bytes"),
            ("rate", "jitter", "unknown column"),
            (",,37.5%", "", "3 fields"),
        ] {
            let text = CLEAN
                .replace(from, to)
                .replace("50mbit", if cause == "bytes" { "50" } else { "50mbit" });
            assert!(parse(&text).is_err_and(|(_, problem)| problem.0.contains(cause)), "{text}");
        }
    }
}
