//! An audience file: networks with their shares, as a spreadsheet in any language saves them.

mod numbers;
mod sheet;

use std::path::Path;

use pqshake_model::{Error, Invalid, Loss, Network, Result, UpRate};
use pqshake_plan::read_text;
use sheet::{Column, Problem, Record, Sheet};

const MAX_NETWORKS: usize = 200;
/// What spreadsheets call their row of sums.
const TOTALS: [&str; 16] = [
    "total",
    "totals",
    "grand total",
    "subtotal",
    "sum",
    "gesamt",
    "gesamtergebnis",
    "summe",
    "total général",
    "total general",
    "totale",
    "totaal",
    "итого",
    "合计",
    "合計",
    "총합계",
];

#[derive(Debug, PartialEq)]
pub struct Audience {
    /// Each with its weight. The weights add up to 1.
    pub networks: Vec<(Network, f64)>,
    pub warnings: Vec<String>,
}

pub fn read(path: &Path) -> Result<Audience> {
    let name = path.display().to_string();
    let mut audience = parse(&read_text(path)?).map_err(|(line, problem)| {
        Error::at(&line.map_or(name.clone(), |line| format!("{name}, line {line}")), problem)
    })?;
    for warning in &mut audience.warnings {
        *warning = format!("{name}, {warning}");
    }
    Ok(audience)
}

struct Row {
    line: usize,
    network: Network,
    share: f64,
    is_percentage: bool,
}

fn parse(text: &str) -> Result<Audience, Problem> {
    let sheet = Sheet::parse(text)?;
    if let Some(title) = sheet.titles.iter().find(|title| row(&sheet, title).is_ok()) {
        let problem = "this network stands above the columns' names; move it below them";
        return Err((Some(title.line), Invalid::new(problem)));
    }
    let (mut rows, mut warnings) = (Vec::<Row>::new(), Vec::new());
    let mut last_total = None;
    for heading in sheet.unused_headings() {
        warnings.push(format!("line {}: the column {heading:?} is not used", sheet.header.line));
    }
    for record in &sheet.rows {
        let at_line = |problem| (Some(record.line), problem);
        check_quotes(&sheet, record).map_err(at_line)?;
        let name = sheet.field(record, "name").unwrap_or_default();
        let word = name.trim_end_matches([':', ' ']).to_lowercase();
        if TOTALS.contains(&&*word) && sheet.rows.len() > 1 {
            last_total = row(&sheet, record).ok();
            continue;
        }
        let parsed = row(&sheet, record);
        if record.text.starts_with('#') && parsed.is_ok() {
            let fate = match record.is_comment() {
                true => "is skipped as a comment; if it is a network, put its name in quotes",
                false => "is read as a network; if it is a comment, put a space after the #",
            };
            warnings.push(format!("line {}: {name:?} {fate}", record.line));
        }
        if !record.is_comment() {
            let row = parsed.map_err(at_line)?;
            check_beside(&row, &rows).map_err(at_line)?;
            rows.push(row);
        }
    }
    let total = check_shares(&rows)?;
    if let Some(row) = last_total.filter(|row| !is_near(row.share, total, 0.02)) {
        warnings.push(format!(
            "line {}: {:?} is skipped as a total, but is not the others' sum; if it is a network, rename it",
            row.line, row.network.name
        ));
    }
    let rows = rows.into_iter().filter(|row| row.share > 0.0);
    Ok(Audience { networks: rows.map(|row| (row.network, row.share / total)).collect(), warnings })
}

/// A stray quote joins the lines after it into one field.
fn check_quotes(sheet: &Sheet, record: &Record) -> Result<(), Invalid> {
    let is_a_row = |line: &str| {
        let records = sheet::records(&line.replace('"', ""), sheet.delimiter);
        records.iter().any(|record| row(sheet, record).is_ok())
    };
    let is_unpaired = record.text.matches('"').count() % 2 == 1 && !record.is_comment();
    if is_unpaired || record.text.lines().filter(|line| is_a_row(line)).count() > 1 {
        return Err(Invalid::new("a quote on this line is not closed; close or remove it"));
    }
    Ok(())
}

fn check_beside(row: &Row, earlier: &[Row]) -> Result<(), Invalid> {
    let name = &row.network.name;
    Err(Invalid(if earlier.iter().any(|known| known.network.name == *name) {
        format!("{name:?} is there twice; keep one, or rename it")
    } else if earlier.first().is_some_and(|first| first.is_percentage != row.is_percentage) {
        "some shares have a % and some do not; write them all one way".into()
    } else if earlier.len() == MAX_NETWORKS {
        format!("there may be {MAX_NETWORKS} networks at most; merge the smallest")
    } else {
        return Ok(());
    }))
}

