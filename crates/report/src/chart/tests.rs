//! Every kind of chart, as the library that makes the PDF reads it.

use itertools::Itertools;
use pqshake_results::{Estimate, Value};
use resvg::usvg::{Group, Node, Rect};

use super::algorithms::tests::algorithms;
use super::*;
use crate::Length;

const LONG: &str = "SecP384r1MLKEM1024 + p384_sphincssha2192fsimple, initcwnd 20, <b>&";

fn figure(chart: Chart) -> Figure {
    chart.figure_with(algorithms("x25519 mlkem768 mykem"), 0.95).unwrap()
}

fn chart(kind: ChartKind, [panels, series, xs]: [u32; 3], name: &str, size: f64) -> Chart {
    let mut chart = Chart::new(
        kind,
        "The title",
        "Round-trip time (ms)",
        "p95 time until the server is done (ms)",
    );
    for (panel, series) in (0..panels).cartesian_product(0..series) {
        let point = |x: u32| {
            let y = size * f64::from((1 + panel) * (1 + series) * (1 + x));
            let x = if kind.has_categories() {
                format!("{name} x{x}").into()
            } else {
                Place::from(size * f64::from(x))
            };
            Point {
                panel: if panels > 1 { format!("{name} {panel}") } else { String::new() },
                series: format!("{name} {series}"),
                spread: (kind == ChartKind::Boxes)
                    .then_some(Spread([0.5, 0.8, 1.2, 2.0, 3.0].map(|it| it * y))),
                ..Point::new(
                    x,
                    Estimate { value: Some(y), low: Some(0.9 * y), high: Some(1.2 * y) },
                )
            }
        };
        let samples =
            Vec::from_iter((0..50).filter_map(|x| point(x).y.value).chain([f64::INFINITY]));
        match kind.is_distribution() {
            true => chart.distribution(&samples, &point(0)),
            false => chart.points.extend((0..xs).map(point)),
        }
    }
    chart
}

/// Each text with the box of its ink, and its size in points.
fn texts(group: &Group) -> Vec<(String, Rect, f32)> {
    let of = |node: &Node| match node {
        Node::Group(group) => texts(group),
        Node::Text(text) => {
            let (chunk, transform) = (&text.chunks()[0], text.abs_transform());
            let size = chunk.spans()[0].font_size().get() * transform.sx.hypot(transform.kx);
            let ink = text.flattened().bounding_box().transform(transform).unwrap();
            vec![(chunk.text().into(), ink, size)]
        }
        _ => Vec::new(),
    };
    group.children().iter().flat_map(of).collect()
}

fn words(figure: &Figure) -> Vec<String> {
    texts(figure.tree().root()).into_iter().map(|(text, ..)| text).collect()
}

#[test]
fn no_text_is_small_cut_off_or_on_top_of_another() {
    let cases = [
        ([1, 1, 1], "a", 1.0, Length::COLUMN),
        ([1, 9, 5], "mlkem768", 12_345.0, Length::COLUMN),
        ([2, 3, 4], LONG, 0.000_3, Length::COLUMN),
        ([5, 2, 3], "b", 700.0, Length::PAGE),
        ([1, 2, 40], "c", 1.0, Length::COLUMN),
    ];
    for (kind, (counts, name, size, width)) in ChartKind::ALL.iter().cartesian_product(cases) {
        let tree =
            figure(Chart { size: Some(Size::of_width(width)), ..chart(*kind, counts, name, size) })
                .tree();
        let (texts, page) = (texts(tree.root()), tree.size());
        assert!((0.0..0.02).contains(&(width.0 as f32 - page.width())) && texts.len() > 4);
        for (text, ink, size) in &texts {
            let is_inside = ink.left() >= 0.0
                && ink.top() >= 0.0
                && ink.right() <= page.width()
                && ink.bottom() <= page.height();
            assert!(
                is_inside && *size >= 7.999,
                "{kind} {counts:?}: {text} at {ink:?}, in {size} pt"
            );
            assert!(!text.contains("The title"));
        }
        for ((a, first, _), (b, second, _)) in texts.iter().tuple_combinations() {
            assert!(first.intersect(second).is_none(), "{kind} {counts:?}: {a} lies on {b}");
        }
    }
}

