//! A client that can connect to any server.

use std::io::{self, ErrorKind, Read, Write};
use std::net::IpAddr;
use std::path::PathBuf;

use openssl::ssl::{Ssl, SslContext, SslContextBuilder, SslVerifyMode, StatusType};
use openssl::x509::verify::{X509CheckFlags, X509VerifyFlags};
use pqshake_algorithms::Catalogue;
use pqshake_model::{Flush, Side, TransportKind, record};
use pqshake_pki::error::Doing;
use pqshake_pki::{Credential, CryptoError, Library, MtcTrust, SERVER_NAME};

use crate::carriers::{AnyCarrier, Quic, Records};
use crate::context::{self, BROWSER_HELLO_BYTES, CONFIGURE, Offer};
use crate::{HelloShape, Session, TlsError, callback_log, chain_faults, credentials, merkle_tree};

#[derive(Debug, Clone, Copy)]
pub struct ClientOptions<'a> {
    pub offer: Offer<'a>,
    pub trust: &'a Trust,
    /// What it presents if the server asks for a certificate.
    pub credential: Option<&'a Credential>,
    /// It takes the place of the offer's lists, which then only say what the client must have.
    pub shape: Option<&'a HelloShape>,
}

#[derive(Debug, Clone)]
pub struct Trust {
    /// The trusted roots in DER, or `None` for the system's.
    pub roots: Option<Vec<Vec<u8>>>,
    /// Where the system keeps its roots.
    pub system_file: Option<PathBuf>,
    pub system_folders: Vec<PathBuf>,
    /// Go on when verification fails. It is still attempted, so it still costs its time.
    pub is_insecure: bool,
}

#[derive(Debug, Clone)]
pub struct Client {
    context: SslContext,
    has_shape: bool,
    transport: TransportKind,
}

impl Client {
    pub fn new(options: ClientOptions) -> Result<Self, TlsError> {
        const EXTENSION_HEADER_BYTES: usize = 4;
        let (library, mut context) = configure(options)?;
        options.trust.apply(library, &mut context)?;
        let (has_shape, transport) = (options.shape.is_some(), options.offer.transport);
        if options.shape.is_some_and(|shape| shape.is_padded) {
            let bare = Self { context: configure(options)?.1.build(), has_shape, transport };
            let bytes = bare.hello_bytes()? + EXTENSION_HEADER_BYTES;
            context::pad_hello(&mut context, BROWSER_HELLO_BYTES.saturating_sub(bytes))?;
        }
        Ok(Self { context: context.build(), has_shape, transport })
    }

    /// The certificate must be for `name`, which is sent as SNI unless it is an address.
    pub fn open<T: Read + Write>(&self, name: &str, transport: T) -> Result<Session<T>, TlsError> {
        const DOING: &str = "use the server's name";
        let mut ssl = Ssl::new(&self.context).doing("begin a connection")?;
        match name.parse::<IpAddr>() {
            Ok(address) => ssl.param_mut().set_ip(address).doing(DOING)?,
            Err(_) => {
                ssl.param_mut().set_host(name).and_then(|()| ssl.set_hostname(name)).doing(DOING)?
            }
        }
        if self.has_shape {
            chain_faults::begin(&mut ssl);
            ssl.set_status_type(StatusType::OCSP).doing("ask for a staple")?;
        }
        let carrier = match self.transport {
            TransportKind::Tcp => AnyCarrier::Records(Records::new(
                ssl,
                Side::Client,
                Flush::Openssl,
                transport,
                None,
            )?),
            TransportKind::Quic => {
                callback_log::begin(&mut ssl);
                AnyCarrier::Quic(Quic::connect(ssl, transport)?)
            }
        };
        Ok(Session::new(Side::Client, carrier))
    }

    pub fn transport(&self) -> TransportKind {
        self.transport
    }

    fn hello_bytes(&self) -> Result<usize, TlsError> {
        let mut session = self.open(SERVER_NAME, Unanswered::default())?;
        // It writes its hello, and then waits for an answer.
        let _ = session.advance();
        Ok(match self.transport {
            TransportKind::Tcp => {
                record::ranges(&session.transport().written).next().map_or(0, |hello| hello.end)
            }
            TransportKind::Quic => session.quic_trace().hello_bytes.unwrap_or(0) as usize,
        })
    }
}

/// A transport on which nothing ever arrives.
#[derive(Default)]
struct Unanswered {
    written: Vec<u8>,
}

impl Read for Unanswered {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(ErrorKind::WouldBlock.into())
    }
}

impl Write for Unanswered {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.written.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// All but the trusted roots, which take long to load.
fn configure(options: ClientOptions) -> Result<(Library, SslContextBuilder), CryptoError> {
    let ClientOptions { offer, trust, credential, shape } = options;
    let (library, mut context) = context::new(offer, Side::Client)?;
    let mode = if trust.is_insecure { SslVerifyMode::NONE } else { SslVerifyMode::PEER };
    context.set_verify(mode);
    let logging_cas = trust.merkle_tree_cas();
    if !logging_cas.is_empty() {
        merkle_tree::trust(&mut context, &logging_cas)?;
        context
            .set_verify_callback(mode, |is_sound, store| is_sound || merkle_tree::is_proven(store));
    }
    context.verify_param_mut().set_hostflags(X509CheckFlags::NO_PARTIAL_WILDCARDS);
    if offer.transport == TransportKind::Quic {
        callback_log::log_messages(&mut context);
    }
    if let Some(shape) = shape {
        shape.apply(&mut context)?;
    }
    if let Some(credential) = credential {
        credentials::use_credential(library, &mut context, credential, Side::Client)?;
    }
    Ok((library, context))
}

impl Trust {
    fn merkle_tree_cas(&self) -> Vec<MtcTrust> {
        let Some(roots) = &self.roots else { return Vec::new() };
        let catalogue = Catalogue::built_in();
        roots.iter().filter_map(|root| MtcTrust::from_certificate(root, &catalogue)).collect()
    }

    fn apply(&self, library: Library, context: &mut SslContextBuilder) -> Result<(), CryptoError> {
        let Some(roots) = &self.roots else {
            // An unreadable location adds no roots, and verification then reports the failure.
            if let Some(file) = &self.system_file {
                let _ = context.load_verify_locations(Some(file), None);
            }
            for folder in &self.system_folders {
                let _ = context.load_verify_locations(None, Some(folder));
            }
            return Ok(());
        };
        // A certificate that the user names is trusted even if it is not self-signed.
        context.verify_param_mut().set_flags(X509VerifyFlags::PARTIAL_CHAIN).doing(CONFIGURE)?;
        roots.iter().try_for_each(|root| {
            context.cert_store_mut().add_cert(library.certificate(root)?).doing(CONFIGURE)
        })
    }
}
