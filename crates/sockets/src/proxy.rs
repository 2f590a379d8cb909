//! An HTTP proxy, and its CONNECT method (RFC 9110, section 9.3.6).

use std::fmt;
use std::io::{self, BufRead, ErrorKind, Read, Write};
use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use pqshake_model::{Invalid, Outcome};

use crate::stream::TimedStream;
use crate::{Failure, Stage};

const MAX_HEAD_BYTES: u64 = 16 << 10;

#[derive(Clone)]
pub struct Proxy {
    /// Its `HOST:PORT`.
    pub authority: String,
    /// A user and password, as Basic authentication encodes them.
    credentials: Option<String>,
}

impl Proxy {
    pub(crate) fn tunnel(
        &self,
        stream: &mut TimedStream,
        destination: &str,
    ) -> Result<(), Failure> {
        let answer = self.ask(stream, destination).map_err(|error| {
            // A proxy is silent while it waits for a server that is.
            let stage =
                if error.kind() == ErrorKind::TimedOut { Stage::Connect } else { Stage::Proxy };
            Failure::of_io(stage, "no tunnel through the proxy", &error)
        });
        let (stage, (code, phrase)) = match answer? {
            (200..300, _) => return Ok(()),
            status @ (500.., _) => (Stage::Connect, status),
            status => (Stage::Proxy, status),
        };
        Err(Failure::new(stage, Outcome::Unreachable, format!("the proxy answers {code} {phrase}")))
    }

    /// The status code and its phrase.
    fn ask(&self, stream: &mut TimedStream, destination: &str) -> io::Result<(u16, String)> {
        let mut request = format!("CONNECT {destination} HTTP/1.1\r\nHost: {destination}\r\n");
        if let Some(credentials) = &self.credentials {
            request += &format!("Proxy-Authorization: Basic {credentials}\r\n");
        }
        stream.write_all((request + "\r\n").as_bytes())?;
        // Line by line, since the server's greeting may follow at once.
        let (mut head, mut stream) = (Vec::new(), stream.take(MAX_HEAD_BYTES));
        while stream.read_until(b'\n', &mut head)? > 0 {
            let mut headers = [httparse::EMPTY_HEADER; 100];
            let mut response = httparse::Response::new(&mut headers);
            let not_http = |_| io::Error::new(ErrorKind::InvalidData, "its answer is not HTTP");
            if response.parse(&head).map_err(not_http)?.is_complete() {
                let phrase = response.reason.unwrap_or_default().escape_default().take(80);
                return Ok((response.code.unwrap_or_default(), phrase.collect()));
            }
        }
        Err(io::Error::new(ErrorKind::UnexpectedEof, "it closed the connection"))
    }
}

impl FromStr for Proxy {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let wrong = || Invalid::new("give an HTTP proxy as http://[USER:PASSWORD@]HOST:PORT");
        let (scheme, rest) = text.split_once("://").unwrap_or(("http", text));
        let (user, authority) = rest.rsplit_once('@').map_or((None, rest), |(a, b)| (Some(a), b));
        let authority = authority.trim_end_matches('/');
        let (host, port) = match authority.rsplit_once(':').filter(|_| !authority.ends_with(']')) {
            Some((host, port)) => (host, port.parse::<u16>().or(Err(wrong()))?),
            None => (authority, 80),
        };
        if !scheme.eq_ignore_ascii_case("http") || host.is_empty() || host.contains('/') {
            return Err(wrong());
        }
        let encode = |user: &str| {
            let user = if user.contains(':') { user } else { &format!("{user}:") };
            BASE64_STANDARD.encode(Vec::from_iter(percent_decode_str(user)))
        };
        Ok(Self { authority: format!("{host}:{port}"), credentials: user.map(encode) })
    }
}

/// The password is left out.
impl fmt::Debug for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.authority)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_gives_the_address_and_the_credentials() {
        // The example of RFC 7617, section 2.
        let proxy: Proxy = "HTTP://Aladdin:open%20sesame@[::1]:3128/".parse().unwrap();
        assert_eq!(proxy.authority, "[::1]:3128");
        assert_eq!(proxy.credentials.unwrap(), "QWxhZGRpbjpvcGVuIHNlc2FtZQ==");
        assert_eq!("proxy.example".parse::<Proxy>().unwrap().authority, "proxy.example:80");
        for text in ["", "socks5://a:1080", "https://a:3128", "http://a:b", "http://a/b"] {
            assert!(text.parse::<Proxy>().is_err(), "{text}");
        }
    }
}
