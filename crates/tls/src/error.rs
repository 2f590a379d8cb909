use openssl::error::ErrorStack;
use pqshake_model::{Outcome, Side};

#[derive(Debug, Clone, thiserror::Error)]
pub enum TlsError {
    #[error("OpenSSL could not {doing}: {reasons}")]
    Library { doing: &'static str, reasons: String },
    #[error("the {side} ended the handshake: {reasons}")]
    Handshake { side: Side, outcome: Outcome, reasons: String },
    #[error("not the intended handshake: expected {expected}, but got {got}")]
    Unintended { expected: String, got: String },
    #[error(
        "{name} would run in the provider {got} instead of {expected}; run the two providers' algorithms apart"
    )]
    Shadowed { name: String, expected: String, got: String },
    #[error("{0} failed")]
    Primitive(crate::Operation),
    #[error("a certificate could not be encoded: {0}")]
    Encoding(#[from] x509_cert::der::Error),
    #[error(
        "the SCTs of this signature take {bytes} bytes, and an SCT list ends at 65,535 \
         (RFC 6962); use fewer --scts, or --chain leaf"
    )]
    SctsTooLarge { bytes: usize },
}

impl TlsError {
    /// Takes the reasons from this thread's OpenSSL error queue.
    pub(crate) fn library(doing: &'static str) -> Self {
        Self::Library { doing, reasons: reasons(&ErrorStack::get()) }
    }
}

pub(crate) trait Doing<T> {
    fn doing(self, doing: &'static str) -> Result<T, TlsError>;
}

impl<T> Doing<T> for Result<T, ErrorStack> {
    fn doing(self, doing: &'static str) -> Result<T, TlsError> {
        self.map_err(|stack| TlsError::Library { doing, reasons: reasons(&stack) })
    }
}

/// Turns a C status into a result.
pub(crate) fn check(status: std::ffi::c_int, doing: &'static str) -> Result<(), TlsError> {
    if status > 0 { Ok(()) } else { Err(TlsError::library(doing)) }
}

pub(crate) fn non_null<T>(pointer: *mut T, doing: &'static str) -> Result<*mut T, TlsError> {
    if pointer.is_null() { Err(TlsError::library(doing)) } else { Ok(pointer) }
}

/// OpenSSL's reasons, without the source paths that its own messages carry.
pub(crate) fn reasons(stack: &ErrorStack) -> String {
    let mut reasons: Vec<String> = Vec::new();
    for error in stack.errors() {
        let parts = [error.reason(), error.data()].into_iter().flatten();
        reasons.push(parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": "));
    }
    reasons.retain(|reason| !reason.is_empty());
    reasons.dedup();
    if reasons.is_empty() { "no reason given".into() } else { reasons.join("; ") }
}

/// Such as `handshake failure`; the number, if OpenSSL has no name for it.
pub fn alert_name(description: u8) -> String {
    // SAFETY: it gives a static C string for any number.
    let name =
        unsafe { crate::ffi::text(crate::ffi::SSL_alert_desc_string_long(description.into())) };
    if name == "unknown" { description.to_string() } else { name }
}
