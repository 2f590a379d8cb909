//! The tables that a study can refer to, with the published figures attached.

use std::collections::BTreeMap;

use pqshake_model::{Keyword, Library};
use pqshake_results::analyses::Analyses;
use pqshake_results::{Estimate, Results, ResultsError, Value, share_interval};

use crate::frame::Frame;
use crate::published::Published;
use crate::{Study, sizes};

pqshake_model::keywords! {
    #[derive(Default)]
    Source, "source" {
        #[default]
        Summary = "summary",
        Speed = "speed",
        Profile = "profile",
        Sizes = "sizes",
        Independence = "independence",
        Flush = "flush",
        Loss = "loss",
        Ranking = "ranking",
        Amplification = "amplification",
    }
}

pub(crate) struct Data(BTreeMap<Source, Frame>);

impl Data {
    pub(crate) fn of(
        results: &Results,
        study: &Study,
        published: &[Published],
    ) -> Result<Self, ResultsError> {
        let mut frames = BTreeMap::from([
            (Source::Summary, summary(results)),
            (Source::Speed, speed(results)),
            (Source::Profile, profile(results)),
            (Source::Sizes, Frame::new(sizes::table())),
        ]);
        let indices: BTreeMap<usize, usize> =
            results.finished().map(|(planned, _)| planned.id).zip(0..).collect();
        let (analyses, wanted) = (Analyses { results }, study.sources());
        for source in Source::ALL {
            let rows = match source {
                Source::Summary | Source::Speed | Source::Profile | Source::Sizes => continue,
                _ if !wanted.contains(source) => Vec::new(),
                Source::Independence => analyses.independence(),
                Source::Flush => analyses.flush(),
                Source::Loss => analyses.loss(),
                Source::Ranking => analyses.ranking(),
                Source::Amplification => analyses.amplification()?,
            };
            let mut frame =
                frames[&Source::Summary].pick(rows.iter().map(|row| indices[&row.cell]));
            for (index, row) in rows.into_iter().enumerate() {
                for (name, value) in row.values {
                    frame.set(index, &name, value);
                }
            }
            frames.insert(*source, frame);
        }
        for frame in frames.values_mut() {
            for index in 0..frame.rows().count() {
                frame.set(index, "quick", study.quick.into());
            }
            for (name, sum) in &study.columns {
                sum.add_to(frame, name);
            }
            for table in published {
                table.attach_to(frame);
            }
        }
        Ok(Self(frames))
    }

    /// A warning if no table of the results has all the columns of this published one.
    pub(crate) fn missing_columns(&self, table: &Published) -> Option<String> {
        let lacking = |frame: &Frame| {
            table.columns().filter(|column| !frame.has(column)).cloned().collect::<Vec<_>>()
        };
        let columns = self.0.values().map(lacking).min_by_key(Vec::len)?;
        let columns = (!columns.is_empty()).then(|| columns.join(" or "))?;
        Some(format!("A published table is not compared, because the results have no {columns}."))
    }

    pub(crate) fn frame(&self, source: Source) -> &Frame {
        &self.0[&source]
    }
}

/// The summary, with columns for each algorithm's kind and its classical and post-quantum halves.
/// An algorithm that is not a hybrid counts as both halves.
fn summary(results: &Results) -> Frame {
    let (manifest, mut frame) = (&results.manifest, Frame::new(results.summary_table()));
    for (index, (planned, _)) in results.finished().enumerate() {
        for (role, info) in
            [("group", manifest.group(&planned.cell)), ("sig", manifest.sig(&planned.cell))]
        {
            let Some(info) = info else { continue };
            let half = |index: usize| Value::text(info.parts.get(index).unwrap_or(&info.name));
            frame.set(index, &format!("{role}_kind"), Value::text(&info.kind));
            frame.set(index, &format!("{role}_classical"), half(0));
            frame.set(index, &format!("{role}_post_quantum"), half(1));
        }
    }
    frame
}

fn speed(results: &Results) -> Frame {
    let mut frame = Frame::new(results.speed_table());
    frame.derive("ops_per_second", |row| rate(1e6, row.estimate("us_mean")));
    frame
}

/// The profiles, with `samples` and intervals as the other tables have them.
fn profile(results: &Results) -> Frame {
    let mut frame = Frame::new(results.profile_table());
    frame.derive("samples", |row| row.estimate("handshakes"));
    frame.derive("cpu_ms", |row| row.estimate("cpu_ms_mean"));
    frame.derive("handshakes_per_cpu_second", |row| rate(1e3, row.estimate("cpu_ms_mean")));
    for column in Library::ALL.iter().map(|library| format!("{library}_percent")) {
        frame.derive(&column, |row| {
            let (value, stacks) = (row.number(&column), row.number("stack_samples").unwrap_or(0.0));
            let own = (value.unwrap_or(0.0) / 100.0 * stacks).round() as u64;
            Estimate {
                value,
                ..share_interval(own, stacks as u64, results.manifest.plan.confidence)
            }
        });
    }
    frame
}

/// How many fit in a second, which is given in the time's unit.
fn rate(second: f64, Estimate { value, low, high }: Estimate) -> Estimate {
    let [value, low, high] =
        [value, high, low].map(|time| Some(second / time.filter(|time| *time > 0.0)?));
    Estimate { value, low, high }
}
