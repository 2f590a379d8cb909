//! The figures that a run's axes allow, each with few enough things in it to be read.

mod bars;
mod curves;
mod flame;
mod maps;
mod plain;
mod style;
mod timeline;

use kuva::backend::pdf::PdfBackend;
use kuva::backend::svg::SvgBackend;
use kuva::render::render::{Primitive, Scene, TextAnchor};
use pqshake_model::{Cell, Loss, Metric};
use pqshake_results::analyses::Analyses;
use pqshake_results::{Results, ResultsError, Statistics};

use crate::Chapter;
use crate::labels::{Axis, describe, varying, with_main_axes};
use crate::overview::Entry;

pub struct Figure {
    pub(crate) kind: String,
    /// For its files: its kind and a number.
    pub(crate) name: String,
    pub(crate) caption: String,
    /// What it was drawn from, where other tools can read that.
    pub(crate) source: Option<String>,
    scene: Scene,
}

impl Figure {
    fn new(kind: &str, caption: String, scene: Scene) -> Self {
        Self { kind: kind.into(), name: kind.into(), caption, source: None, scene }
    }

    /// A figure is used apart from its report, so it has to say so itself. It says it once.
    pub(crate) fn mark_partial(&mut self) {
        const NOTE: &str = "Partial results: some of the plan's cells are missing";
        let Scene { elements, height, .. } = &mut self.scene;
        if matches!(elements.last(), Some(Primitive::Text { content, .. }) if content == NOTE) {
            return;
        }
        *height += 20.0;
        elements.push(Primitive::Text {
            x: 8.0,
            y: *height - 6.0,
            content: NOTE.into(),
            size: 12,
            anchor: TextAnchor::Start,
            rotate: None,
            bold: true,
            color: None,
        });
    }

    pub(crate) fn svg(&self) -> String {
        SvgBackend::new().render_scene(&self.scene)
    }

    pub(crate) fn pdf(&self) -> Result<Vec<u8>, String> {
        PdfBackend::new().render_scene(&self.scene)
    }

    /// To stand beside others in a page, and shrink with it. Text has its quotes escaped, so only
    /// attributes can match.
    pub(crate) fn inline_svg(&self) -> String {
        let Scene { width, height, .. } = self.scene;
        let svg = self
            .svg()
            .replace(" id=\"", &format!(" id=\"{}-", self.name))
            .replace("=\"url(#", &format!("=\"url(#{}-", self.name));
        let view = if svg.contains("viewBox=\"") {
            String::new()
        } else {
            format!(" viewBox=\"0 0 {width} {height}\"")
        };
        svg.replacen("<svg", &format!("<svg role=\"img\"{view}"), 1)
    }
}

/// One experiment's cells.
struct Subject<'a> {
    results: &'a Results,
    entries: Vec<Entry<'a>>,
    metric: Metric,
    /// Those that vary, and the main ones.
    axes: Vec<Axis>,
}

pub(crate) fn chapters(analyses: Analyses) -> Result<Vec<Chapter>, ResultsError> {
    let (results, mut chapters) = (analyses.results, Vec::new());
    let experiments = &results.manifest.plan.experiments;
    // Many experiments share the room that one would have.
    let room = if experiments.len() > 3 { 1 } else { 3 };
    for (index, experiment) in experiments.iter().enumerate().take(24) {
        let entries: Vec<Entry> =
            results.finished().filter(|(planned, _)| planned.experiment == index).collect();
        let axes = with_main_axes(varying(entries.iter().map(|(planned, _)| &planned.cell)));
        let subject = Subject { results, entries, metric: experiment.metric, axes };
        let groups = [
            ("Where the time goes", bars::phases(&subject, room)),
            ("Against loss and RTT", curves::against_network(&subject, room)),
            ("Heat maps", maps::heat_maps(&subject, room)),
            ("Distributions", curves::distributions(&subject, room)?),
            ("Size against time", maps::size_against_time(&subject)),
            ("Packet by packet", timeline::timelines(&subject, room.min(2))?),
            ("Operations", bars::operations(results, index)),
            (
                "Where the CPU time goes",
                bars::profiles(results, index)
                    .into_iter()
                    .chain(flame::flame_graphs(results, index))
                    .collect(),
            ),
        ];
        let groups = groups.into_iter().filter(|(_, figures)| !figures.is_empty());
        if experiments.len() == 1 {
            chapters.extend(groups.map(|(title, figures)| Chapter {
                title: title.into(),
                figures,
                ..Chapter::default()
            }));
        } else {
            let figures: Vec<Figure> = groups.flat_map(|(_, figures)| figures).collect();
            chapters.extend((!figures.is_empty()).then(|| Chapter {
                title: format!("Experiment {}", experiment.name),
                figures,
                ..Chapter::default()
            }));
        }
    }
    Ok(chapters)
}

