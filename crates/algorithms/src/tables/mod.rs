//! The catalogue's entries. Code points and OIDs are IANA's where it has any, then those of the
//! newest oqs-provider release with the same wire format, then ones for private use.

mod kems;
mod openssl;
mod provided;
mod signatures;

use crate::Algorithm;

pub(crate) fn all() -> Vec<Algorithm> {
    [openssl::groups(), kems::groups(), openssl::signatures(), signatures::signatures()].concat()
}
