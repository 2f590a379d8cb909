use openssl::ssl::SslVersion;

pqshake_model::keywords! {
    /// A version of TLS, by the name that OpenSSL and servers' configurations give it.
    Version, "version" {
        Tls10 = "TLSv1",
        Tls11 = "TLSv1.1",
        Tls12 = "TLSv1.2",
        Tls13 = "TLSv1.3",
    }
}

impl Version {
    /// As people write it, such as `1.2`.
    pub fn number(self) -> &'static str {
        ["1.0", "1.1", "1.2", "1.3"][self as usize]
    }

    pub(crate) fn for_openssl(self) -> SslVersion {
        [SslVersion::TLS1, SslVersion::TLS1_1, SslVersion::TLS1_2, SslVersion::TLS1_3]
            [self as usize]
    }
}