/// Refuses shares that cannot be meant as they stand, and returns their sum.
fn check_shares(rows: &[Row]) -> Result<f64, Problem> {
    let total: f64 = rows.iter().map(|row| row.share).sum();
    if total == 0.0 {
        return Err((None, Invalid::new("it has no network with a share above 0")));
    }
    if rows[0].is_percentage && (total - 100.0).abs() <= 2.0 {
        return Ok(total);
    }
    if let Some(row) = total_by_another_name(rows) {
        let problem = format!(
            "{:?} seems to sum up the other rows; remove it, or if it is a network, give the shares as percentages",
            row.network.name
        );
        return Err((Some(row.line), Invalid(problem)));
    }
    if rows[0].is_percentage {
        let total = (total * 100.0).round() / 100.0;
        let problem = format!(
            "its shares add up to {total}%; add the missing networks, or give plain weights"
        );
        return Err((None, Invalid(problem)));
    }
    Ok(total)
}

/// A first or last row whose share is the others' sum, and whose RTT is their mean or sum.
fn total_by_another_name(rows: &[Row]) -> Option<&Row> {
    let sums_up = |(row, others): &(&Row, &[Row])| {
        let sum = |value: fn(&Row) -> f64| others.iter().map(value).sum::<f64>();
        let (shares, rtts) = (sum(|row| row.share), sum(|row| row.network.rtt.as_ms()));
        let weighted = sum(|row| row.share * row.network.rtt.as_ms()) / shares;
        // Where all have one RTT, that it is also the mean says nothing.
        others.iter().any(|other| other.network.rtt != others[0].network.rtt)
            && is_near(row.share, shares, 0.002)
            && [weighted, rtts / others.len() as f64, rtts]
                .into_iter()
                .any(|rtt| is_near(row.network.rtt.as_ms(), rtt, 0.025))
    };
    [rows.split_last()?, rows.split_first()?].into_iter().find(sums_up).map(|(row, _)| row)
}

fn is_near(value: f64, target: f64, tolerance: f64) -> bool {
    (value - target).abs() <= tolerance * target
}

fn row(sheet: &Sheet, record: &Record) -> Result<Row, Invalid> {
    let (fields, needed) = (&record.fields, sheet.columns.len());
    // A stray comma pushes the last value into an unused column, and only the count shows it.
    let has_shifted =
        fields.len() > sheet.header.fields.len() && sheet.unused_headings().next().is_some();
    if fields.len() < needed
        || has_shifted
        || fields[needed..].iter().any(|field| !field.is_empty())
    {
        let hint = match sheet.delimiter == b',' && fields.len() > needed {
            true => "; a decimal comma needs quotes, or semicolons between the fields",
            false => "",
        };
        return Err(Invalid(format!(
            "it has {} fields, and the header {needed}{hint}",
            fields.len()
        )));
    }
    let mut row =
        Row { line: record.line, network: Network::ideal(), share: 0.0, is_percentage: false };
    for (field, column) in fields.iter().zip(&sheet.columns) {
        if let Some(column) = column {
            row.set(column, field)
                .map_err(|problem| Invalid(format!("{}: {problem}", column.name)))?;
        }
    }
    Ok(row)
}

