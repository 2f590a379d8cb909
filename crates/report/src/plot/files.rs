//! A plot's files. They replace only those of an earlier plot that have not been edited since.

use std::fs;
use std::path::{Path, PathBuf};

use pqshake_model::{Error, Result};
use pqshake_results::{save_file, sha256};

use super::Plot;
use crate::Length;
use crate::latex::text::prose;

pub const PLOT_ENDINGS: [&str; 5] = ["pdf", "png", "csv", "tex", "svg"];
/// The SVG ends with a comment that has the checksum of each file, its own without the comment.
const STAMP: &str = "<!-- pqshake plot\n";

impl Plot {
    /// Writes a file for each of [`PLOT_ENDINGS`], or none if one is in the way. The path may
    /// have one of those endings. Returns it without.
    pub fn save(&self, path: &Path) -> Result<PathBuf> {
        let has_ending = path
            .extension()
            .is_some_and(|it| PLOT_ENDINGS.iter().any(|known| it.eq_ignore_ascii_case(known)));
        let stem = if has_ending { path.with_extension("") } else { path.into() };
        if stem.file_name().is_none() || path.to_string_lossy().ends_with('/') {
            let example = path.join("latency");
            return Err(Error::at(
                "--out",
                format!("give the files a name too, as in {}", example.display()),
            ));
        }
        let (figure, paths) =
            (&self.figure, PLOT_ENDINGS.map(|ending| stem.with_added_extension(ending)));
        let (pdf, png) = rayon::join(|| figure.pdf(), || figure.png());
        let files =
            [pdf, png, figure.csv(), Ok(self.latex(&stem).into()), figure.svg().map(Vec::from)];
        let mut files = files.into_iter().collect::<Result<Vec<_>, _>>().map_err(Error::Failed)?;
        let checksums = Vec::from_iter(files.iter().map(|bytes| sha256(bytes)));

        let earlier = fs::read_to_string(&paths[4]).unwrap_or_default();
        let (picture, stamp) = earlier.rsplit_once(STAMP).unwrap_or((&earlier, ""));
        for (path, checksum) in paths.iter().zip(&checksums) {
            let is_known = |bytes: Vec<u8>| {
                let old = sha256(if *path == paths[4] { picture.as_bytes() } else { &bytes });
                old == *checksum || stamp.contains(&old)
            };
            if path.symlink_metadata().is_ok() && !fs::read(path).is_ok_and(is_known) {
                let problem = "is not from an earlier plot, or was edited since, and is never overwritten; name another place, or remove it";
                return Err(Error::at("--out", format!("{} {problem}", path.display())));
            }
        }
        files[4].extend(format!("{STAMP}{}\n-->\n", checksums.join("\n")).bytes());
        for (path, bytes) in paths.into_iter().zip(files) {
            save_file(path, &bytes)?;
        }
        Ok(stem)
    }

    /// A float for `\input`, which finds the picture from the folder in which the plot was made.
    fn latex(&self, stem: &Path) -> String {
        const WIDEST_COLUMN: f64 = 125.0;
        let [width, _] = self.figure.dimensions().map(Length::millimetres);
        let float = if width > WIDEST_COLUMN { "figure*" } else { "figure" };
        let plain = |text: &str, allowed: &str| {
            text.replace(|c: char| !c.is_alphanumeric() && !allowed.contains(c), "-")
        };
        let name = plain(&stem.file_name().unwrap_or_default().to_string_lossy(), "_.");
        // TeX has no way to name a file that has its special characters.
        let file = plain(&stem.to_string_lossy(), "_./ +,=@:()");
        let caption = prose(&self.figure.caption);
        format!(
            "\\begin{{{float}}}\n\\centering\n\\includegraphics{{{file}.pdf}}\n\\caption{{{caption}}}\n\\label{{fig:{name}}}\n\\end{{{float}}}\n"
        )
    }
}
