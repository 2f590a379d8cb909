//! The verdicts of `probe`, for people.

use itertools::Itertools;
use pqshake_model::Keyword;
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
        caption: vec![format!("Verdict for {server}: {verdict}.{browsers}")],
        findings: findings
            .iter()
            .map(|it| format!("{} {}", sentence(&it.detail), sentence(&it.remedy)))
            .collect(),
        ..Section::default()
    }
}

/// A sentence with the number of hosts that have each verdict, the best first.
pub fn describe_tally(results: &Results) -> String {
    let tally = results.tally();
    let each =
        tally.iter().rev().map(|(verdict, hosts)| format!("{} {verdict}", grouped(*hosts as f64)));
    join([plural(tally.values().sum::<usize>() as u64, "host"), join(each, ", ")], ": ") + "."
}

/// A short row for each host, the tally, and each remedy once.
pub(crate) fn list(results: &Results) -> Option<Section> {
    let hosts = Some(results.hosts()).filter(|hosts| !hosts.is_empty())?;
    let row = |(server, assessment): &(&str, &Assessment)| {
        let kinds = assessment.findings.iter().map(|finding| &*finding.kind);
        let kinds = kinds.filter(|kind| *kind != assessment.verdict.name()).unique();
        vec![
            ("server", server.to_string()),
            ("verdict", assessment.verdict.to_string()),
            ("browser gets", browser_gets(assessment)),
            ("findings", join(kinds, ", ")),
        ]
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
    let row = |verdict: &HostVerdict| {
        let hosts = grouped(tally.get(verdict).copied().unwrap_or(0) as f64);
        vec![
            ("verdict", verdict.to_string()),
            ("hosts", hosts),
            ("the host", verdict.meaning().into()),
        ]
    };
    let caption = "What a browser gets from each host, measured by probe. A host has the worst verdict that applies.";
    Some(Section {
        table: text_table(HostVerdict::ALL.iter().rev().map(row)),
        ..Section::note(caption.into())
    })
}

/// The page's first findings and chapters. It has room for each finding in full.
pub(crate) fn lead(results: &Results) -> (Vec<String>, Vec<Chapter>) {
    let hosts = results.hosts();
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
        vec![
            ("server", server.to_string()),
            ("verdict", assessment.verdict.to_string()),
            ("browser gets", browser_gets(assessment)),
            ("findings", each(|finding| &finding.detail)),
            ("remedy", each(|finding| &finding.remedy)),
        ]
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
