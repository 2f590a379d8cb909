//! Errors from OpenSSL, and from making credentials.

use openssl::error::ErrorStack;

#[derive(Debug, Clone, thiserror::Error)]
pub enum CryptoError {
    #[error("OpenSSL could not {doing}: {reasons}")]
    Library { doing: &'static str, reasons: String },
    #[error(
        "{name} would run in the provider {got} instead of {expected}; run the two providers' algorithms apart"
    )]
    Shadowed { name: String, expected: String, got: String },

    #[error("a certificate could not be encoded: {0}")]
    Encoding(#[from] x509_cert::der::Error),
    #[error(
        "the SCTs of this signature take {bytes} bytes, and an SCT list ends at 65,535 \
         (RFC 6962); use fewer --scts, or --chain leaf"
    )]
    SctsTooLarge { bytes: usize },
    #[error(
        "this leaf's log entry would take {bytes} bytes, and one ends at 65,535; give a certificate \
         with fewer names"
    )]
    EntryTooLarge { bytes: usize },
    #[error("a cosignature may have 65,535 bytes at most; use another --cosigner-sig")]
    CosignatureTooLarge,
    #[error("a Merkle Tree Certificate could not be made: {0}")]
    MerkleTree(#[from] mtcs::Error),
    #[error(
        "this build's OpenSSL cannot compress; install zlib1g-dev, libbrotli-dev and libzstd-dev, \
         and build it again as docs/installing.md says"
    )]
    NoCompression,
}

/// Names the step that failed, in words that follow "OpenSSL could not".
pub trait Doing<T> {
    fn doing(self, doing: &'static str) -> Result<T, CryptoError>;
}

impl<T> Doing<T> for Result<T, ErrorStack> {
    fn doing(self, doing: &'static str) -> Result<T, CryptoError> {
        self.map_err(|stack| CryptoError::Library { doing, reasons: reasons(&stack) })
    }
}

/// Turns a C status into a result.
pub fn check(status: std::ffi::c_int, doing: &'static str) -> Result<(), CryptoError> {
    if status > 0 { Ok(()) } else { Err(ErrorStack::get()).doing(doing) }
}

pub fn non_null<T>(pointer: *mut T, doing: &'static str) -> Result<*mut T, CryptoError> {
    if pointer.is_null() { Err(ErrorStack::get()).doing(doing) } else { Ok(pointer) }
}

/// OpenSSL's reasons, without the source paths that its own messages carry.
pub fn reasons(stack: &ErrorStack) -> String {
    let mut reasons: Vec<String> = Vec::new();
    for error in stack.errors() {
        let parts = [error.reason(), error.data()].into_iter().flatten();
        reasons.push(parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": "));
    }
    reasons.retain(|reason| !reason.is_empty());
    reasons.dedup();
    if reasons.is_empty() { "no reason given".into() } else { reasons.join("; ") }
}
