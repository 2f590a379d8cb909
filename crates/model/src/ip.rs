//! The two versions of IP.

use std::ops::RangeInclusive;

crate::keywords! {
    IpVersion, "IP version" {
        V4 = "4",
        V6 = "6",
    }
}

impl IpVersion {
    /// With no options (RFC 791) or extension headers (RFC 8200).
    #[inline]
    pub fn header_bytes(self) -> u32 {
        match self {
            IpVersion::V4 => 20,
            IpVersion::V6 => 40,
        }
    }

    /// From the packet that every host must accept to jumbo frames.
    pub fn mtu_range(self) -> RangeInclusive<u32> {
        match self {
            IpVersion::V4 => 576..=9216,
            IpVersion::V6 => 1280..=9216,
        }
    }
}
