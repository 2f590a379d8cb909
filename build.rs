//! Sends the calls of `malloc` through the counters that `profile` reads, in the binary and, as
//! that crate's script too, in the Python module.

fn main() {
    // Without this, a change to any file of the package would run the script again.
    println!("cargo::rerun-if-env-changed=CARGO_CFG_TARGET_ENV");
    let is_module = std::env::var("CARGO_PKG_NAME").as_deref() == Ok("pqshake-python");
    let kind = if is_module { "cdylib" } else { "bins" };
    if std::env::var("CARGO_CFG_TARGET_ENV").as_deref() == Ok("gnu") {
        for function in ["malloc", "calloc", "realloc", "free", "aligned_alloc", "posix_memalign"] {
            println!("cargo::rustc-link-arg-{kind}=-Wl,--wrap={function}");
        }
    }
}
