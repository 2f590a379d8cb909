pqshake_model::keywords! {
    /// What kind of code runs on this machine. It can change a time severalfold.
    Code, "kind of code" {
        /// OpenSSL's code for any curve, which is several times slower than a curve's own.
        Generic = "generic",
        /// Plain C or Rust.
        Portable = "portable",
        /// C that is written for one curve and for 64-bit processors.
        Tuned = "tuned",
        /// Hand-written for this processor, without vector instructions.
        Assembly = "assembly",
        /// Uses the processor's vector instructions.
        Vector = "vector",
        /// From a user's provider or library.
        Unknown = "unknown",
        /// No code runs: the plan gives the times.
        Declared = "declared",
    }
}

pub(crate) fn has_avx2() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2");
    #[cfg(not(target_arch = "x86_64"))]
    false
}
