//! What each protocol says in the clear before TLS begins.

use std::io::{self, BufRead, ErrorKind, Read, Write};
use std::net::IpAddr;

use crate::stream::TimedStream;

/// The most that a server may say before TLS.
const MAX_BYTES: u64 = 64 << 10;

pqshake_model::keywords! {
    StartTls, "protocol" {
        Smtp = "smtp",
        Imap = "imap",
        Pop3 = "pop3",
        Ldap = "ldap",
        Postgres = "postgres",
        Mysql = "mysql",
    }
}

impl StartTls {
    pub fn default_port(self) -> u16 {
        match self {
            StartTls::Smtp => 25,
            StartTls::Imap => 143,
            StartTls::Pop3 => 110,
            StartTls::Ldap => 389,
            StartTls::Postgres => 5432,
            StartTls::Mysql => 3306,
        }
    }

    /// The protocol whose server begins with these bytes.
    pub fn of_greeting(bytes: &[u8]) -> Option<Self> {
        match bytes {
            // FTP greets with the same code.
            [b'2', b'2', b'0', ..] if !bytes.windows(3).any(|word| word == b"FTP") => {
                Some(StartTls::Smtp)
            }
            [b'*', b' ', b'O', b'K', ..] => Some(StartTls::Imap),
            [b'+', b'O', b'K', ..] => Some(StartTls::Pop3),
            [_, 0, 0, 0, MYSQL_PROTOCOL, ..] => Some(StartTls::Mysql),
            _ => None,
        }
    }

    pub(crate) fn negotiate(self, stream: &mut TimedStream) -> io::Result<()> {
        let own_address = stream.socket.local_addr()?.ip();
        let dialogue = &mut Dialogue(stream.take(MAX_BYTES));
        match self {
            StartTls::Smtp => smtp(dialogue, own_address),
            StartTls::Imap => imap(dialogue),
            StartTls::Pop3 => pop3(dialogue),
            StartTls::Ldap => ldap(dialogue),
            StartTls::Postgres => postgres(dialogue),
            StartTls::Mysql => mysql(dialogue),
        }
    }
}

/// RFC 3207, with an address literal for a name (RFC 5321, section 4.1.3).
fn smtp(dialogue: &mut Dialogue, own_address: IpAddr) -> io::Result<()> {
    let continues = |line: &[u8]| line.get(3) == Some(&b'-');
    dialogue.expect("220", continues)?;
    let family = if own_address.is_ipv6() { "IPv6:" } else { "" };
    dialogue.send(format!("EHLO [{family}{own_address}]\r\n").as_bytes())?;
    dialogue.expect("250", continues)?;
    dialogue.send(b"STARTTLS\r\n")?;
    dialogue.expect("220", continues)
}

/// RFC 9051, section 6.2.1.
fn imap(dialogue: &mut Dialogue) -> io::Result<()> {
    dialogue.expect("* OK", |_| false)?;
    dialogue.send(b"A STARTTLS\r\n")?;
    dialogue.expect("A OK", |line| line.starts_with(b"* "))
}

/// RFC 2595, section 4.
fn pop3(dialogue: &mut Dialogue) -> io::Result<()> {
    dialogue.expect("+OK", |_| false)?;
    dialogue.send(b"STLS\r\n")?;
    dialogue.expect("+OK", |_| false)
}

/// RFC 4511, section 4.14: an ExtendedRequest with message ID 1.
fn ldap(dialogue: &mut Dialogue) -> io::Result<()> {
    const SEQUENCE: u8 = 0x30;
    const INTEGER: u8 = 0x02;
    const EXTENDED_RESPONSE: u8 = 0x78;
    const ENUMERATED: u8 = 0x0a;
    dialogue.send(b"\x30\x1d\x02\x01\x01\x77\x18\x80\x161.3.6.1.4.1.1466.20037")?;
    let message = ber_value(&mut dialogue.0, SEQUENCE)?;
    let mut rest = &message[..];
    ber_value(&mut rest, INTEGER)?;
    let response = ber_value(&mut rest, EXTENDED_RESPONSE)?;
    match ber_value(&mut &response[..], ENUMERATED)?[..] {
        [0] => Ok(()),
        [.., code] => Err(refusal(format!("the server answers with result code {code}"))),
        [] => Err(other_protocol()),
    }
}

