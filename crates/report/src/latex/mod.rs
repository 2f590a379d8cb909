//! Tables for print: one at a time for a paper to `\input`, or a report's as one document.

mod align;
mod layout;
pub(crate) mod text;

use std::collections::HashSet;

use layout::Layout;

use crate::{Report, Section, column_label, escape, join};

/// The shape of the page that a table is laid out for, in points.
struct Page {
    height: f64,
    /// Where the caption of a table that is no wider than this is set.
    column_width: f64,
}

/// `article` with two columns on letter paper, which is smaller than the publishers' classes.
const PAPER: Page = Page { height: 520.0, column_width: 229.0 };
/// That of `preamble.tex`, less the room for a heading.
const DOCUMENT: Page = Page { height: 640.0, column_width: layout::TEXT_WIDTH };
/// A caption or a legend may fill this share of a page. The rest of it is set apart from the table.
const MAX_PROSE_SHARE: f64 = 0.3;

/// What a paper can `\input`. The prose that belongs to no table becomes comments.
pub(crate) fn fragment(sections: &[Section]) -> String {
    let (mut out, mut labels) = (String::new(), Labels::default());
    if sections.iter().any(|section| !section.table.columns.is_empty()) {
        out += include_str!("float.tex");
    }
    for section in sections {
        let (tables, prose) = tables(section, &section.name, &PAPER, &mut labels);
        out += &tables;
        out.extend(prose.iter().map(|line| format!("% {}\n", escape::terminal(line))));
    }
    out
}

pub(crate) fn document(report: &Report) -> Vec<u8> {
    let paragraph = |line: &str| format!("{{\\small {}\\par}}\\medskip\n", text::prose(line));
    let (mut out, mut labels) = (String::from(include_str!("preamble.tex")), Labels::default());
    out += &format!("{{\\LARGE {}\\par}}\\bigskip\n", text::prose(&report.title));
    out.extend([&report.subtitle].into_iter().chain(&report.findings).map(|line| paragraph(line)));
    for chapter in report.chapters.iter().filter(|chapter| !chapter.sections.is_empty()) {
        out += &format!("\n\\section*{{{}}}\n", text::prose(&chapter.title));
        for section in &chapter.sections {
            let (tables, prose) = tables(section, &chapter.title, &DOCUMENT, &mut labels);
            out += &tables;
            out.extend(prose.into_iter().map(paragraph));
        }
    }
    if !report.warnings.is_empty() {
        out += "\n\\section*{Warnings}\n";
        out.extend(report.warnings.iter().map(|line| paragraph(line)));
    }
    (out + "\\end{document}\n").into()
}

/// The section's table in as many parts as the page needs, each with the caption and the legend,
/// and the rest of the section's prose. `title` stands in for a missing name or caption.
fn tables<'a>(
    section: &'a Section,
    title: &str,
    page: &Page,
    labels: &mut Labels,
) -> (String, Vec<&'a str>) {
    let Section { name, caption, table, legend, findings, .. } = section;
    if table.columns.is_empty() {
        let prose = caption.iter().chain(legend).chain(findings);
        return (String::new(), prose.map(String::as_str).collect());
    }
    let layout = Layout::of(section);
    let width = if layout.narrowest() <= page.column_width {
        page.column_width
    } else {
        layout::TEXT_WIDTH
    };
    let mut prose = Vec::new();
    let mut take = |lines: &'a [String], points: f64| {
        let (mut taken, mut height, mut is_cut) = (Vec::new(), 0.0, false);
        for line in lines {
            let own = text::paragraph_height(line, points, width);
            if height + own <= MAX_PROSE_SHARE * page.height {
                taken.push(as_sentence(line));
                height += own;
            } else {
                // Its beginning says what is missing, such as that a scheme is declared.
                if !is_cut {
                    taken.push(text::wrap(line, width)[0].clone() + " ...");
                    height += 2.5 * points;
                }
                is_cut = true;
                prose.push(line.as_str());
            }
        }
        (taken.join(" "), height)
    };
    let ((mut caption, caption_height), (legend, legend_height)) =
        (take(caption, 10.0), take(legend, 8.0));
    if caption.is_empty() {
        caption = as_sentence(&column_label(if title.is_empty() { "results" } else { title }).text);
    }
    let legend = with_headings(section, &legend);
    prose.extend(findings.iter().map(String::as_str));

    let parts = layout.parts(page.height - caption_height - legend_height);
    let label = labels.claim(if name.is_empty() { title } else { name });
    let part = |(number, tabular): (usize, &String)| {
        let which = match parts.len() {
            1 => String::new(),
            count => format!(" Part {number} of {count}."),
        };
        let caption = format!("\\caption{{{}{which}}}", text::prose(&caption));
        // The parts share a number, but hyperref needs a name for each.
        let caption = match number {
            1 => format!("{caption}\\label{{tab:{label}}}"),
            _ => format!(
                "\\addtocounter{{table}}{{-1}}\\def\\theHtable{{{label}.{number}}}{caption}"
            ),
        };
        format!("\\pqshaketable{{{caption}}}{{%\n{tabular}}}{{{}}}%\n", text::prose(&legend))
    };
    ((1..).zip(&parts).map(part).collect(), prose)
}

/// A legend explains a column by the heading that it has in print.
fn with_headings(section: &Section, legend: &str) -> String {
    let sentence = |sentence: &str| match sentence.split_once(": ") {
        Some((name, rest)) if section.table.columns.iter().any(|column| column == name) => {
            format!("{}: {rest}", layout::heading(section, name))
        }
        _ => sentence.into(),
    };
    legend.split_inclusive(". ").map(sentence).collect()
}

/// On a screen, the end of a line can stand for a full stop.
fn as_sentence(line: &str) -> String {
    let is_open = line.ends_with(|c: char| !".,;:!?".contains(c));
    format!("{line}{}", if is_open { "." } else { "" })
}

#[derive(Default)]
struct Labels(HashSet<String>);

impl Labels {
    /// The name's words, with a number if they are taken.
    fn claim(&mut self, name: &str) -> String {
        let words =
            name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let stem = Some(join(words, "-").to_lowercase()).filter(|stem| !stem.is_empty());
        let stem = stem.unwrap_or("results".into());
        let mut label = stem.clone();
        for number in 2.. {
            if self.0.insert(label.clone()) {
                break;
            }
            label = format!("{stem}-{number}");
        }
        label
    }
}
