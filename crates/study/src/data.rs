//! The tables that a study can refer to, with the published figures attached.

use std::collections::BTreeMap;

use pqshake_model::Keyword;
use pqshake_results::analyses::Analyses;
use pqshake_results::{Results, ResultsError, Value};

use crate::frame::Frame;
use crate::published::Published;

pqshake_model::keywords! {
    #[derive(Default)]
    Source, "source" {
        #[default]
        Summary = "summary",
        Speed = "speed",
        Profile = "profile",
        Independence = "independence",
        Flush = "flush",
        Loss = "loss",
        Ranking = "ranking",
        Amplification = "amplification",
    }
}

pub(crate) struct Data(BTreeMap<Source, Frame>);

impl Data {
    /// An analysis is computed only if it is `wanted`.
    pub(crate) fn of(
        results: &Results,
        published: &[Published],
        wanted: &[Source],
    ) -> Result<Self, ResultsError> {
        let mut frames = BTreeMap::from([
            (Source::Summary, summary(results)),
            (Source::Speed, Frame::new(results.speed_table())),
            (Source::Profile, Frame::new(results.profile_table())),
        ]);
        for frame in frames.values_mut() {
            for table in published {
                table.attach_to(frame);
            }
        }
        let indices: BTreeMap<usize, usize> =
            results.finished().map(|(planned, _)| planned.id).zip(0..).collect();
        let analyses = Analyses { results };
        for source in Source::ALL {
            let rows = match source {
                Source::Summary | Source::Speed | Source::Profile => continue,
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
