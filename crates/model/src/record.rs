//! The framing of TLS records (RFC 8446, section 5.1).
