//! Reads certificates and keys from PEM, DER and PKCS#7, and writes them as PEM.

use openssl::pkcs7::Pkcs7;
use openssl::x509::X509;
use pem::{EncodeConfig, LineEnding, Pem};
use pqshake_model::{Invalid, decode_text};

pub(crate) const CERTIFICATE: &str = "CERTIFICATE";
const PRIVATE_KEY: &str = "PRIVATE KEY";
pub(crate) const PUBLIC_KEY: &str = "PUBLIC KEY";
pub(crate) const PROPERTIES: &str = "CERTIFICATE PROPERTIES";

/// The DER of every distinct certificate in the file. Keys are ignored.
pub fn read_certificates(bytes: &[u8]) -> Result<Vec<Vec<u8>>, Invalid> {
    crate::library::ignore_host_configuration();
    let mut found = from_der(bytes).unwrap_or_default();
    let blocks = if found.is_empty() { blocks(bytes)? } else { Vec::new() };
    for (number, block) in (1..).zip(&blocks) {
        if block.label.ends_with(CERTIFICATE) || ["PKCS7", "CMS"].contains(&&*block.label) {
            let certificates = block.decode().and_then(|der| from_der(&der));
            let damaged =
                format!("its block {number} ({}) is damaged; copy it again, whole", block.label);
            found.extend(certificates.ok_or(Invalid(damaged))?);
        }
    }
    let mut seen = std::collections::HashSet::new();
    found.retain(|der| seen.insert(der.clone()));
    match blocks.first() {
        _ if !found.is_empty() => Ok(found),
        Some(block) => Err(Invalid(format!(
            "it holds a {} and no certificate; give the certificate's file",
            block.label
        ))),
        None if bytes.is_empty() => Err(Invalid::new("it is empty; give a file with certificates")),
        None => Err(Invalid::new(
            "it holds no certificate in PEM, DER or PKCS#7; from a .pfx or .p12, get them with \
             `openssl pkcs12 -nokeys -in FILE`",
        )),
    }
}

/// The DER of the first private key in PEM.
pub fn read_private_key(bytes: &[u8]) -> Result<Vec<u8>, Invalid> {
    let key = blocks(bytes)?.into_iter().find(|block| block.label.ends_with(PRIVATE_KEY));
    let key = key.ok_or_else(|| Invalid::new("it holds no private key in PEM"))?;
    if key.label.contains("ENCRYPTED") || key.body.contains("Proc-Type:") {
        return Err(Invalid::new("its key is encrypted; decrypt it with `openssl pkey -in FILE`"));
    }
    key.decode().ok_or_else(|| Invalid::new("its key is damaged; copy it again, whole"))
}

pub(crate) fn certificate_pem(der: &[u8]) -> String {
    to_pem(CERTIFICATE, der)
}

pub(crate) fn private_key_pem(der: &[u8]) -> String {
    to_pem(PRIVATE_KEY, der)
}

pub(crate) fn public_key_pem(der: &[u8]) -> String {
    to_pem(PUBLIC_KEY, der)
}

pub(crate) fn properties_pem(list: &[u8]) -> String {
    to_pem(PROPERTIES, list)
}

fn to_pem(label: &str, der: &[u8]) -> String {
    pem::encode_config(&Pem::new(label, der), EncodeConfig::new().set_line_ending(LineEnding::LF))
}

/// Reads one certificate, several concatenated, or a PKCS#7 bundle.
fn from_der(bytes: &[u8]) -> Option<Vec<Vec<u8>>> {
    if let Ok(bundle) = Pkcs7::from_der(bytes) {
        return bundle.signed()?.certificates()?.iter().map(|each| each.to_der().ok()).collect();
    }
    let (mut rest, mut found) = (bytes, Vec::new());
    while let Ok(der) = X509::from_der(rest).and_then(|certificate| certificate.to_der()) {
        rest = rest.get(der.len()..)?;
        found.push(der);
    }
    // What is left may be the short trailer of OpenSSL's trusted format, but not the start of a
    // truncated certificate.
    (!found.is_empty() && !rest.starts_with(&[0x30, 0x82]) && !rest.starts_with(&[0x30, 0x83]))
        .then_some(found)
}

pub(crate) struct Block {
    pub(crate) label: String,
    body: String,
}

impl Block {
    pub(crate) fn decode(&self) -> Option<Vec<u8>> {
        let body: String = self.body.split_whitespace().collect();
        pem::parse(format!("-----BEGIN X-----\n{body}\n-----END X-----"))
            .ok()
            .map(Pem::into_contents)
    }
}

/// Splits a file into PEM blocks. `pem::parse_many` would silently drop a truncated block and so
/// shorten the chain, and it takes a blank line in a pasted block for the end of headers.
pub(crate) fn blocks(bytes: &[u8]) -> Result<Vec<Block>, Invalid> {
    const DASHES: &str = "-----";
    let text = decode_text(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes).into());
    let cut_off =
        || Invalid::new("one of its blocks lacks its BEGIN or END line; copy it again, whole");
    let block = |piece: &str| {
        let (label, rest) = piece.split_once(DASHES)?;
        let (body, _) = rest.split_once(&format!("{DASHES}END {label}{DASHES}"))?;
        Some(Block { label: label.escape_default().take(40).collect(), body: body.into() })
    };
    let blocks: Option<Vec<Block>> = text.split("-----BEGIN ").skip(1).map(block).collect();
    let marks = |word: &str| text.matches(&format!("{word} {CERTIFICATE}")).count();
    let is_whole = |blocks: &Vec<Block>| {
        let read = blocks.iter().filter(|block| block.label.starts_with(CERTIFICATE)).count();
        marks("BEGIN") == read && marks("END") == read
    };
    blocks.filter(is_whole).ok_or_else(cut_off)
}
