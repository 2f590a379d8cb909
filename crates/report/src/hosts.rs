//! The verdicts of `probe`, for people.

use std::collections::BTreeMap;

use itertools::Itertools;
use pqshake_model::{Keyword, TransportKind};
use pqshake_results::{Assessment, Finding, HostVerdict, Results};

use crate::section::text_table;
use crate::{Chapter, Section, Topic, group_by, grouped, join, plural};

/// One host's verdict, and all its findings.
pub fn verdict_section(server: &str, assessment: &Assessment) -> Section {
    let Assessment { verdict, browser_groups, findings, .. } = assessment;
    let browsers = match browser_groups.is_empty() {
        true => String::new(),
        false => format!(" From a browser's offer it picks {}.", browser_groups.join(" or ")),
    };
    Section {
        caption: vec![format!("Verdict for {}: {verdict}.{browsers}", assessment.title(server))],
        findings: findings
            .iter()
            .map(|it| format!("{} {}", sentence(&it.detail), sentence(&it.remedy)))
            .collect(),
        ..Section::default()
    }
}

/// A sentence for each transport, with the number of hosts that have each verdict, the best first.
pub fn describe_tally(results: &Results) -> String {
    let (tally, has_quic) = (results.tally(), has_quic(results));
    let describe = |(transport, counts): (&TransportKind, &BTreeMap<HostVerdict, usize>)| {
        let each =
            counts.iter().rev().map(|(verdict, n)| format!("{} {verdict}", grouped(*n as f64)));
        let hosts = plural(counts.values().sum::<usize>() as u64, "host");
        let over = if has_quic { format!(" over {}", transport.title()) } else { String::new() };
        format!("{hosts}{over}: {}.", join(each, ", "))
    };
    if tally.is_empty() { "0 hosts.".into() } else { join(tally.iter().map(describe), " ") }
}

/// A short row for each host, the tally, and each remedy once.
pub(crate) fn list(results: &Results) -> Option<Section> {
    let hosts = Some(results.hosts()).filter(|hosts| !hosts.is_empty())?;
    let has_quic = has_quic(results);
    let row = |(server, assessment): &(&str, &Assessment)| {
        let kinds = assessment.findings.iter().map(|finding| &*finding.kind);
        let kinds = kinds.filter(|kind| *kind != assessment.verdict.name()).unique();
        let mut row = first_columns(server, assessment, has_quic);
        row.push(("findings", join(kinds, ", ")));
        row
    };
    Some(Section {
        table: text_table(hosts.iter().map(row)),
        legend: vec![describe_tally(results)],
        findings: remedies(&hosts),
        ..Section::default()
    })
}

pub(crate) fn tally(results: &Results) -> Option<Section> {
    let tally = Some(results.tally()).filter(|tally| !tally.is_empty())?;
    let has_quic = has_quic(results);
    let row = |verdict: &HostVerdict| {
        let mut row = vec![("verdict", verdict.to_string())];
        for (transport, counts) in &tally {
            let hosts = grouped(counts.get(verdict).copied().unwrap_or(0) as f64);
            row.push((if has_quic { transport.title() } else { "hosts" }, hosts));
        }
        row.push(("the host", verdict.meaning().into()));
        row
    };
    let caption = "What a browser gets from each host, measured by probe. A host has the worst verdict that applies.";
    Some(Section {
        table: text_table(HostVerdict::ALL.iter().rev().map(row)),
        ..Section::note(caption.into())
    })
}

/// The page's first findings and chapters. It has room for each finding in full.
pub(crate) fn lead(results: &Results) -> (Vec<String>, Vec<Chapter>) {
    let (hosts, has_quic) = (results.hosts(), has_quic(results));
    match &hosts[..] {
        [] => return Default::default(),
        [(server, assessment)] => {
            let Section { caption, findings, .. } = verdict_section(server, assessment);
            return ([caption, findings].concat(), Vec::new());
        }
        _ => {}
    }
    let row = |(server, assessment): &(&str, &Assessment)| {
        let each = |part: fn(&Finding) -> &String| {
            join(assessment.findings.iter().map(part).unique().map(|it| sentence(it)), " ")
        };
        let mut row = first_columns(server, assessment, has_quic);
        row.extend([
            ("findings", each(|finding| &finding.detail)),
            ("remedy", each(|finding| &finding.remedy)),
        ]);
        row
    };
    let all = Section { table: text_table(hosts.iter().map(row)), ..Section::default() };
    let mut chapters = [(Topic::Tally, Vec::from_iter(tally(results))), (Topic::Hosts, vec![all])];
    Section::mark_partial(chapters.iter_mut().flat_map(|(_, sections)| sections), results);
    let chapters =
        chapters.map(|(topic, sections)| Chapter::new(topic.title(), Vec::new(), sections));
    ([vec![describe_tally(results)], remedies(&hosts)].concat(), chapters.into())
}

/// Each kind of finding with its number of hosts and its remedy, the worst first.
fn remedies(hosts: &[(&str, &Assessment)]) -> Vec<String> {
    let all = hosts
        .iter()
        .flat_map(|(server, it)| it.findings.iter().map(move |finding| (finding, server)));
    let all = all.sorted_by_key(|(finding, _)| finding.verdict.unwrap_or(HostVerdict::Ready));
    let describe = |((kind, remedy), found): ((_, _), Vec<(_, _)>)| {
        let hosts = found.iter().unique_by(|(_, server)| *server).count();
        format!("{kind} ({}): {remedy}.", plural(hosts as u64, "host"))
    };
    group_by(all, |(finding, _)| (&finding.kind, &finding.remedy))
        .into_iter()
        .map(describe)
        .collect()
}

/// The transport is shown only where it is not always TCP.
fn has_quic(results: &Results) -> bool {
    results.tally().contains_key(&TransportKind::Quic)
}

fn first_columns(
    server: &str,
    assessment: &Assessment,
    has_quic: bool,
) -> Vec<(&'static str, String)> {
    let mut row = vec![("server", server.to_string())];
    row.extend(has_quic.then(|| ("transport", assessment.transport.to_string())));
    row.extend([
        ("verdict", assessment.verdict.to_string()),
        ("browser gets", browser_gets(assessment)),
    ]);
    row
}

fn browser_gets(assessment: &Assessment) -> String {
    match &assessment.browser_groups[..] {
        [] => "-".into(),
        [group] => group.clone(),
        _ => "varies".into(),
    }
}

/// With a capital and a full stop.
pub fn sentence(text: &str) -> String {
    let mut letters = text.chars();
    format!("{}{}.", letters.next().unwrap_or_default().to_uppercase(), letters.as_str())
}
