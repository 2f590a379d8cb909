//! Certificate compression (RFC 8879), in the libraries that OpenSSL was configured with.

use pqshake_model::Compression;

use crate::error::CryptoError;

/// Fails unless this build has the method.
pub fn check_compression(method: Compression) -> Result<(), CryptoError> {
    if cfg!(compression) || method == Compression::None {
        Ok(())
    } else {
        Err(CryptoError::NoCompression)
    }
}

#[cfg(compression)]
pub use linked::{compress, compression_versions};

#[cfg(not(compression))]
pub fn compress(_: Compression, _: &[u8]) -> Result<Vec<u8>, CryptoError> {
    Err(CryptoError::NoCompression)
}

#[cfg(not(compression))]
pub fn compression_versions() -> Vec<(&'static str, String)> {
    Vec::new()
}

#[cfg(compression)]
mod linked {
    use std::ffi::{c_char, c_int, c_void};

    use super::{Compression, CryptoError};
    use crate::c_text;
    use crate::error::{check, non_null};

    unsafe extern "C" {
        safe fn COMP_zlib_oneshot() -> *mut c_void;
        safe fn COMP_brotli_oneshot() -> *mut c_void;
        safe fn COMP_zstd_oneshot() -> *mut c_void;
        fn COMP_CTX_new(method: *mut c_void) -> *mut c_void;
        fn COMP_CTX_free(context: *mut c_void);
        fn COMP_compress_block(
            context: *mut c_void,
            output: *mut u8,
            room: c_int,
            input: *const u8,
            length: c_int,
        ) -> c_int;
        safe fn zlibVersion() -> *const c_char;
        safe fn BrotliEncoderVersion() -> u32;
        safe fn ZSTD_versionString() -> *const c_char;
    }

    /// At the level that OpenSSL's own servers use, which is each library's default.
    pub fn compress(method: Compression, message: &[u8]) -> Result<Vec<u8>, CryptoError> {
        const DOING: &str = "compress the certificates";
        let method = match method {
            Compression::None => return Ok(message.into()),
            Compression::Zlib => COMP_zlib_oneshot(),
            Compression::Brotli => COMP_brotli_oneshot(),
            Compression::Zstd => COMP_zstd_oneshot(),
        };
        // Signatures and keys are random, and grow by a few bytes in a thousand.
        let mut output = vec![0; message.len() + message.len() / 100 + 100];
        let (room, length) = (output.len() as c_int, message.len() as c_int);
        // SAFETY: both buffers are as long as stated, and the input is only read.
        let length = unsafe {
            let context = non_null(COMP_CTX_new(method), DOING)?;
            let length =
                COMP_compress_block(context, output.as_mut_ptr(), room, message.as_ptr(), length);
            COMP_CTX_free(context);
            length
        };
        check(length, DOING)?;
        output.truncate(length as usize);
        Ok(output)
    }

    /// They are the host's own libraries, so results name them.
    pub fn compression_versions() -> Vec<(&'static str, String)> {
        let brotli = BrotliEncoderVersion();
        let brotli = format!("{}.{}.{}", brotli >> 24, brotli >> 12 & 0xfff, brotli & 0xfff);
        // SAFETY: each gives a static C string.
        let [zlib, zstd] =
            [zlibVersion(), ZSTD_versionString()].map(|text| unsafe { c_text(text) });
        vec![("zlib", zlib), ("brotli", brotli), ("zstd", zstd)]
    }
}
