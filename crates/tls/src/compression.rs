//! Certificate compression (RFC 8879). OpenSSL's server sends only what was compressed beforehand.
//!
//! The message is built here, because OpenSSL's own leaves out the leaf's extensions.

use foreign_types::ForeignTypeRef;
use openssl::ssl::{SslContextBuilder, SslOptions, SslRef};
use pqshake_model::record::vector;
use pqshake_model::{Compressed, Compression};
use pqshake_pki::error::check;
use pqshake_pki::{CryptoError, check_compression, compress};

use crate::{ffi, thread_cpu_time};

const DOING: &str = "use compressed certificates";

/// Each chain that a server has compressed, with what that saved and cost.
pub(crate) type ChainCosts = Vec<(Vec<Vec<u8>>, Compressed)>;

/// A compressed Certificate message.
#[derive(Debug)]
pub(crate) struct Message {
    method: Compression,
    bytes: Vec<u8>,
    plain_bytes: usize,
    pub(crate) cost: Compressed,
}

/// A build that can compress would otherwise offer every method, and so lengthen each ClientHello.
pub(crate) fn allow_only(
    context: &mut SslContextBuilder,
    methods: &[Compression],
) -> Result<(), CryptoError> {
    const NEITHER_SEND_NOR_RECEIVE: u64 = 1 << 32 | 1 << 33;
    methods.iter().try_for_each(|method| check_compression(*method))?;
    let mut numbers = Vec::from_iter(used(methods).map(number));
    if numbers.is_empty() {
        context.set_options(SslOptions::from_bits_retain(NEITHER_SEND_NOR_RECEIVE));
        return Ok(());
    }
    // SAFETY: the context is live, and copies the list.
    let status = unsafe {
        ffi::SSL_CTX_set1_cert_comp_preference(
            context.as_ptr(),
            numbers.as_mut_ptr(),
            numbers.len(),
        )
    };
    check(status, DOING)
}

impl Message {
    /// One for each method.
    pub(crate) fn all(
        methods: &[Compression],
        chain: &[Vec<u8>],
        leaf_extensions: &[u8],
    ) -> Result<Vec<Self>, CryptoError> {
        // A CompressedCertificate adds the method and two lengths.
        const FRAMING_BYTES: usize = 8;
        let one = |method| {
            let too_long =
                CryptoError::Library { doing: DOING, reasons: "they are too long".into() };
            let plain = certificate_message(chain, leaf_extensions).ok_or(too_long)?;
            let began = thread_cpu_time();
            let bytes = compress(method, &plain)?;
            let saved_bytes = plain.len() as i64 - (bytes.len() + FRAMING_BYTES) as i64;
            let cost = Compressed { saved_bytes, cpu: thread_cpu_time() - began };
            Ok(Self { method, bytes, plain_bytes: plain.len(), cost })
        };
        used(methods).map(one).collect()
    }

    /// For the certificate that the context was last given.
    pub(crate) fn use_in_context(
        &self,
        context: &mut SslContextBuilder,
    ) -> Result<(), CryptoError> {
        let (method, bytes) = (number(self.method), &self.bytes);
        // SAFETY: the context is live, and copies the bytes.
        let status = unsafe {
            ffi::SSL_CTX_set1_compressed_cert(
                context.as_ptr(),
                method,
                bytes.as_ptr(),
                bytes.len(),
                self.plain_bytes,
            )
        };
        check(status, DOING)
    }

    /// The same, for one connection.
    pub(crate) fn use_in(&self, ssl: &mut SslRef) -> Result<(), CryptoError> {
        let (method, bytes) = (number(self.method), &self.bytes);
        // SAFETY: the connection is live, and copies the bytes.
        let status = unsafe {
            ffi::SSL_set1_compressed_cert(
                ssl.as_ptr(),
                method,
                bytes.as_ptr(),
                bytes.len(),
                self.plain_bytes,
            )
        };
        check(status, DOING)
    }
}

/// The body of a server's Certificate message (RFC 8446, section 4.4.2).
fn certificate_message(chain: &[Vec<u8>], leaf_extensions: &[u8]) -> Option<Vec<u8>> {
    let mut entries = Vec::new();
    for (index, certificate) in chain.iter().enumerate() {
        entries.extend(vector::<3>(certificate)?);
        entries.extend(vector::<2>(if index == 0 { leaf_extensions } else { &[] })?);
    }
    Some([vector::<1>(&[])?, vector::<3>(&entries)?].concat())
}

fn used(methods: &[Compression]) -> impl Iterator<Item = Compression> {
    methods.iter().copied().filter(|method| *method != Compression::None)
}

/// RFC 8879, section 3.
fn number(method: Compression) -> i32 {
    match method {
        Compression::None => 0,
        Compression::Zlib => 1,
        Compression::Brotli => 2,
        Compression::Zstd => 3,
    }
}
