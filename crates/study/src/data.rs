//! The tables that a study can speak of, with the published figures attached.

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
    /// An analysis is worked out only if it is `wanted`.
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
            published.iter().for_each(|table| table.attach_to(frame));
        }
        let places: BTreeMap<usize, usize> =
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
            let mut frame = frames[&Source::Summary].pick(rows.iter().map(|row| places[&row.cell]));
            for (place, row) in rows.into_iter().enumerate() {
                row.values.into_iter().for_each(|(name, value)| frame.set(place, &name, value));
            }
            frames.insert(*source, frame);
        }
        Ok(Self(frames))
    }

    /// Why the table is set beside nothing, if its columns are the reason.
    pub(crate) fn misfit(&self, table: &Published) -> Option<String> {
        let lacking = |frame: &Frame| {
            table.columns().filter(|column| !frame.has(column)).cloned().collect::<Vec<_>>()
        };
        let fewest = self
            .0
            .values()
            .map(lacking)
            .min_by_key(Vec::len)
            .filter(|columns| !columns.is_empty())?;
        Some(format!(
            "A published table is not compared, because the results have no {}.",
            fewest.join(" or ")
        ))
    }

    pub(crate) fn frame(&self, source: Source) -> &Frame {
        &self.0[&source]
    }
}

/// With each algorithm's kind, and its halves. One that is no hybrid is both its halves.
fn summary(results: &Results) -> Frame {
    let (manifest, mut frame) = (&results.manifest, Frame::new(results.summary_table()));
    for (place, (planned, _)) in results.finished().enumerate() {
        for (role, info) in
            [("group", manifest.group(&planned.cell)), ("sig", manifest.sig(&planned.cell))]
        {
            let Some(info) = info else { continue };
            let half = |index: usize| Value::text(info.parts.get(index).unwrap_or(&info.name));
            frame.set(place, &format!("{role}_kind"), Value::text(&info.kind));
            frame.set(place, &format!("{role}_classical"), half(0));
            frame.set(place, &format!("{role}_post_quantum"), half(1));
        }
    }
    frame
}
