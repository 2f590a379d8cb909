//! The user's files, each read whole and within a limit. Errors name the file.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use pqshake_model::{ByOperation, Error, Invalid, OperationTime, Result, decode_text};
use pqshake_pki::{ChainFile, Credential};
use pqshake_report::grouped;
use pqshake_results::sha256;

const MAX_TEXT_BYTES: u64 = 1 << 20;
const MAX_LIST_BYTES: u64 = 64 << 20;
/// An hour at 100 Mbit/s.
const MAX_TRACE_BYTES: u64 = 256 << 20;
const MAX_LIBRARY_BYTES: u64 = 512 << 20;
/// Room for a bundle of a thousand roots.
const MAX_CERTIFICATE_BYTES: u64 = 4 << 20;

pub fn read_text(path: &Path) -> Result<String> {
    read(path, MAX_TEXT_BYTES, decode_text)
}

/// A list of hosts, which may be a scanner's whole output. `-` is standard input.
pub fn read_list(path: &Path) -> Result<String> {
    match path == Path::new("-") {
        true => read_from("standard input", Ok(io::stdin()), MAX_LIST_BYTES, decode_text),
        false => read(path, MAX_LIST_BYTES, decode_text),
    }
}

pub(crate) fn read_trace(path: &Path) -> Result<String> {
    read(path, MAX_TRACE_BYTES, decode_text)
}

pub(crate) fn read_speed(path: &Path) -> Result<ByOperation<OperationTime>> {
    read(path, MAX_TEXT_BYTES, |bytes| crate::speed_file::parse(&decode_text(bytes)?))
}

/// The SHA-256 of a shared library.
pub(crate) fn fingerprint(path: &Path) -> Result<String> {
    read(path, MAX_LIBRARY_BYTES, |bytes| Ok(sha256(bytes)))
}

/// Gives each certificate in DER.
pub fn read_certificates(path: &Path) -> Result<Vec<Vec<u8>>> {
    read(path, MAX_CERTIFICATE_BYTES, pqshake_pki::read_certificates)
}

/// The two may be one file.
pub fn read_credential(chain: &Path, key: &Path) -> Result<Credential> {
    Ok(ChainFile::Chain(read_certificates(chain)?).with_key(read_private_key(key)?))
}

/// A server's, which may hold more than a chain.
pub fn read_chain_file(path: &Path) -> Result<ChainFile> {
    read(path, MAX_CERTIFICATE_BYTES, ChainFile::read)
}

pub fn read_private_key(path: &Path) -> Result<Vec<u8>> {
    read(path, MAX_CERTIFICATE_BYTES, pqshake_pki::read_private_key)
}

fn read<T>(path: &Path, max_bytes: u64, parse: fn(&[u8]) -> Result<T, Invalid>) -> Result<T> {
    read_from(&path.display().to_string(), File::open(path), max_bytes, parse)
}

fn read_from<T>(
    name: &str,
    file: io::Result<impl Read>,
    max_bytes: u64,
    parse: fn(&[u8]) -> Result<T, Invalid>,
) -> Result<T> {
    let mut bytes = Vec::new();
    let parsed = match file.and_then(|file| file.take(max_bytes + 1).read_to_end(&mut bytes)) {
        Err(error) => Err(Invalid(format!("cannot read it: {error}"))),
        Ok(length) if length as u64 > max_bytes => Err(Invalid(format!(
            "it is over the limit of {} bytes; split it",
            grouped(max_bytes as f64)
        ))),
        Ok(_) => parse(&bytes),
    };
    parsed.map_err(|problem| Error::at(name, problem))
}
