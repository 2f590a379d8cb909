//! Sends the binary's calls of `malloc` through the counters that `profile` reads.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_ENV").as_deref() == Ok("gnu") {
        for function in ["malloc", "calloc", "realloc", "free", "aligned_alloc", "posix_memalign"] {
            println!("cargo::rustc-link-arg-bins=-Wl,--wrap={function}");
        }
    }
}
