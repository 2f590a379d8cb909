//! Connections to one address of a host.

use std::net::SocketAddr;
use std::time::Instant;

use itertools::Itertools;
use pqshake_algorithms::{Algorithm, Backend, Role};
use pqshake_model::{Error, Nanos, Outcome, Result};
use pqshake_pki::added_algorithms;
use pqshake_sockets::{Attempt, DialMode, Handshake, dial};
use pqshake_tls::{Client, HelloShape, Offer};

use super::Target;
use super::hello::{Hello, browser_sigs};
use super::prober::Prober;
use super::throttle::Purpose;

pub(super) struct Dialer<'a> {
    pub(super) prober: &'a Prober<'a>,
    pub(super) target: &'a Target,
    /// The proxy's, if there is one.
    pub(super) address: SocketAddr,
    authority: String,
    alpn: Vec<String>,
    /// What the server's chain needs beyond stock OpenSSL.
    chain_sigs: Vec<&'a Algorithm>,
    /// The server has no signature that browsers offer.
    pub(super) needs_other_sig: bool,
    /// The hellos with which other signatures were tried.
    searched: Vec<HelloShape>,
}

impl<'a> Dialer<'a> {
    pub(super) fn new(prober: &'a Prober, target: &'a Target, address: SocketAddr) -> Self {
        let usual = || target.default_alpn().iter().map(|name| name.to_string()).collect();
        let alpn = prober.request.connect.alpn.clone().unwrap_or_else(usual);
        let (authority, chain_sigs, searched) = (target.authority(), Vec::new(), Vec::new());
        Self {
            prober,
            target,
            address,
            authority,
            alpn,
            chain_sigs,
            needs_other_sig: false,
            searched,
        }
    }

    /// A client for timed handshakes.
    pub(super) fn offering(&self, group: &Algorithm, sig: Option<&Algorithm>) -> Result<Client> {
        let (chain_sigs, alpn, transport) = (&self.chain_sigs, &self.alpn, self.target.transport);
        self.prober.client(
            Offer {
                groups: &[group],
                sigs: sig.as_slice(),
                chain_sigs,
                alpn,
                transport,
                compress: &[],
            },
            None,
        )
    }

    pub(super) fn call<'b>(&'b self, client: &'b Client) -> pqshake_sockets::Target<'b> {
        let connect = &self.prober.request.connect;
        pqshake_sockets::Target {
            client,
            address: self.address,
            tunnel: connect.proxy.as_ref().map(|proxy| (proxy, &*self.authority)),
            starttls: self.target.starttls,
            name: self.target.name(),
            is_web: self.target.is_web,
            timeout: connect.timeout,
        }
    }

    pub(super) fn dial(&self, client: &Client, mode: DialMode) -> Attempt {
        self.dial_within(client, mode, self.prober.request.connect.timeout, Purpose::Examining)
    }

    pub(super) fn sample(&self, client: &Client) -> Attempt {
        self.dial_within(
            client,
            DialMode::Graceful,
            self.prober.request.connect.timeout,
            Purpose::Timing,
        )
    }

    /// Sends the hello, and learns on the way which signatures the server needs.
    pub(super) fn ask(&mut self, hello: Hello, timeout: Nanos) -> Result<Attempt> {
        let mut attempt = self.send(hello, &self.chain_sigs, self.needs_other_sig, timeout)?;
        let may_lack_sig = attempt.sample.outcome == Outcome::Alert
            && attempt.refused.is_none()
            && matches!(hello, Hello::Browser | Hello::Small | Hello::AnyGroup | Hello::Named(_));
        let shape = hello.shape(self.target.transport);
        if may_lack_sig && !self.needs_other_sig && !self.searched.contains(&shape) {
            self.searched.push(shape);
            attempt = self.look_for_a_signature(hello, timeout)?.unwrap_or(attempt);
        }
        // A chain may fail only because the client lacks one of its algorithms.
        if let Some(handshake) = attempt.negotiated().filter(|it| !it.agreed.verified) {
            let known = self.chain_sigs.len();
            self.learn(added_algorithms(&handshake.chain, self.prober.request.catalogue));
            if self.chain_sigs.len() > known {
                return self.send(hello, &self.chain_sigs, self.needs_other_sig, timeout);
            }
        }
        Ok(attempt)
    }

