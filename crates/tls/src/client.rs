//! A client that can connect to any server.

use std::io::{Read, Write};
use std::net::IpAddr;
use std::path::PathBuf;

use openssl::ssl::{Ssl, SslContext, SslVerifyMode};
use openssl::x509::verify::{X509CheckFlags, X509VerifyFlags};
use pqshake_model::{Flush, Side};
use pqshake_pki::error::Doing;

use crate::context::{self, CONFIGURE, Offer};
use crate::{Session, TlsError};

#[derive(Debug, Clone)]
pub struct Trust {
    /// The trusted roots in DER, or `None` for the system's.
    pub roots: Option<Vec<Vec<u8>>>,
    /// Go on when verification fails. It is still attempted, so it still costs its time.
    /// Where the system keeps its roots.
    pub system_file: Option<PathBuf>,
    pub system_folders: Vec<PathBuf>,
    pub is_insecure: bool,
}

#[derive(Debug, Clone)]
pub struct Client(SslContext);

impl Client {
    pub fn new(offer: Offer, trust: &Trust) -> Result<Self, TlsError> {
        let (library, mut context) = context::new(offer.groups, offer.sigs)?;
        let mode = if trust.is_insecure { SslVerifyMode::NONE } else { SslVerifyMode::PEER };
        context.set_verify(mode);
        context.verify_param_mut().set_hostflags(X509CheckFlags::NO_PARTIAL_WILDCARDS);
        if let Some(roots) = &trust.roots {
            // A certificate that the user names is trusted even if it is not self-signed.
            let flags = X509VerifyFlags::PARTIAL_CHAIN;
            context.verify_param_mut().set_flags(flags).doing(CONFIGURE)?;
            for root in roots {
                context.cert_store_mut().add_cert(library.certificate(root)?).doing(CONFIGURE)?;
            }
        } else {
            // An unreadable location adds no roots, and verification then reports the failure.
            if let Some(file) = &trust.system_file {
                let _ = context.load_verify_locations(Some(file), None);
            }
            for folder in &trust.system_folders {
                let _ = context.load_verify_locations(None, Some(folder));
            }
        }
        if !offer.alpn.is_empty() {
            context.set_alpn_protos(&context::protocol_list(offer.alpn)).doing(CONFIGURE)?;
        }
        Ok(Self(context.build()))
    }

    /// The certificate must be for `name`, which is sent as SNI unless it is an address.
    pub fn open<T: Read + Write>(&self, name: &str, transport: T) -> Result<Session<T>, TlsError> {
        const DOING: &str = "use the server's name";
        let mut ssl = Ssl::new(&self.0).doing("begin a connection")?;
        match name.parse::<IpAddr>() {
            Ok(address) => ssl.param_mut().set_ip(address).doing(DOING)?,
            Err(_) => {
                ssl.param_mut().set_host(name).and_then(|()| ssl.set_hostname(name)).doing(DOING)?
            }
        }
        Session::new(ssl, Side::Client, Flush::Openssl, transport, None)
    }
}
