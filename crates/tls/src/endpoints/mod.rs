//! A client and a server that can make only the intended handshake.

mod contexts;
mod resumption;

use std::io::{Read, Write};
use std::sync::Mutex;

use openssl::ssl::{Ssl, SslContext, StatusType};
use pqshake_algorithms::Algorithm;
use pqshake_model::{Flush, HandshakeKind, Hello, Marks, Side};

use crate::certificates::SERVER_NAME;
use crate::error::Doing;
use crate::{Identity, Session, TlsError, Watcher, records};
use contexts::{NOTES, Notes};
use resumption::Ticket;

/// The longest Certificate message that an OpenSSL client takes unless told otherwise.
pub const DEFAULT_CERTIFICATE_LIMIT: usize = 102_400;
const BEGIN: &str = "begin a connection";

/// The algorithms that one side uses. The two sides may differ in implementation.
#[derive(Debug, Clone, Copy)]
pub struct Party<'a> {
    pub group: &'a Algorithm,
    /// The leaf's.
    pub sig: &'a Algorithm,
}

#[derive(Debug, Clone)]
pub struct Identities {
    pub server: Identity,
    /// For a mutual handshake.
    pub client: Option<Identity>,
}

/// All else that shapes a handshake.
#[derive(Debug, Clone)]
pub struct Habits {
    pub flush: Flush,
    pub kind: HandshakeKind,
    /// The groups that the client sends shares for beside its own; or before a retry, instead of it.
    pub key_shares: Vec<Algorithm>,
    pub hello: Hello,
    pub response: Option<u32>,
}

#[derive(Debug)]
pub struct Endpoints {
    client: SslContext,
    server: SslContext,
    identities: Identities,
    habits: Habits,
    ticket: Option<Ticket>,
    /// OpenSSL's names for the group and the signature.
    names: [String; 2],
    servers_algorithms: Vec<Algorithm>,
}

impl Endpoints {
    /// For a full handshake that authenticates only the server.
    pub fn new(
        client: Party,
        server: Party,
        identity: &Identity,
        flush: Flush,
    ) -> Result<Self, TlsError> {
        let habits = Habits {
            flush,
            kind: HandshakeKind::default(),
            key_shares: Vec::new(),
            hello: Hello::Minimal,
            response: None,
        };
        Self::with(client, server, Identities { server: identity.clone(), client: None }, habits)
    }

    pub fn with(
        client: Party,
        server: Party,
        identities: Identities,
        habits: Habits,
    ) -> Result<Self, TlsError> {
        let mut endpoints = Self {
            client: contexts::client(client, &identities, &habits)?,
            server: contexts::server(server, &identities)?,
            names: [client.group, client.sig].map(|algorithm| algorithm.tls_name.clone()),
            servers_algorithms: [server.group]
                .into_iter()
                .chain(contexts::signatures(server, &identities))
                .cloned()
                .collect(),
            ticket: None,
            identities,
            habits,
        };
        endpoints.ticket =
            endpoints.habits.kind.resumed.then(|| Ticket::fetch(&endpoints)).transpose()?;
        Ok(endpoints)
    }

    /// Begins one side of a handshake over `transport`.
    pub fn open<T: Read + Write>(&self, side: Side, transport: T) -> Result<Session<T>, TlsError> {
        self.open_watched(side, transport, None)
    }

    pub fn open_watched<T: Read + Write>(
        &self,
        side: Side,
        transport: T,
        watcher: Option<Watcher>,
    ) -> Result<Session<T>, TlsError> {
        Ok(Session::new(self.connection(side)?, side, self.habits.flush, transport, watcher)?
            .with_response(self.habits.response))
    }

    /// For a client that is done: fails unless this was the intended handshake, and gives its key log.
    pub fn confirm<T: Read + Write>(&self, client: &Session<T>) -> Result<String, TlsError> {
        let (ssl, agreed, identity) = (client.ssl(), client.agreed(), &self.identities.server);
        let notes = ssl.ex_data(*NOTES).map(Mutex::lock).and_then(Result::ok);
        let notes: Notes = notes.map(|mut notes| std::mem::take(&mut *notes)).unwrap_or_default();
        let got = Course {
            group: &agreed.group,
            proof: (!ssl.session_reused()).then(|| Proof {
                sig: &agreed.sig,
                levels: ssl
                    .verified_chain()
                    .filter(|_| agreed.verified)
                    .map_or(0, |chain| chain.len()),
                scts: notes.valid_scts,
                has_staple: notes.has_valid_staple,
                is_mutual: client.has_signed(),
            }),
        };
        let expected = Course {
            group: &self.names[0],
            proof: (!self.habits.kind.resumed).then(|| Proof {
                sig: &self.names[1],
                levels: identity.levels.len(),
                scts: identity.logs.len(),
                has_staple: identity.ocsp.is_some(),
                is_mutual: self.habits.kind.mutual,
            }),
        };
        match [expected, got].map(|course| course.describe()) {
            [expected, got] if got.eq_ignore_ascii_case(&expected) => Ok(notes.key_log),
            [expected, got] => Err(TlsError::Unintended { expected, got }),
        }
    }

    /// In all that the two sides wrote. It fails unless there was a retry just where one was intended.
    pub fn find_marks(&self, client: &[u8], server: &[u8]) -> Result<Marks, TlsError> {
        records::find_marks(client, server, self.habits.kind.retry, self.habits.response)
    }

    /// For a server other than ours.
    pub fn identities(&self) -> &Identities {
        &self.identities
    }

    /// The group, and then the signatures.
    pub fn servers_algorithms(&self) -> &[Algorithm] {
        &self.servers_algorithms
    }

    fn connection(&self, side: Side) -> Result<Ssl, TlsError> {
        if side == Side::Server {
            return Ssl::new(&self.server).doing(BEGIN);
        }
        let (mut ssl, identity) = (Ssl::new(&self.client).doing(BEGIN)?, &self.identities.server);
        ssl.set_hostname(identity.name.as_deref().unwrap_or(SERVER_NAME)).doing(BEGIN)?;
        ssl.set_ex_data(*NOTES, Mutex::default());
        if identity.ocsp.is_some() {
            ssl.set_status_type(StatusType::OCSP).doing(BEGIN)?;
        }
        self.ticket.as_ref().map_or(Ok(()), |ticket| ticket.offer(&mut ssl))?;
        Ok(ssl)
    }
}

/// How a handshake went.
struct Course<'a> {
    group: &'a str,
    /// `None` if it was resumed.
    proof: Option<Proof<'a>>,
}

struct Proof<'a> {
    sig: &'a str,
    /// That were verified, with the root.
    levels: usize,
    scts: usize,
    has_staple: bool,
    is_mutual: bool,
}

impl Course<'_> {
    fn describe(&self) -> String {
        let Some(Proof { sig, levels, scts, has_staple, is_mutual }) = self.proof else {
            return format!("{}, resumed", self.group);
        };
        let (staple, mutual) = (
            if has_staple { ", a staple" } else { "" },
            if is_mutual { ", a client certificate" } else { "" },
        );
        format!(
            "{} and {sig} with {levels} verified levels{staple}{mutual} and {scts} SCTs",
            self.group
        )
    }
}
