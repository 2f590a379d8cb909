use std::fmt;

use crate::ColumnType::{Int, Text};
use crate::declaration::axes;
use crate::{
    Chain, Condition, HandshakeKind, Keyword, Scope, TransportKind, Value, describe_bytes,
    keywords, parse_bytes, parse_count,
};

const MAX_RESPONSE_BYTES: u32 = 16 << 20;
const MAX_SCTS: u8 = 20;
const MAX_COSIGNERS: u8 = 20;
const MAX_SUBTREE: u64 = 1 << 40;

const SIGNED: Condition = Condition {
    holds: |tls| tls.chain.is_signed(),
    otherwise: "Merkle Tree Certificates and raw keys have none; drop it, or add web to --chain",
};
const STANDALONE: Condition = Condition {
    holds: |tls| tls.chain == Chain::Mtc,
    otherwise: "only a standalone Merkle Tree Certificate has cosignatures; drop it, or add mtc to --chain",
};
const MERKLE_TREE: Condition = Condition {
    holds: |tls| tls.chain.is_mtc(),
    otherwise: "only a Merkle Tree Certificate has it; drop it, or add mtc or mtc-landmark to --chain",
};
const INTERMEDIATES: Condition = Condition {
    holds: |tls| tls.chain.has_intermediates(),
    otherwise: "that chain has no intermediates; drop it, or add web to --chain",
};
const CERTIFICATES: Condition = Condition {
    holds: |tls| tls.chain != Chain::Raw,
    otherwise: "OpenSSL does not compress a raw key; drop it, or add another --chain",
};

axes! {
    /// The axes that decide what a handshake's endpoints compute and write.
    #[derive(Eq, Hash)]
    pub struct TlsSetup {
        group: String = String::new();
        sig: String = String::new();
        /// The start of the fingerprint of the user's leaf, whose twin the chain is.
        cert: Option<String> = None;
        /// The schemes in it that are only declared by their sizes and times.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        declared: Vec<String> = Vec::new();
        /// QUIC carries TLS's messages with no records, and adds to the hellos.
        transport: TransportKind = TransportKind::Tcp => {
            list("transport", "KINDS", Keyword::parse).example("quic").not_profiled().scope(Scope::All)
                .help("tcp, or quic, which HTTP/3 runs on [default: tcp]")
                .label(|transport| transport.title().into())
        };
        handshake: HandshakeKind = HandshakeKind::default() => {
            list("handshake", "KINDS", str::parse).example("retry+mutual")
                .help("full, resumed, early (resumed, with a request as 0-RTT data), retry (with a HelloRetryRequest) or mutual (with a client certificate); + combines them [default: full]")
                .label(HandshakeKind::to_string).scope(Scope::All)
        };
        chain: Chain = Chain::Web => {
            list("chain", "CHAINS", str::parse).example("mldsa44>sig")
                .help("leaf: one certificate. web: a leaf with two SCTs, and an intermediate. mtc and mtc-landmark: a Merkle Tree Certificate (a draft), standalone or for a client that is up to date. raw: a pinned key. Or each level's signature from the root, as in 'mldsa87>mldsa65>sig', where sig stands for each of --sigs [default: web]")
                .label(|_| String::new())
        };
        /// `None` is the chain's usual number.
        scts: Option<u8> = None => {
            list_with(
                "scts", "COUNTS",
                |text| parse_count(text, 0..=MAX_SCTS).map(Some),
                |scts| scts.map_or("usual".into(), |scts| scts.to_string())
            ).example("3").only_if(SIGNED)
                .help("Signed certificate timestamps in the leaf [default: the chain's own]")
                .label(|scts| format!("{} SCTs", scts.unwrap_or_default()))
                .column("scts", Int, |tls| tls.sct_count().into())
        };
        ocsp: bool = false => {
            toggles("ocsp").example("on").only_if(SIGNED).help("Staple an OCSP response").label(|_| "OCSP".into())
        };
        known_intermediates: bool = false => {
            toggles("known-intermediates").example("on").only_if(INTERMEDIATES)
                .help("The client has the intermediates, so only the leaf is sent")
                .label(|_| "known intermediates".into())
        };
        compress: Compression = Compression::None => {
            list("compress", "METHODS", Keyword::parse).title("compression").example("zlib").only_if(CERTIFICATES)
                .help("Compress certificates (RFC 8879): none, zlib, brotli or zstd [default: none]")
                .label(|method| format!("{method} compression"))
        };
        /// The CA is one of them.
        cosigners: u8 = 2 => {
            list("cosigners", "COUNTS", |text| parse_count(text, 1..=MAX_COSIGNERS)).example("3").only_if(STANDALONE)
                .help("Cosignatures in an mtc certificate, the CA's own included [default: 2]")
                .label(|count| format!("{count} cosigners"))
                .column("cosigners", Int, |tls| (tls.chain == Chain::Mtc).then_some(tls.cosigners).into())
        };
        /// A signature's name, or [`Chain::SWEPT`].
        cosigner_sig: String = "mldsa44".into() => {
            list("cosigner-sig", "NAMES", |text| Ok(text.into())).example("ed25519").only_if(STANDALONE)
                .help("The cosigners' signature, or sig for each of --sigs [default: mldsa44]")
                .label(|name| format!("{name} cosigners"))
                .column("cosigner_sig", Text, |tls| (tls.chain == Chain::Mtc).then(|| tls.cosigner()).into())
        };
        /// `None` is the chain's usual number.
        subtree: Option<u64> = None => {
            list_with(
                "subtree", "COUNTS",
                |text| parse_count(text, 1..=MAX_SUBTREE).map(Some),
                |entries| entries.map_or("usual".into(), |entries| entries.to_string())
            ).example("100").only_if(MERKLE_TREE)
                .help("Log entries in a Merkle Tree Certificate's subtree; each doubling adds a hash [default: 2500, but 4400000 for mtc-landmark]")
                .label(|entries| format!("subtree of {}", entries.unwrap_or_default()))
                .column("subtree", Int, |tls| tls.chain.is_mtc().then(|| tls.subtree_entries()).into())
        };
        hello: Hello = Hello::Minimal => {
            list("hello", "SIZES", Keyword::parse).example("browser")
                .help("The ClientHello: minimal, or browser, which has an X25519 share too and is padded to Chrome's size [default: minimal]")
                .label(|hello| format!("{hello} hello"))
        };
        /// The groups that the client sends shares for beside its own; or before a retry, instead of it.
        key_shares: Vec<String> = Vec::new() => {
            list_with(
                "key-shares", "GROUPS",
                |text| Ok(text.split('+').filter(|name| *name != "none").map(String::from).collect()),
                |names| if names.is_empty() { "none".into() } else { names.join("+") }
            ).example("x448+secp256r1")
                .help("More key shares to send, joined by +, or none; before a retry, the wrong guesses [default: none]")
                .label(|names| format!("shares {}", names.join("+")))
                .column("key_shares", Text, |tls| Value::unless_empty(tls.key_shares.join("+")))
        };
        /// The bytes of the body that answers a request; `None` if no request is made.
        response: Option<u32> = None => {
            list_with(
                "response", "SIZES",
                |text| (text != "none").then(|| parse_bytes(text, MAX_RESPONSE_BYTES)).transpose(),
                |bytes| bytes.map_or("none".into(), describe_bytes)
            ).title("response size").example("16KiB").not_profiled()
                .help("Follow the handshake with a request, and a response of this size, such as 16KiB [default: none]")
                .label(|bytes| format!("{} B response", bytes.unwrap_or_default()))
                .column("response_bytes", Int, |tls| tls.response.into())
        };
        flush: Flush = Flush::Openssl => {
            list("flush", "POLICIES", Keyword::parse).title("flush policy").example("push")
                .help("When the server writes to its socket. openssl: as stock OpenSSL does. push: also after ServerHello and Certificate. flight: once, when its whole reply is ready [default: openssl]")
                .label(|_| String::new()).scope(Scope::OwnServer).only_over(TransportKind::Tcp)
        };
    }
}

