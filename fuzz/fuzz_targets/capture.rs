//! All of the passive analysis, from a file's first byte.

#![no_main]

use std::ops::ControlFlow;

use pqshake_capture::{Analysis, Capture};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    if let Ok(capture) = Capture::open(file) {
        let mut analysis = Analysis::default();
        analysis.read(capture, |_| ControlFlow::Continue(()));
        analysis.finish(|_| ControlFlow::Continue(()));
    }
});
