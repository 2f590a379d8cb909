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
            let caption = escape::latex(&section.caption.join(" "));
            out.extend(format!("{caption}\\par\\medskip\n").bytes());
            for rows in section.table.rows.chunks(ROWS_PER_PAGE) {
                let page = Table { columns: section.table.columns.clone(), rows: rows.into() };
                // Writing to memory cannot fail.
                let _ = write_table(&mut out, Format::Latex, &page);
                out.extend(b"\\par\\medskip\n");
            }
        }
    }
    out.extend(b"\\end{document}\n");
    out
}
