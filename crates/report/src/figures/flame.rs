//! Flame graphs, drawn like the other figures so that they too can be PDF.

use std::collections::BTreeMap;

use kuva::render::render::{Primitive, Scene, TextAnchor};
use pqshake_results::Results;

use super::Figure;
use super::style::{self, WIDTH};
use crate::escape;
use crate::profile::{NamedSide, sides};

const ROW: f64 = 15.0;
const MARGIN: f64 = 10.0;
const MAX_DEPTH: usize = 40;
const MAX_PAIRS: usize = 12;
/// One for each step, light enough for black text.
const TINTS: [&str; 6] = ["#9ecae1", "#fdd08a", "#9ad9c2", "#f4b38a", "#e3b8d0", "#d0d0d0"];

#[derive(Default)]
struct Frame<'a> {
    samples: u64,
    callees: BTreeMap<&'a str, Frame<'a>>,
}

pub(super) fn flame_graphs(results: &Results, experiment: usize) -> Vec<Figure> {
    let figure = |(name, side, own): NamedSide| {
        let stacks = &own.stacks;
        let mut root = Frame::default();
        for (stack, samples) in stacks {
            root.samples += samples;
            let mut frame = &mut root;
            for function in stack.split(';').take(MAX_DEPTH) {
                frame = frame.callees.entry(function).or_default();
                frame.samples += samples;
            }
        }
        let scale = (WIDTH - 2.0 * MARGIN) / root.samples as f64;
        let height = 45.0 + ROW * root.depth(scale) as f64;
        let mut scene = Scene::new(WIDTH, height).with_background(Some("white"));
        scene.font_family = Some("DejaVu Sans, sans-serif".into());
        let title = format!("Flame graph: {name}, {side}; {} samples", root.samples);
        scene.add(style::text(&title, (WIDTH / 2.0, 22.0), 15, TextAnchor::Middle, "#000000"));
        root.draw_callees(&mut scene, (MARGIN, height - MARGIN - ROW), scale, None);
        let caption = "Width is CPU time. Each function stands on its caller, and the bottom row is the step.";
        let mut figure = Figure::new(&format!("flame-{side}"), caption, scene);
        figure.source = Some(stacks.iter().map(|(stack, n)| format!("{stack} {n}\n")).collect());
        figure
    };
    let sides = sides(results, experiment).into_iter().take(2 * MAX_PAIRS);
    sides.filter(|(.., own)| !own.stacks.is_empty()).map(figure).collect()
}

impl Frame<'_> {
    fn is_visible(&self, scale: f64) -> bool {
        self.samples as f64 * scale >= 2.0
    }

    fn depth(&self, scale: f64) -> usize {
        let visible = self.callees.values().filter(|callee| callee.is_visible(scale));
        visible.map(|callee| 1 + callee.depth(scale)).max().unwrap_or(0)
    }

    fn draw_callees(
        &self,
        scene: &mut Scene,
        (mut x, y): (f64, f64),
        scale: f64,
        tint: Option<&str>,
    ) {
        let callees = self.callees.iter().enumerate();
        for (index, (name, callee)) in callees.filter(|(_, (_, it))| it.is_visible(scale)) {
            let width = callee.samples as f64 * scale;
            let tint = tint.unwrap_or(TINTS[index % TINTS.len()]);
            let percent = 100.0 * width / (WIDTH - 2.0 * MARGIN);
            let title = Some(format!("{}: {percent:.1}%", escape::terminal(name)));
            scene.add(Primitive::GroupStart { transform: None, title, extra_attrs: None });
            scene.add(style::rectangle((x, y), (width - 1.0, ROW - 1.0), tint));
            let text: String = name.chars().take(((width - 5.0) / 6.6) as usize).collect();
            if text.len() >= 4 {
                scene.add(style::text(
                    &text,
                    (x + 2.0, y + 10.5),
                    10,
                    TextAnchor::Start,
                    "#000000",
                ));
            }
            scene.add(Primitive::GroupEnd);
            callee.draw_callees(scene, (x, y - ROW), scale, Some(tint));
            x += width;
        }
    }
}