impl Row {
    fn set(&mut self, column: &Column, field: &str) -> Result<(), Invalid> {
        let quantity = || column.notation.quantity(field, &column.unit);
        match column.name {
            "rate" if field.is_empty() || field.eq_ignore_ascii_case("unlimited") => {}
            "up_rate" if field.is_empty() => {}
            "up_rate" if field.eq_ignore_ascii_case("unlimited") => {
                self.network.up_rate = UpRate::Own(None)
            }
            _ if field.is_empty() => return Err(Invalid::new("it is empty")),
            "name" => self.network.name = field.into(),
            "rtt" => self.network.rtt = quantity()?.parse()?,
            "loss" => self.network.loss = Loss::Random(quantity()?.parse()?),
            "rate" => self.network.down_rate = Some(quantity()?.parse()?),
            "up_rate" => self.network.up_rate = UpRate::Own(Some(quantity()?.parse()?)),
            _ => {
                let text = quantity()?;
                let number = text.trim_end_matches(['%', ' ']).parse().ok();
                self.share =
                    number.filter(|number| (0.0..1e15).contains(number)).ok_or_else(|| {
                        Invalid(format!("{field:?} is no share; give one such as 40% or 0.4"))
                    })?;
                self.is_percentage = text.ends_with('%');
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str =
        "name,rtt,loss,rate,share\nhome,20.5ms,0.5%,50mbit,62.5%\nfar,300ms,2%,,37.5%\n";

    #[test]
    fn an_uplink_may_have_a_rate_of_its_own() {
        let text = "name,rtt,loss,rate,Up rate (kbit),share\na,9ms,0,5mbit,384,1\nb,9ms,0,5mbit,,1";
        let networks = parse(text).unwrap().networks;
        let described = networks.iter().map(|(network, _)| network.describe());
        assert!(described.eq(["9ms RTT, 5mbit down, 384kbit up", "9ms RTT, 5mbit"]));
    }

    #[test]
    fn spreadsheets_of_any_language_give_the_clean_files_networks() {
        let clean = parse(CLEAN).unwrap().networks;
        assert_eq!(
            (clean[0].0.describe(), clean[0].1),
            ("20.5ms RTT, 0.5% loss, 50mbit".into(), 0.625)
        );
        for text in [
            "name;rtt;loss;rate;share\nhome;20,5 ms;0,5 %;50 Mbit/s;62,5 %\nfar;300ms;2%;;37,5%",
            "Our users, by share,,,,\n,,,,\nNAME,RTT,Loss,Rate,Share\n\nhome,20.5MS,0.5%,50MBIT,62.5%\n,,,,\nfar,300ms,2%,unlimited,37.5%\n\n",
            "sep=;\nShare;Network;RTT (ms);loss_percent;Rate [Mbps];\n5;home;20,5;0,5;50;\n3;far;300;2;;\n",
            "name\trtt\tloss\trate\tshare\n\"home\"\t\"20,5ms\"\t0.5%\t50mbit\t0.625\nfar\t0.3s\t2%\t\t0.375",
            "name,\"RTT\n(ms)\",loss,rate,share\n# a note\nhome,20.5,0.5%,50mbit,5\nfar,300,2%,,3\nTOTAL:,,,,8",
            "name;rtt;loss;rate;share\nGesamt;;;;\nhome;20,5ms;0,500%;50.000.000 bit/s;1.250,0\nfar;300,000ms;2%;;750",
            "name,rtt,loss,rate,share\nhome,20.500ms,0.5%,50mbit,5 000\nfar,300ms,2%,,3'000",
            "name,rtt（ms）,loss %,rate,share\nhome,2.05E+01,5e-1,50mbit,1.250E+06\nfar,300,2,,750000",
            "name,rtt (ms),loss,rate,share\nhome,20.500,0.5%,50mbit,5.000\nfar,300.0,2%,,3.000",
        ] {
            let expected = Audience { networks: clean.clone(), warnings: Vec::new() };
            assert_eq!(parse(text), Ok(expected), "{text}");
        }
    }

    #[test]
    fn what_could_be_misread_is_refused_with_its_cause() {
        for (from, to, cause) in [
            ("20.5ms", "20,5ms", "decimal comma needs quotes"),
            ("300ms", "\"1,200ms\"", "write 1200 or 1,2000"),
            ("62.5%\nfar,300ms,2%,,37.5%", "50.000\nfar,300ms,2%,,800", "thousands separator"),
            ("300ms", "3 00ms", "no number"),
            ("300ms", "1.2.3ms", "no number"),
            ("home", "\"home", "quote"),
            (
                "home,20.5ms,0.5%,50mbit,62.5%\nfar",
                "\"home,20.5ms,0.5%,50mbit,62.5%\nfar\"",
                "quote",
            ),
            ("62.5%\nfar,300ms,2%,,37.5%", "5\nfar,300ms,2%,,3\nEveryone,125ms,1%,,8", "sum up"),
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

    #[test]
    fn a_network_may_have_half_of_all_users() {
        let text = "name,rtt,loss,rate,share\nhome,20ms,0,,50\nmobile,90ms,0,,30\nfar,300ms,0,,20";
        assert_eq!(parse(text).unwrap().networks.len(), 3);
    }

    #[test]
    fn a_row_that_may_be_meant_another_way_gets_a_warning() {
        for (name, networks, warning) in [
            ("# 3g", 2, "skipped as a comment"),
            ("#3g", 3, "read as a network"),
            ("Total", 2, "not the others' sum"),
        ] {
            let text = format!("name,rtt,loss,rate,share\na,9ms,0,,5\nb,9ms,0,,4\n{name},9ms,0,,1");
            let audience = parse(&text).unwrap();
            assert_eq!(audience.networks.len(), networks);
            assert!(audience.warnings[0].contains(warning), "{audience:?}");
        }
    }

    #[test]
    fn another_column_is_named_and_cannot_hide_a_stray_comma() {
        let text = "name,rtt ms,loss %,rate mbit,share,notes\nhome,20.5,1,50,7,";
        assert_eq!(parse(text).unwrap().warnings, ["line 1: the column \"notes\" is not used"]);
        assert!(
            parse(&text.replace('.', ","))
                .is_err_and(|(_, problem)| problem.0.contains("decimal comma"))
        );
    }

    #[test]
    fn lines_are_counted_through_blank_rows_and_quoted_line_breaks() {
        let text = "name,rtt,loss,rate,share\n\n\"a\nb\",20ms,0,,1\n\n\nfar,300,0,,1";
        assert_eq!(parse(text).unwrap_err().0, Some(7));
    }
}
