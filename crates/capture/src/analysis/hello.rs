//! What the two hellos say in the clear (RFC 8446, section 4.1).

use tls_parser::{
    TlsExtension, parse_tls_extension_sni_content, parse_tls_extension_unknown,
    parse_tls_handshake_client_hello, parse_tls_handshake_server_hello,
};

const SERVER_NAME: u16 = 0;
const PRE_SHARED_KEY: u16 = 41;
const SUPPORTED_VERSIONS: u16 = 43;
const KEY_SHARE: u16 = 51;
/// How the random of a HelloRetryRequest begins.
const RETRY_RANDOM: [u8; 8] = [0xcf, 0x21, 0xad, 0x74, 0xe5, 0x9a, 0x61, 0x11];
const MOST_NAME_BYTES: usize = 255;
const MOST_SHARES: usize = 16;

#[derive(Debug)]
pub(super) struct ClientHello {
    pub(super) offers_tls_13: bool,
    pub(super) server_name: Option<String>,
    pub(super) key_shares: Vec<u16>,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct ServerHello {
    pub(super) is_tls_13: bool,
    pub(super) is_retry: bool,
    pub(super) cipher_suite: u16,
    pub(super) group: Option<u16>,
    pub(super) resumes: bool,
}

impl ClientHello {
    pub(super) fn parse(body: &[u8]) -> Option<Self> {
        let (_, hello) = parse_tls_handshake_client_hello(body).ok()?;
        let versions = extension(hello.ext, SUPPORTED_VERSIONS).and_then(|list| list.get(1..));
        Some(Self {
            offers_tls_13: versions.is_some_and(|versions| versions.chunks(2).any(is_tls_13)),
            server_name: extension(hello.ext, SERVER_NAME).and_then(first_name),
            key_shares: extension(hello.ext, KEY_SHARE).map_or_else(Vec::new, shared_groups),
        })
    }
}

impl ServerHello {
    pub(super) fn parse(body: &[u8]) -> Option<Self> {
        let (_, hello) = parse_tls_handshake_server_hello(body).ok()?;
        Some(Self {
            is_tls_13: extension(hello.ext, SUPPORTED_VERSIONS).is_some_and(is_tls_13),
            is_retry: hello.random.starts_with(&RETRY_RANDOM),
            cipher_suite: hello.cipher.0,
            group: extension(hello.ext, KEY_SHARE)
                .and_then(|share| Some(u16::from_be_bytes(*share.first_chunk()?))),
            resumes: extension(hello.ext, PRE_SHARED_KEY).is_some(),
        })
    }
}

/// The others stay unparsed, so that an odd one cannot hide it.
fn extension(all: Option<&[u8]>, wanted: u16) -> Option<&[u8]> {
    let mut rest = all?;
    loop {
        match parse_tls_extension_unknown(rest).ok()? {
            (_, TlsExtension::Unknown(kind, data)) if kind.0 == wanted => return Some(data),
            (after, _) => rest = after,
        }
    }
}

/// The standard, or a late draft of it.
fn is_tls_13(version: &[u8]) -> bool {
    matches!(version, [3, 4] | [0x7f, 23..=0xff])
}

fn first_name(data: &[u8]) -> Option<String> {
    let (_, TlsExtension::SNI(names)) = parse_tls_extension_sni_content(data).ok()? else {
        return None;
    };
    let (_, name) = names.first()?;
    Some(name[..name.len().min(MOST_NAME_BYTES)].escape_ascii().to_string())
}

/// Without the reserved values that clients add to keep servers tolerant (RFC 8701).
fn shared_groups(data: &[u8]) -> Vec<u16> {
    let (mut rest, mut groups) = (data.get(2..).unwrap_or_default(), Vec::new());
    // A share is laid out as an extension is.
    while let Ok((after, TlsExtension::Unknown(group, _))) = parse_tls_extension_unknown(rest) {
        let [high, low] = group.0.to_be_bytes();
        groups.extend(
            (groups.len() < MOST_SHARES && (high != low || low & 0x0f != 0x0a)).then_some(group.0),
        );
        rest = after;
    }
    groups
}