#[test]
fn a_figure_takes_the_pages_width_only_if_a_column_is_too_little() {
    let width = |kind, counts, name| figure(chart(kind, counts, name, 1.0)).dimensions()[0];
    assert_eq!(width(ChartKind::Lines, [2, 4, 5], "a"), Length::COLUMN);
    assert_eq!(width(ChartKind::Bars, [1, 1, 30], "a"), Length::COLUMN);
    assert_eq!(width(ChartKind::Lines, [1, 8, 20], "a"), Length::PAGE);
    assert_eq!(width(ChartKind::Bars, [1, 1, 30], "X25519MLKEM768 + ecdsa-p256"), Length::PAGE);
}

#[test]
fn the_height_and_the_size_of_the_text_can_be_chosen() {
    let size = Size { width: Length(300.0), height: Some(Length(180.0)), font_size: 10.0 };
    let tree =
        figure(Chart { size: Some(size), ..chart(ChartKind::Lines, [2, 2, 3], "a", 1.0) }).tree();
    assert!((tree.size().height() - 180.0).abs() < 0.1 && tree.size().width() == 300.0);
    assert!(texts(tree.root()).iter().all(|(.., size)| (size - 10.0).abs() < 0.01));
}

#[test]
fn what_timed_out_or_has_no_value_is_never_drawn_as_a_number() {
    for kind in [ChartKind::Lines, ChartKind::Bars, ChartKind::Dots, ChartKind::Heat] {
        let mut chart = chart(kind, [1, 1, 5], "a", 1.0);
        let whole = figure(chart.clone());
        assert!(!words(&whole).contains(&"∞".into()) && !whole.caption.contains('∞'));
        chart.points[1].y = exact(f64::INFINITY);
        chart.points[2].y = exact(None);
        (chart.points[3].y.low, chart.points[3].y.high) = (None, None);
        let figure = figure(chart);
        assert_eq!(words(&figure).iter().filter(|word| *word == "∞").count(), 2, "{kind}");
        for sentence in ["timed out", "no value for 1 point", "no interval for 1 point"] {
            assert!(figure.caption.contains(sentence), "{}", figure.caption);
        }
        assert_eq!(figure.data.rows[1][3..7], [Value::Null, Value::Null, Value::Null, true.into()]);
        if kind == ChartKind::Lines {
            // Only the last two points are joined; the other line is the legend's.
            assert_eq!(figure.svg().unwrap().matches("stroke-width=\"0.9\"").count(), 2);
        }
    }
}

#[test]
fn a_declared_scheme_is_marked_and_keeps_its_colour_under_another_name() {
    let mut chart = chart(ChartKind::Lines, [1, 1, 2], "mykem", 1.0);
    let colour = algorithms("mykem").own_styles(&["mykem".into()]).unwrap()[0].colour();
    chart.renames.push(("mykem".into(), "Ours".into()));
    let figure = figure(chart);
    assert!(words(&figure).starts_with(&["Ours† 0", "†", "declared"].map(String::from)));
    assert!(
        figure.caption.contains("† marks a declared")
            && figure.svg().unwrap().contains(&colour.to_string())
    );
}

#[test]
fn a_published_value_is_a_cross_within_the_axis_even_where_ours_is_missing() {
    for kind in [ChartKind::Lines, ChartKind::Bars, ChartKind::Stack, ChartKind::Dots] {
        let mut chart = chart(kind, [1, 1, 3], "a", 1.0);
        chart.points[0].published = Some(10.0);
        (chart.points[1].published, chart.points[1].y) = (Some(2.0), exact(None));
        let figure = figure(chart);
        // Each cross, the legend's too, is two strokes with white edges.
        assert_eq!(figure.svg().unwrap().matches("stroke-width=\"1.5\"").count(), 6, "{kind}");
        assert!(["published", "10"].iter().all(|word| words(&figure).contains(&word.to_string())));
        assert_eq!(figure.data.rows[0][7], 10.0.into());
    }
}

#[test]
fn a_null_statistic_is_infinite_only_if_handshakes_failed() {
    let estimate = |min: Option<f64>, failures: u32| {
        let row = [
            ("t_ms_p95", Value::Null),
            ("t_ms_min", min.into()),
            ("failures", failures.into()),
            ("samples", 10u32.into()),
        ];
        estimate_of("t_ms_p95", |name| Some(&row.iter().find(|(column, _)| *column == name)?.1))
            .value
    };
    assert_eq!([estimate(Some(1.0), 2), estimate(None, 10)], [Some(f64::INFINITY); 2]);
    assert_eq!([estimate(None, 0), estimate(None, 2)], [None; 2]);
}
