//! TLS messages and records with the right shapes and no cryptography.

/// Under TLS_AES_128_GCM_SHA256.
pub const FINISHED: usize = 53;
pub const ALERT: usize = 19;
const RETRY_RANDOM: [u8; 32] = *b"\xcf\x21\xad\x74\xe5\x9a\x61\x11\xbe\x1d\x8c\x02\x1e\x65\xb8\x91\
                                  \xc2\xa2\x11\x16\x7a\xbb\x8c\x5e\x07\x9e\x09\xe2\xc8\xa8\x33\x9c";

fn sized(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u16).to_be_bytes(), bytes].concat()
}

pub fn record(kind: u8, body: &[u8]) -> Vec<u8> {
    [&[kind, 3, 3][..], &sized(body)].concat()
}

pub fn encrypted(lengths: &[usize]) -> Vec<u8> {
    lengths.iter().flat_map(|length| record(23, &vec![0xee; *length])).collect()
}

fn hello(kind: u8, random: [u8; 32], suites: &[u8], extensions: &[(u16, Vec<u8>)]) -> Vec<u8> {
    let extensions: Vec<u8> = extensions
        .iter()
        .flat_map(|(kind, data)| [&kind.to_be_bytes()[..], &sized(data)].concat())
        .collect();
    let body = [&[3, 3][..], &random, &[0], suites, &sized(&extensions)].concat();
    [&[kind, 0][..], &sized(&body)].concat()
}

fn share(group: u16) -> Vec<u8> {
    [&group.to_be_bytes()[..], &sized(&[7; 1200])].concat()
}

/// The message, not yet in a record.
pub fn client_hello(version: u8) -> Vec<u8> {
    client_hello_with(&[(43, vec![2, 3, version])])
}

pub fn client_hello_with(more: &[(u16, Vec<u8>)]) -> Vec<u8> {
    let shares = sized(&[share(0x1a1a), share(0x11ec)].concat());
    let name = sized(&[&[0][..], &sized(b"a.example")].concat());
    hello(1, [1; 32], &[0, 2, 0x13, 1, 1, 0], &[&[(0, name)], more, &[(51, shares)]].concat())
}

/// Of two extensions of one type, that in `more` counts.
pub fn server_hello(group: u16, more: &[(u16, Vec<u8>)]) -> Vec<u8> {
    let extensions = [more, &[(43, vec![3, 4]), (51, share(group))]].concat();
    record(22, &hello(2, [2; 32], &[0x13, 1, 0], &extensions))
}

pub fn old_server_hello() -> Vec<u8> {
    record(22, &hello(2, [2; 32], &[0xc0, 0x2f, 0], &[]))
}

pub fn retry_request(group: u16) -> Vec<u8> {
    let extensions = [(43, vec![3, 4]), (51, group.to_be_bytes().into())];
    record(22, &hello(2, RETRY_RANDOM, &[0x13, 1, 0], &extensions))
}
