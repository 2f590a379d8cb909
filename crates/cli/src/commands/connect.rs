//! The flags of the commands that connect to a user's server.

use std::path::PathBuf;

use openssl_probe::ProbeResult;
use pqshake_model::{Keyword, Nanos, Result, positive_time};
use pqshake_plan::{read_certificates, read_credential};
use pqshake_sockets::{Proxy, StartTls};
use pqshake_survey::probe::{ConnectOptions, Family, Target, parse_host};
use pqshake_tls::Trust;

use crate::Console;

/// How to connect to a server, and whether to trust it.
#[derive(clap::Args)]
pub(super) struct ConnectFlags {
    /// The name to send, and to check the certificate against [default: the host]
    #[arg(long, alias = "servername", value_name = "NAME", value_parser = parse_host)]
    pub(super) sni: Option<String>,
    /// The certificates to trust [default: the system's roots]
    #[arg(long, value_name = "FILE")]
    cafile: Option<PathBuf>,
    /// Go on when the server's chain or name does not verify
    #[arg(long)]
    insecure: bool,
    /// Speak this protocol before TLS: smtp, imap, pop3, ldap, postgres or mysql. It sets the default port
    #[arg(long, value_name = "PROTOCOL", value_parser = StartTls::parse)]
    pub(super) starttls: Option<StartTls>,
    /// The chain to present if the server asks for one, leaf first
    #[arg(long, value_name = "FILE")]
    client_cert: Option<PathBuf>,
    /// Its private key, in PEM [default: the one in --client-cert's file]
    #[arg(long, value_name = "FILE", requires = "client_cert")]
    client_key: Option<PathBuf>,
    /// Connect through this HTTP proxy, as http://[USER:PASSWORD@]HOST:PORT. The environment's is never used
    #[arg(long, value_name = "URL")]
    proxy: Option<Proxy>,
    /// How many times to send each address a browser's ClientHello in one piece. Raise it to find a rare backend behind a load balancer
    #[arg(long, value_name = "N", default_value = "12", value_parser = clap::value_parser!(u16).range(4..=1000))]
    offers: u16,
    /// Use only IPv4
    #[arg(short = '4', long, conflicts_with = "ipv6")]
    ipv4: bool,
    /// Use only IPv6
    #[arg(short = '6', long)]
    ipv6: bool,
    /// Time limit for each handshake with the server
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = positive_time)]
    timeout: Nanos,
}

impl ConnectFlags {
    pub(super) fn resolve(&self, alpn: Option<Vec<String>>) -> Result<ConnectOptions> {
        let family =
            [(self.ipv4, Family::V4), (self.ipv6, Family::V6)].into_iter().find(|(is, _)| *is);
        let credential =
            |cert: &PathBuf| read_credential(cert, self.client_key.as_ref().unwrap_or(cert));
        Ok(ConnectOptions {
            alpn,
            offers: self.offers.into(),
            proxy: self.proxy.clone(),
            credential: self.client_cert.as_ref().map(credential).transpose()?,
            trust: self.trust()?,
            family: family.map(|(_, family)| family),
            timeout: self.timeout,
        })
    }

    pub(super) fn complete(&self, target: &Target) -> Target {
        target.clone().with_defaults(self.sni.as_deref(), self.starttls)
    }

    fn trust(&self) -> Result<Trust> {
        let roots = self.cafile.as_deref().map(read_certificates).transpose()?;
        let ProbeResult { cert_file: system_file, cert_dir: mut system_folders } =
            openssl_probe::probe();
        // The library takes the whole list for one folder.
        system_folders
            .extend(std::env::var_os("SSL_CERT_DIR").iter().flat_map(std::env::split_paths));
        Ok(Trust { roots, system_file, system_folders, is_insecure: self.insecure })
    }
}

/// Warns where probing can do harm.
pub(super) fn warn_of_blocking(targets: &[Target], console: &dyn Console) {
    console.warn(targets.iter().any(|target| target.starttls() == Some(StartTls::Mysql)).then_some(
        "MySQL and MariaDB count a connection that does not log in as an error, and block a remote address \
         after max_connect_errors (100) in a row; a probe makes about 40, so log in between probes",
    ));
}