/// Active Directory writes each length in four bytes, which a DER parser would refuse.
fn ber_value(input: &mut impl Read, tag: u8) -> io::Result<Vec<u8>> {
    let length = match read_bytes(input, 2)?[..] {
        [found, length @ ..=0x7f] if found == tag => length.into(),
        [found, long @ 0x81..=0x84] if found == tag => {
            let digits = read_bytes(input, (long - 0x80).into())?;
            digits.iter().fold(0, |length, digit| length << 8 | u64::from(*digit))
        }
        _ => return Err(other_protocol()),
    };
    read_bytes(input, length)
}

/// An SSLRequest: its length, and the code 1234 and 5679.
fn postgres(dialogue: &mut Dialogue) -> io::Result<()> {
    dialogue.send(&[0, 0, 0, 8, 0x04, 0xd2, 0x16, 0x2f])?;
    match read_bytes(&mut dialogue.0, 1)?[..] {
        [b'S'] => Ok(()),
        [b'N' | b'E'] => Err(refusal("the server declines".into())),
        _ => Err(other_protocol()),
    }
}

const MYSQL_PROTOCOL: u8 = 10;

/// The server's HandshakeV10 is answered with an SSLRequest, and TLS follows at once.
fn mysql(dialogue: &mut Dialogue) -> io::Result<()> {
    const CLIENT_LONG_PASSWORD: u16 = 0x0001;
    const CLIENT_PROTOCOL_41: u16 = 0x0200;
    const CLIENT_SSL: u16 = 0x0800;
    const CLIENT_SECURE_CONNECTION: u16 = 0x8000;
    const UTF8MB4: u8 = 45;
    let [low, high, 0, 0] = read_bytes(&mut dialogue.0, 4)?[..] else {
        return Err(other_protocol());
    };
    let capabilities = match &read_bytes(&mut dialogue.0, u16::from_le_bytes([low, high]).into())?[..]
    {
        // After the version come its terminator, a connection ID, a salt and a filler.
        [MYSQL_PROTOCOL, rest @ ..] => {
            let version = rest.iter().position(|byte| *byte == 0);
            version.and_then(|end| rest.get(end + 14..)?.first_chunk().copied())
        }
        [0xff, _, _, message @ ..] => return Err(answers(message)),
        _ => None,
    };
    if u16::from_le_bytes(capabilities.ok_or_else(other_protocol)?) & CLIENT_SSL == 0 {
        return Err(refusal("the server does not offer it".into()));
    }
    let own = CLIENT_LONG_PASSWORD | CLIENT_PROTOCOL_41 | CLIENT_SSL | CLIENT_SECURE_CONNECTION;
    let (header, max_packet) = ([32, 0, 0, 1], (1u32 << 24).to_le_bytes());
    let own = u32::from(own).to_le_bytes();
    dialogue.send(&[&header[..], &own, &max_packet, &[UTF8MB4], &[0; 23]].concat())
}

struct Dialogue<'a>(io::Take<&'a mut TimedStream>);

impl Dialogue<'_> {
    fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.get_mut().write_all(bytes)
    }

    /// Reads a reply up to its last line, which must have this beginning.
    fn expect(&mut self, beginning: &str, continues: fn(&[u8]) -> bool) -> io::Result<()> {
        loop {
            let mut line = Vec::new();
            if self.0.read_until(b'\n', &mut line)? == 0 {
                return Err(closed());
            }
            if !continues(&line) {
                let is_expected = line.to_ascii_uppercase().starts_with(beginning.as_bytes());
                return if is_expected { Ok(()) } else { Err(answers(&line)) };
            }
        }
    }
}

fn read_bytes(input: &mut impl Read, count: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(count).read_to_end(&mut bytes)?;
    if bytes.len() as u64 == count { Ok(bytes) } else { Err(closed()) }
}

fn answers(text: &[u8]) -> io::Error {
    let text = text.trim_ascii();
    refusal(format!("the server answers \"{}\"", text[..text.len().min(120)].escape_ascii()))
}

fn other_protocol() -> io::Error {
    refusal("the server speaks another protocol".into())
}

fn refusal(reason: String) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, reason)
}

fn closed() -> io::Error {
    io::Error::new(ErrorKind::UnexpectedEof, "the server's answer is cut off")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_length_is_read_in_any_of_its_forms() {
        for encoded in [&[0x0a, 1, 7][..], &[0x0a, 0x84, 0, 0, 0, 1, 7]] {
            assert_eq!(ber_value(&mut &*encoded, 0x0a).unwrap(), [7]);
        }
        assert!(ber_value(&mut &[0x0a, 0x84, 0xff, 0xff, 0xff, 0xff, 7][..], 0x0a).is_err());
    }
}
