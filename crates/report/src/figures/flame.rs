//! Flame graphs, drawn like the other figures so that they too can be PDF.

use std::collections::BTreeMap;

use pqshake_results::{Results, Table, Value};

use super::provenance;
use crate::chart::caption::sentence;
use crate::columns::capitalised;
use crate::drawing::{Anchor, Canvas, Colour, Position, Rectangle, font};
use crate::profile::{NamedSide, sides};
use crate::{Figure, Length, Size, plural};

const ROW: f64 = 10.5;
const MARGIN: f64 = 1.0;
const MAX_DEPTH: usize = 40;
const MAX_PAIRS: usize = 12;
/// One for each step, light enough for black text.
const TINTS: [u32; 6] = [0x9ecae1, 0xfdd08a, 0x9ad9c2, 0xf4b38a, 0xe3b8d0, 0xd0d0d0];

#[derive(Default)]
struct Frame<'a> {
    samples: u64,
    callees: BTreeMap<&'a str, Frame<'a>>,
}

pub(super) fn flame_graphs(results: &Results, experiment: usize) -> Vec<Figure> {
    let provenance = provenance::of_profiles(&results.manifest, experiment);
    let figure = |(name, side, own): NamedSide| {
        let stacks = own.stacks.clone();
        let caption = format!(
            "Flame graph: {name}, {side}, from {}. {} Width is CPU time. Each function stands on its caller, and the bottom row is the step.",
            plural(stacks.values().sum(), "sample"),
            capitalised(&sentence(&provenance))
        );
        let row = |(stack, samples): (&String, &u64)| {
            vec![
                ("stack", Value::text(stack)),
                ("samples", (*samples).into()),
                ("provenance", Value::text(&provenance)),
            ]
        };
        let (data, size) =
            (Table::from_named(stacks.iter().map(row)), Size::of_width(Length::PAGE));
        let mut figure =
            Figure::new(&format!("flame-{side}"), caption, data, size, move |canvas, _| {
                draw(canvas, &stacks)
            });
        figure.stacks =
            Some(own.stacks.iter().map(|(stack, n)| format!("{stack} {n}\n")).collect());
        figure
    };
    let sides = sides(results, experiment).into_iter().take(2 * MAX_PAIRS);
    sides.filter(|(.., own)| !own.stacks.is_empty()).map(figure).collect()
}

fn draw(canvas: &mut Canvas, stacks: &BTreeMap<String, u64>) {
    let mut root = Frame::default();
    for (stack, samples) in stacks {
        root.samples += samples;
        let mut frame = &mut root;
        for function in stack.split(';').take(MAX_DEPTH) {
            frame = frame.callees.entry(function).or_default();
            frame.samples += samples;
        }
    }
    let scale = (canvas.width - 2.0 * MARGIN) / root.samples as f64;
    canvas.height += ROW * root.depth(scale) as f64;
    root.draw_callees(canvas, (MARGIN, canvas.height - ROW), scale, None);
}

impl Frame<'_> {
    fn is_visible(&self, scale: f64) -> bool {
        self.samples as f64 * scale >= 1.0
    }

    fn depth(&self, scale: f64) -> usize {
        let visible = self.callees.values().filter(|callee| callee.is_visible(scale));
        visible.map(|callee| 1 + callee.depth(scale)).max().unwrap_or(0)
    }

    fn draw_callees(
        &self,
        canvas: &mut Canvas,
        (mut x, y): Position,
        scale: f64,
        tint: Option<Colour>,
    ) {
        let callees = self.callees.iter().enumerate();
        for (index, (name, callee)) in callees.filter(|(_, (_, it))| it.is_visible(scale)) {
            let width = callee.samples as f64 * scale;
            let tint = tint.unwrap_or(Colour(TINTS[index % TINTS.len()]));
            let percent = 100.0 * width / (canvas.width - 2.0 * MARGIN);
            canvas.with_tooltip(&format!("{name}: {percent:.1}%"), |canvas| {
                canvas.fill(Rectangle::between((x, y), (x + width - 0.5, y + ROW - 0.5)), tint);
                let starts = name.char_indices().skip(3).map(|(at, _)| format!("{}…", &name[..at]));
                let texts = starts.chain([name.to_string()]);
                let text = texts.take_while(|text| font::width(text) <= width - 2.5).last();
                canvas.text(text.as_slice(), (x + 1.0, y + ROW / 2.0 - 0.25), Anchor::Start);
            });
            callee.draw_callees(canvas, (x, y - ROW), scale, Some(tint));
            x += width;
        }
    }
}
