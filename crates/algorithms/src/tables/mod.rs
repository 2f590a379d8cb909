//! The catalogue's entries. Code points and OIDs are IANA's where it has any, then those of the
//! newest oqs-provider release with the same wire format, then ones for private use.

#[cfg(feature = "all-algorithms")]
mod kems;
mod openssl;
#[cfg_attr(not(feature = "all-algorithms"), allow(dead_code))]
pub(crate) mod provided;
#[cfg(feature = "all-algorithms")]
mod signatures;

use crate::Algorithm;

pub(crate) fn all() -> Vec<Algorithm> {
    [
        openssl::groups(),
        #[cfg(feature = "all-algorithms")]
        kems::groups(),
        openssl::signatures(),
        #[cfg(feature = "all-algorithms")]
        signatures::signatures(),
    ]
    .into_iter()
    .flatten()
    .collect()
}
