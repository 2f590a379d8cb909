//! The user's files, each read whole and within a limit. Errors name the file.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use pqshake_model::{Error, Invalid, Result, decode_text};
use pqshake_report::grouped;

const MAX_TEXT_BYTES: u64 = 1 << 20;
/// Room for a bundle of a thousand roots.
const MAX_CERTIFICATE_BYTES: u64 = 4 << 20;

pub fn read_text(path: &Path) -> Result<String> {
    read(path, MAX_TEXT_BYTES, decode_text)
}

/// Gives each certificate in DER.
pub fn read_certificates(path: &Path) -> Result<Vec<Vec<u8>>> {
    read(path, MAX_CERTIFICATE_BYTES, pqshake_pki::read_certificates)
}

pub fn read_private_key(path: &Path) -> Result<Vec<u8>> {
    read(path, MAX_CERTIFICATE_BYTES, pqshake_pki::read_private_key)
}

fn read<T>(path: &Path, max_bytes: u64, parse: fn(&[u8]) -> Result<T, Invalid>) -> Result<T> {
    let mut bytes = Vec::new();
    let parsed =
        match File::open(path).and_then(|file| file.take(max_bytes + 1).read_to_end(&mut bytes)) {
            Err(error) => Err(Invalid(format!("cannot read it: {error}"))),
            Ok(length) if length as u64 > max_bytes => Err(Invalid(format!(
                "it is over the limit of {} bytes; split it",
                grouped(max_bytes as f64)
            ))),
            Ok(_) => parse(&bytes),
        };
    parsed.map_err(|problem| Error::at(&path.display().to_string(), problem))
}
