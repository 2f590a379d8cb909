//! Links the libraries that OpenSSL compresses certificates with, if it was configured with them.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(compression)");
    let left_out = std::env::var("DEP_OPENSSL_CONF").unwrap_or_default();
    if !left_out.split(',').any(|option| option == "OPENSSL_NO_COMP") {
        println!("cargo::rustc-cfg=compression");
        for library in ["z", "brotlienc", "brotlidec", "zstd"] {
            println!("cargo::rustc-link-lib=dylib={library}");
        }
    }
}
