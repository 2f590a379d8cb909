//! Lists the global symbols of OpenSSL's two archives, since static linking loses their origin.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use object::read::archive::ArchiveFile;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let (root, out) =
        (env::var_os("DEP_OPENSSL_ROOT").map(PathBuf::from), PathBuf::from(env::var("OUT_DIR")?));
    for library in ["libssl", "libcrypto"] {
        let mut names = Vec::new();
        // With OPENSSL_NO_VENDOR there is no archive, and the libraries keep their own names.
        if let Some(archive) =
            root.as_ref().and_then(|root| fs::read(root.join(format!("lib/{library}.a"))).ok())
        {
            for symbol in ArchiveFile::parse(&*archive)?.symbols()?.into_iter().flatten() {
                names.extend([symbol?.name(), b"\n"].concat());
            }
        }
        fs::write(out.join(library), names)?;
    }
    Ok(())
}
