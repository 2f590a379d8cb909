//! What a connection's hellos say, read from its two streams.

use pqshake_model::{Side, record};

use super::hello::{ClientHello, ServerHello, Version};

/// Groups are code points. What has not come, or is malformed, is left at its default.
#[derive(Debug, Default)]
pub struct Hellos {
    /// The groups of the first ClientHello, and those of them that it has shares for.
    pub offered: Vec<u16>,
    pub shares: Vec<u16>,
    pub has_retry: bool,
    pub chosen: Option<u16>,
    /// The first side to show that it has nothing newer than TLS 1.2.
    pub old_side: Option<Side>,
}

impl Hellos {
    pub fn read(client: &[u8], server: &[u8]) -> Self {
        let mut hellos = Self::default();
        if let Some(hello) = bodies(client).next().and_then(|body| ClientHello::parse(&body)) {
            (hellos.offered, hellos.shares) = (hello.supported_groups, hello.key_shares);
            hellos.old_side = (hello.version == Version::Old).then_some(Side::Client);
        }
        for answer in bodies(server).map(|body| ServerHello::parse(&body)) {
            match answer {
                Ok(hello) => {
                    hellos.has_retry |= hello.is_retry;
                    hellos.chosen = hello.group;
                }
                Err(Some(Version::Old)) => {
                    hellos.old_side.get_or_insert(Side::Server);
                    break;
                }
                Err(_) => break,
            }
        }
        hellos
    }
}

fn bodies(stream: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    record::hellos(stream).into_iter().filter_map(|place| {
        let records = &stream[place.start as usize..place.end as usize];
        let fragments = record::ranges(records)
            .flat_map(|it| &records[it.start + record::HEADER_BYTES..it.end]);
        let message = Vec::from_iter(fragments.copied());
        let (_, length, body) = record::message_header(&message)?;
        Some(body.get(..length)?.to_vec())
    })
}