impl<'a> Subject<'a> {
    fn statistics(&self, (_, result): &Entry) -> Statistics {
        result.summary.statistics(self.metric)
    }

    fn median(&self, entry: &Entry) -> f64 {
        self.statistics(entry).p50.value.unwrap_or(f64::INFINITY)
    }

    /// By all axes but these.
    fn name(&self, cell: &Cell, except: &[&str]) -> String {
        describe(
            cell,
            &self.axes,
            &[except, if cell.engine.only_observes() { &["network"] } else { &[] }].concat(),
        )
    }

    /// The cells on each network.
    fn by_network(&self) -> Vec<Vec<Entry<'a>>> {
        split(&self.entries, |(planned, _)| self.axes[0].1(&planned.cell))
    }

    /// Those without loss, if there are any.
    fn by_clean_network(&self) -> Vec<Vec<Entry<'a>>> {
        let (clean, lossy): (Vec<_>, Vec<_>) = self
            .by_network()
            .into_iter()
            .partition(|entries| entries[0].0.cell.network.loss == Loss::NONE);
        if clean.is_empty() { lossy } else { clean }
    }

    /// What gets a line, from the quickest to the slowest, and out of how many. It is the same in
    /// every figure, so that a colour keeps its meaning.
    fn lines(&self) -> (Vec<String>, usize) {
        let name = |(planned, _): &Entry| self.name(&planned.cell, &["network"]);
        let mut sets = split(&self.entries, name);
        let (all, total) = (sets.len(), |set: &[Entry]| {
            set.iter().map(|entry| self.median(entry).ln()).sum::<f64>()
        });
        sets.sort_by(|a, b| total(a).total_cmp(&total(b)));
        (spread(sets, style::COLOURS.len()).iter().map(|set| name(&set[0])).collect(), all)
    }

    /// Such as `lte; simulated (sim)`.
    fn setting(&self, what: String, entries: &[Entry]) -> String {
        let engines: std::collections::BTreeSet<_> =
            entries.iter().map(|(planned, _)| planned.cell.engine).collect();
        let engines = engines.iter().map(|engine| format!("{} ({engine})", engine.provenance()));
        Some(what)
            .into_iter()
            .filter(|what| !what.is_empty())
            .chain(engines)
            .collect::<Vec<_>>()
            .join("; ")
    }

    fn on_network(&self, entries: &[Entry]) -> String {
        let cell = &entries[0].0.cell;
        self.setting(
            if cell.engine.only_observes() { String::new() } else { self.axes[0].1(cell) },
            entries,
        )
    }
}

/// Into sets with one key each, in order of first appearance.
fn split<T: Copy>(items: &[T], key: impl Fn(&T) -> String) -> Vec<Vec<T>> {
    let (mut places, mut sets) = (std::collections::HashMap::new(), Vec::<Vec<T>>::new());
    for item in items {
        let place = *places.entry(key(item)).or_insert(sets.len());
        sets.resize(sets.len().max(place + 1), Vec::new());
        sets[place].push(*item);
    }
    sets
}

/// At most `count`, evenly from the first to the last.
fn spread<T>(items: Vec<T>, count: usize) -> Vec<T> {
    let last = items.len().saturating_sub(1);
    let places: Vec<usize> = (0..count)
        .map(|number| if count == 1 { last / 2 } else { number * last / (count - 1) })
        .collect();
    let is_all = items.len() <= count;
    items
        .into_iter()
        .enumerate()
        .filter(|(place, _)| is_all || places.contains(place))
        .map(|(_, item)| item)
        .collect()
}

/// Says so if only some of the `all` things are shown.
fn shown_of(shown: usize, all: usize) -> String {
    if shown < all {
        format!(" Of {all}, {shown} are shown, evenly from the quickest to the slowest.")
    } else {
        String::new()
    }
}
