//! Which public-key operations OpenSSL makes in a handshake, and in which of a transcript's steps.

use std::ops::Range;

use pqshake_algorithms::Algorithm;
use pqshake_model::{Operation, Side, Transcript, TransportKind, Wire, record};
use pqshake_pki::{Anchor, Identity, Proven};

use crate::Endpoints;

/// A record's content type and tag, in all of OpenSSL's usual cipher suites.
const PROTECTION_BYTES: usize = 17;

/// The calls of a handshake between pqshake's own peers.
pub struct Calls<'a> {
    calls: Vec<(Side, &'a Algorithm, Operation, Message)>,
    transport: TransportKind,
}

/// What an operation helps to write, or is applied to once it has been read.
#[derive(Clone, Copy)]
enum Message {
    ClientHello,
    SecondClientHello,
    ServerHello,
    Certificate,
    CertificateVerify,
    Finished,
}

impl<'a> Calls<'a> {
    pub fn of(endpoints: &'a Endpoints) -> Self {
        use Operation::{Decaps, Encaps, Keygen, Sign, Verify};
        let (options, group) = (endpoints.options(), &endpoints.server_algorithms()[0]);
        let mut calls = Vec::from_iter(
            options
                .key_shares
                .iter()
                .map(|other| (Side::Client, other, Keygen, Message::ClientHello)),
        );
        let hello =
            if options.kind.retry { Message::SecondClientHello } else { Message::ClientHello };
        calls.extend([
            (Side::Client, group, Keygen, hello),
            (Side::Server, group, Encaps, Message::ServerHello),
            (Side::Client, group, Decaps, Message::ServerHello),
        ]);
        let identities = endpoints.identities();
        let owners =
            [(Side::Server, Some(&identities.server)), (Side::Client, identities.client.as_ref())];
        for (owner, identity) in owners.into_iter().filter(|_| !options.kind.resumed) {
            let Some((identity, leaf)) = identity.and_then(|it| Some((it, it.levels.last()?)))
            else {
                continue;
            };
            let verifier = owner.peer();
            calls.push((owner, leaf, Sign, Message::CertificateVerify));
            calls.push((verifier, leaf, Verify, Message::CertificateVerify));
            calls
                .extend(signers(identity).map(|sig| (verifier, sig, Verify, Message::Certificate)));
            if identity.ocsp.is_some() {
                let issuer = identity.levels.iter().nth_back(1).unwrap_or(leaf);
                calls.push((verifier, issuer, Verify, Message::Finished));
            }
        }
        Self { calls, transport: endpoints.transport() }
    }

    pub fn iter(&self) -> impl Iterator<Item = (Side, &'a Algorithm, Operation)> {
        self.calls.iter().map(|&(side, algorithm, operation, _)| (side, algorithm, operation))
    }

    /// For each call, its index among its side's steps.
    pub fn steps(&self, transcript: &Transcript, wire: &Wire) -> Option<Vec<usize>> {
        let step = |&(side, _, operation, message): &(Side, _, Operation, Message)| {
            let mut steps = transcript.steps[side].iter();
            if matches!(operation, Operation::Decaps | Operation::Verify) {
                let end = self.place(message, side.peer(), transcript, wire)?.end;
                return steps.position(|step| step.needs as usize >= end);
            }
            // A step ends at each write, and a message cannot be written before it is made.
            let (start, mut written) = (self.place(message, side, transcript, wire)?.start, 0);
            steps.position(|step| {
                written += step.writes as usize;
                written > start
            })
        };
        self.calls.iter().map(step).collect()
    }

    /// Where a message lies in its sender's output.
    fn place(
        &self,
        message: Message,
        sender: Side,
        Transcript { marks, .. }: &Transcript,
        wire: &Wire,
    ) -> Option<Range<usize>> {
        let end = if sender == Side::Client {
            marks.client_finished_end
        } else {
            marks.server_finished_end
        };
        let from_last = |index: usize| {
            messages(wire.stream(sender).get(..end as usize)?, self.transport)
                .into_iter()
                .nth_back(index)
        };
        match message {
            Message::ClientHello => Some(0..marks.client_hello_end as usize),
            Message::SecondClientHello => Some(marks.client_hello_end as usize..end as usize),
            Message::ServerHello => Some(marks.retry_end as usize..marks.server_hello_end as usize),
            Message::Certificate => from_last(2),
            Message::CertificateVerify => from_last(1),
            Message::Finished => from_last(0),
        }
    }
}

/// The algorithm of each signature that vouches for the leaf's key. A root's own is not checked.
fn signers(identity: &Identity) -> impl Iterator<Item = &Algorithm> {
    let vouching: Vec<&Algorithm> = match &identity.anchor {
        Anchor::Root { .. } => identity.levels.iter().rev().skip(1).collect(),
        Anchor::MerkleTree(trust) if !matches!(trust.expected(), Proven::ByLandmark) => {
            trust.cosigners.iter().map(|cosigner| &cosigner.algorithm).collect()
        }
        Anchor::MerkleTree(_) | Anchor::PinnedKey(_) => Vec::new(),
    };
    vouching.into_iter().chain(identity.logs.iter().map(|(algorithm, _)| algorithm))
}

/// OpenSSL begins a record for each message, so only a full record is continued in the next.
fn messages(stream: &[u8], transport: TransportKind) -> Vec<Range<usize>> {
    const FULL: usize = record::HEADER_BYTES + record::MAX_PLAINTEXT_BYTES + PROTECTION_BYTES;
    if transport == TransportKind::Quic {
        return record::messages(stream).map(|(_, place)| place).collect();
    }
    let records = Vec::from_iter(record::ranges(stream));
    let messages = records.split_inclusive(|record| record.len() != FULL);
    messages.map(|records| records[0].start..records[records.len() - 1].end).collect()
}
