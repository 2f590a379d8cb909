//! The example paper, from its plan to its pages.

use std::path::Path;

use crate::latex::typeset;
use crate::sandbox::*;

#[test]
fn one_command_makes_the_paper_and_nothing_sticks_out() {
    let sandbox = Sandbox::new();
    for file in ["Makefile", "paper.tex", "plan.toml"] {
        let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/paper").join(file);
        std::fs::copy(example, sandbox.path(file)).unwrap();
    }
    if sandbox.program("pdflatex", "--version").output().is_err() {
        return skip("`make test` installs pdflatex").unwrap_or_default();
    }
    let make =
        format!("'PQSHAKE={}' 'ARGS=--samples 400 --recordings 10'", env!("CARGO_BIN_EXE_pqshake"));
    crate::peers::succeed(sandbox.program("make", &make));
    let log = sandbox.read("out/paper.log");
    assert!(!log.contains("undefined") && !log.contains("Overfull"), "{log}");

    let Some(pages) = typeset(&sandbox, "paper.tex") else { return };
    let text = pages.join(" ");
    for wanted in ["Table 1:", "Figure 4:", "baseline", "declared", "sensor"] {
        assert!(text.contains(wanted), "{wanted}: {text}");
    }
    assert!(!text.contains("Table 2"), "{text}");
    sandbox.refuses("report out/results --experiment los", &["did you mean \"loss\""]);
}
