//! A report's tables as one document.

use pqshake_results::Table;

use crate::{Chapter, Format, escape, write_table};

/// A `tabular` cannot break across pages.
const ROWS_PER_PAGE: usize = 40;

pub(crate) fn document(chapters: &[Chapter]) -> Vec<u8> {
    let mut out = b"\\documentclass{article}\n\\usepackage[a4paper,landscape,margin=12mm]{geometry}\n\\setlength{\\parindent}{0pt}\n\\begin{document}\n\\footnotesize\n".to_vec();
    for chapter in chapters.iter().filter(|chapter| !chapter.sections.is_empty()) {
        out.extend(format!("\\section*{{{}}}\n", escape::latex(&chapter.title)).bytes());
        for section in &chapter.sections {
            out.extend(
                format!("{}\\par\\medskip\n", escape::latex(&section.caption.join(" "))).bytes(),
            );
            for rows in section.table.rows.chunks(ROWS_PER_PAGE) {
                // Writing to memory cannot fail.
                let _ = write_table(
                    &mut out,
                    Format::Latex,
                    &Table { columns: section.table.columns.clone(), rows: rows.into() },
                );
                out.extend(b"\\par\\medskip\n");
            }
        }
    }
    out.extend(b"\\end{document}\n");
    out
}