impl TlsSetup {
    /// Every other axis has its default.
    pub fn new(group: &str, sig: &str) -> Self {
        Self { group: group.into(), sig: sig.into(), ..Self::default() }
    }

    /// The signature of each level of the chain that names one or of the cosigners, and the swept one.
    pub fn sigs(&self) -> impl Iterator<Item = &String> {
        let named = match &self.chain {
            Chain::Levels(levels) => &levels[..],
            Chain::Mtc => std::slice::from_ref(&self.cosigner_sig),
            _ => &[],
        };
        named.iter().chain([&self.sig])
    }

    /// The name of the cosigners' signature.
    pub fn cosigner(&self) -> &str {
        if self.cosigner_sig == Chain::SWEPT { &self.sig } else { &self.cosigner_sig }
    }

    /// The defaults are the draft's estimates for a large CA: what it issues in an hour, and in two seconds.
    pub fn subtree_entries(&self) -> u64 {
        self.subtree.unwrap_or(if self.chain == Chain::MtcLandmark { 4_400_000 } else { 2_500 })
    }

    /// With another chain, and the default of each axis that does not act on that one.
    pub fn with_chain(&self, chain: Chain) -> Self {
        let mut tls = Self { chain, ..self.clone() };
        for axis in Self::axes() {
            if axis.flag.condition.is_some_and(|condition| !(condition.holds)(&tls)) {
                axis.reset(&mut tls);
            }
        }
        tls
    }

    /// The negotiated group, and every other one that the client sends a share for.
    pub fn groups(&self) -> impl Iterator<Item = &String> {
        self.key_shares.iter().chain([&self.group])
    }

    pub fn sct_count(&self) -> u8 {
        self.scts.unwrap_or(if self.chain == Chain::Leaf || !self.chain.is_signed() {
            0
        } else {
            2
        })
    }
}

impl fmt::Display for TlsSetup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { group, sig, chain, flush, .. } = self;
        let twin = self.cert.iter().map(|cert| format!("twin of {cert}"));
        let declared = self.declared.iter().map(|name| format!("{name} declared"));
        let labels =
            twin.chain(declared).chain(Self::axes().iter().filter_map(|axis| axis.label(self)));
        let labels: String = labels.map(|label| format!(", {label}")).collect();
        let flush = if self.transport == TransportKind::Tcp {
            format!(", {flush} flush")
        } else {
            String::new()
        };
        write!(f, "{group} + {sig} ({chain} chain{flush}{labels})")
    }
}

keywords! {
    #[derive(Default)]
    Hello, "ClientHello" {
        /// Only what the handshake needs.
        #[default]
        Minimal = "minimal",
        /// With an X25519 share as well, and padded to a browser's size.
        Browser = "browser",
    }
}

keywords! {
    /// When an endpoint hands its handshake messages to the socket.
    Flush, "flush policy" {
        /// Whenever OpenSSL's 4,096-byte buffer fills, and at the end of a flight.
        Openssl = "openssl",
        /// Also after ServerHello and after Certificate.
        Push = "push",
        /// Once per flight.
        Flight = "flight",
    }
}

keywords! {
    /// How certificates are compressed (RFC 8879).
    #[derive(Default)]
    Compression, "compression" {
        #[default]
        None = "none",
        Zlib = "zlib",
        Brotli = "brotli",
        Zstd = "zstd",
    }
}
