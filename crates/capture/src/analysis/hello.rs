//! What the two hellos say in the clear (RFC 8446, section 4.1).

use tls_parser::{
    TlsExtension, parse_tls_extension_sni_content, parse_tls_extension_unknown,
    parse_tls_handshake_client_hello, parse_tls_handshake_server_hello,
};

const SERVER_NAME: u16 = 0;
const SUPPORTED_GROUPS: u16 = 10;
const PRE_SHARED_KEY: u16 = 41;
const EARLY_DATA: u16 = 42;
const SUPPORTED_VERSIONS: u16 = 43;
const KEY_SHARE: u16 = 51;
/// How the random of a HelloRetryRequest begins.
const RETRY_RANDOM: [u8; 8] = [0xcf, 0x21, 0xad, 0x74, 0xe5, 0x9a, 0x61, 0x11];
const MAX_NAME_BYTES: usize = 255;
const MAX_SHARES: usize = 16;
const MAX_GROUPS: usize = 256;

/// The order matters: the highest version that a client offers classifies its connection.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Version {
    /// TLS 1.2 or older.
    Old,
    Other,
    /// The standard, or a draft with the same messages.
    Tls13,
}

#[derive(Debug)]
pub(super) struct ClientHello {
    pub(super) version: Version,
    pub(super) offers_early_data: bool,
    pub(super) server_name: Option<String>,
    pub(super) supported_groups: Vec<u16>,
    pub(super) key_shares: Vec<u16>,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct ServerHello {
    pub(super) version: u16,
    pub(super) is_retry: bool,
    pub(super) cipher_suite: u16,
    pub(super) group: Option<u16>,
    pub(super) resumes: bool,
}

impl ClientHello {
    pub(super) fn parse(body: &[u8]) -> Option<Self> {
        let (_, hello) = parse_tls_handshake_client_hello(body).ok()?;
        if !is_well_formed(hello.ext) {
            return None;
        }
        let list = extension(hello.ext, SUPPORTED_VERSIONS).and_then(|list| list.get(1..));
        let versions = list.unwrap_or_default().as_chunks().0.iter().copied();
        let versions = versions.filter(|version| !is_grease(*version)).map(Version::of);
        Some(Self {
            version: versions.max().unwrap_or(Version::Old),
            offers_early_data: extension(hello.ext, EARLY_DATA).is_some(),
            server_name: extension(hello.ext, SERVER_NAME).and_then(first_name),
            supported_groups: extension(hello.ext, SUPPORTED_GROUPS)
                .map_or_else(Vec::new, listed_groups),
            key_shares: extension(hello.ext, KEY_SHARE).map_or_else(Vec::new, shared_groups),
        })
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.server_name.as_ref().map_or(0, String::capacity)
            + (self.supported_groups.capacity() + self.key_shares.capacity()) * size_of::<u16>()
    }
}

impl ServerHello {
    /// Fails with the version if that is not TLS 1.3, or with `None` if the hello is malformed.
    pub(super) fn parse(body: &[u8]) -> Result<Self, Option<Version>> {
        // Drafts before the 22nd have their version here, and other fields after it.
        let legacy_version = *body.first_chunk().ok_or(None)?;
        if legacy_version[0] != 3 {
            return Err(Some(Version::Other));
        }
        let (_, hello) = parse_tls_handshake_server_hello(body).or(Err(None))?;
        if !is_well_formed(hello.ext) {
            return Err(None);
        }
        let chosen = extension(hello.ext, SUPPORTED_VERSIONS).and_then(<[u8]>::first_chunk);
        let version = *chosen.unwrap_or(&legacy_version);
        if Version::of(version) != Version::Tls13 {
            return Err(Some(Version::of(version)));
        }
        Ok(Self {
            version: u16::from_be_bytes(version),
            is_retry: hello.random.starts_with(&RETRY_RANDOM),
            cipher_suite: hello.cipher.0,
            group: extension(hello.ext, KEY_SHARE)
                .and_then(|share| Some(u16::from_be_bytes(*share.first_chunk()?))),
            resumes: extension(hello.ext, PRE_SHARED_KEY).is_some(),
        })
    }
}

impl Version {
    fn of(version: [u8; 2]) -> Self {
        match version {
            [3, 0..=3] => Version::Old,
            // The IETF's drafts, and Facebook's variants of them. Key shares moved in the 23rd.
            [3, 4] | [0x7f | 0xfb, 23..=0xff] => Version::Tls13,
            _ => Version::Other,
        }
    }
}

/// Whether the extensions' lengths add up, which they seldom do if other bytes got in between.
fn is_well_formed(all: Option<&[u8]>) -> bool {
    let mut rest = all.unwrap_or_default();
    while let Ok((after, _)) = parse_tls_extension_unknown(rest) {
        rest = after;
    }
    rest.is_empty()
}

/// The other extensions stay unparsed, so that a malformed one cannot hide the wanted one.
fn extension(all: Option<&[u8]>, wanted: u16) -> Option<&[u8]> {
    let mut rest = all?;
    loop {
        match parse_tls_extension_unknown(rest).ok()? {
            (_, TlsExtension::Unknown(kind, data)) if kind.0 == wanted => return Some(data),
            (after, _) => rest = after,
        }
    }
}

/// The reserved values that clients add to keep servers tolerant (RFC 8701).
fn is_grease([high, low]: [u8; 2]) -> bool {
    high == low && low & 0x0f == 0x0a
}

fn first_name(data: &[u8]) -> Option<String> {
    let (_, TlsExtension::SNI(names)) = parse_tls_extension_sni_content(data).ok()? else {
        return None;
    };
    let (_, name) = names.first()?;
    Some(name[..name.len().min(MAX_NAME_BYTES)].escape_ascii().to_string())
}

fn listed_groups(data: &[u8]) -> Vec<u16> {
    let groups = data.get(2..).unwrap_or_default().as_chunks().0.iter().take(MAX_GROUPS);
    groups.map(|group| u16::from_be_bytes(*group)).collect()
}

fn shared_groups(data: &[u8]) -> Vec<u16> {
    let (mut rest, mut groups) = (data.get(2..).unwrap_or_default(), Vec::new());
    // A share is laid out as an extension is.
    while let Ok((after, TlsExtension::Unknown(group, _))) = parse_tls_extension_unknown(rest) {
        if groups.len() < MAX_SHARES && !is_grease(group.0.to_be_bytes()) {
            groups.push(group.0);
        }
        rest = after;
    }
    groups
}