    /// A client that sends this hello.
    pub(super) fn client_for(&self, hello: Hello) -> Result<Client> {
        self.shaped(hello, &self.chain_sigs, self.needs_other_sig)
    }

    /// To offer the whole catalogue every time would swell each ClientHello, so it is offered
    /// only to learn which signature the server needs.
    fn look_for_a_signature(&mut self, hello: Hello, timeout: Nanos) -> Result<Option<Attempt>> {
        let request = self.prober.request;
        let is_external = |sig: &&Algorithm| matches!(sig.backend, Backend::External(_));
        let all = request.catalogue.all(Role::Sig).filter(|sig| !sig.is_declared());
        let built_in = all.filter(|sig| !sig.is_alternative() && !is_external(sig)).collect_vec();
        let external = request.sigs.iter().copied().filter(is_external).map(|sig| vec![sig]);
        for sigs in [built_in].into_iter().chain(external) {
            let attempt = self.send(hello, &sigs, true, timeout)?;
            let common = browser_sigs(self.target.transport);
            let is_uncommon =
                |handshake: &&Handshake| !common.split(':').contains(&&*handshake.agreed.sig);
            if let Some(handshake) = attempt.negotiated().filter(is_uncommon) {
                self.needs_other_sig = true;
                self.learn(sigs.into_iter().filter(is_external).collect());
                self.learn(added_algorithms(&handshake.chain, request.catalogue));
                return self.send(hello, &self.chain_sigs, true, timeout).map(Some);
            }
        }
        Ok(None)
    }

    fn learn(&mut self, sigs: Vec<&'a Algorithm>) {
        let all = self.chain_sigs.iter().copied().chain(sigs);
        self.chain_sigs = all.unique_by(|sig| &sig.key_type).collect();
    }

    fn send(
        &self,
        hello: Hello,
        sigs: &[&Algorithm],
        offers_any_sig: bool,
        timeout: Nanos,
    ) -> Result<Attempt> {
        if self.prober.observer.is_cancelled() {
            return Err(Error::Interrupted("there is no verdict".into()));
        }
        let is_split = matches!(hello, Hello::SplitBrowser);
        let mode = if is_split { DialMode::SplitHello } else { DialMode::Graceful };
        Ok(self.dial_within(
            &self.shaped(hello, sigs, offers_any_sig)?,
            mode,
            timeout,
            Purpose::Examining,
        ))
    }

    fn shaped(
        &self,
        hello: Hello,
        chain_sigs: &[&Algorithm],
        offers_any_sig: bool,
    ) -> Result<Client> {
        let group = if let Hello::Named(group) = hello { group } else { self.prober.x25519()? };
        let transport = self.target.transport;
        let mut shape = hello.shape(transport);
        shape.sigs = shape.sigs.filter(|_| !offers_any_sig);
        let offer = Offer {
            groups: &[group],
            sigs: &[],
            chain_sigs,
            alpn: &self.alpn,
            transport,
            compress: &[],
        };
        self.prober.client(offer, Some(&shape))
    }

    fn dial_within(
        &self,
        client: &Client,
        mode: DialMode,
        timeout: Nanos,
        purpose: Purpose,
    ) -> Attempt {
        let call = pqshake_sockets::Target { timeout, ..self.call(client) };
        let machine = match call.tunnel {
            Some(_) => &self.target.host,
            None => &self.address.ip().to_string(),
        };
        self.prober
            .throttle
            .run(machine, self.target.port(), purpose, || dial(call, mode, Instant::now()))
    }
}
