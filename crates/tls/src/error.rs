use pqshake_model::{Outcome, Side};
use pqshake_pki::{CryptoError, c_text};

#[derive(Debug, Clone, thiserror::Error)]
pub enum TlsError {
    #[error(transparent)]
    Crypto(#[from] CryptoError),
    #[error("the {side} ended the handshake: {reasons}")]
    Handshake { side: Side, outcome: Outcome, alert: Option<u8>, reasons: String },
    #[error("not the intended handshake: expected {expected}, but got {got}")]
    Unintended { expected: String, got: String },
    /// What another program's server left undone, and the fix.
    #[error("the server {0}")]
    Omitted(&'static str),
    #[error("rustls cannot be set up: {0}")]
    Rustls(String),
    #[error("{operation} failed")]
    Primitive { operation: &'static str },
}

/// OpenSSL's name for an alert, such as `handshake failure`, or its number if it has no name.
pub fn alert_name(description: u8) -> String {
    // SAFETY: it returns a static C string for any number.
    let name = unsafe { c_text(openssl_sys::SSL_alert_desc_string_long(description.into())) };
    match description {
        _ if name != "unknown" => name,
        109 => "missing extension".into(),
        116 => "certificate required".into(),
        _ => description.to_string(),
    }
}
