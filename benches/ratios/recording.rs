//! A recorded handshake beside a bare one, which is plain OpenSSL over buffers in memory.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::{self, Read, Write};

use openssl::ssl::{Ssl, SslContext, SslFiletype, SslMethod, SslStream, SslVerifyMode, SslVersion};
use pqshake_algorithms::{Catalogue, Role};
use pqshake_model::{Chain, Flush};
use pqshake_pki::Identity;
use pqshake_tls::{Algorithms, Endpoints, Peers, record_handshake, thread_cpu_time};

use crate::process::{Folder, PQSHAKE};
use crate::{in_turns, show};

const TURNS: usize = 3001;
const NAME: &str = "www.example.com";

pub fn run(folder: &Folder) {
    for (group, sig) in [("x25519", "ecdsa-p256"), ("X25519MLKEM768", "mldsa44")] {
        folder.measure(
            PQSHAKE,
            &format!("certs --name {NAME} --sigs {sig} --chain leaf --out {sig}"),
        );
        let (contexts, catalogue) = (contexts(folder, group, sig), Catalogue::built_in());
        let algorithms = Algorithms {
            group: catalogue.find(Role::Group, group).unwrap(),
            sig: catalogue.find(Role::Sig, sig).unwrap(),
        };
        let identity = Identity::issue(algorithms.sig, Chain::Leaf).unwrap();
        let endpoints = Endpoints::new(algorithms, algorithms, &identity, Flush::Openssl).unwrap();
        let bare = || cpu_us(|| shake_hands(&contexts));
        let whole = in_turns(
            TURNS,
            || cpu_us(|| drop(record_handshake(&Peers::from(&endpoints)).unwrap())),
            bare,
        );
        show(&format!("{group} + {sig}: recorded, bare"), whole, "µs", "at most 1.05");
    }
}

fn cpu_us(work: impl FnOnce()) -> f64 {
    let before = thread_cpu_time();
    work();
    (thread_cpu_time() - before).as_ms() * 1e3
}

/// The client's and the server's.
fn contexts(folder: &Folder, group: &str, sig: &str) -> [SslContext; 2] {
    let [mut client, mut server] = [(); 2].map(|()| {
        let mut context = SslContext::builder(SslMethod::tls()).unwrap();
        context.set_min_proto_version(Some(SslVersion::TLS1_3)).unwrap();
        context.set_groups_list(group).unwrap();
        context.set_sigalgs_list(&sig.replace("ecdsa-p256", "ecdsa_secp256r1_sha256")).unwrap();
        context
    });
    let file = |name: &str| folder.path(sig).join(name);
    client.set_verify(SslVerifyMode::PEER);
    client.set_ca_file(file("root.pem")).unwrap();
    server.set_certificate_chain_file(file("chain.pem")).unwrap();
    server.set_private_key_file(file("key.pem"), SslFiletype::PEM).unwrap();
    server.set_num_tickets(0).unwrap();
    [client.build(), server.build()]
}

fn shake_hands([client, server]: &[SslContext; 2]) {
    let (up, down) = Default::default();
    let mut ssl = Ssl::new(client).unwrap();
    ssl.set_hostname(NAME).unwrap();
    ssl.param_mut().set_host(NAME).unwrap();
    let mut client = SslStream::new(ssl, Pipe(&down, &up)).unwrap();
    let mut server = SslStream::new(Ssl::new(server).unwrap(), Pipe(&up, &down)).unwrap();
    assert!(client.connect().is_err() && server.accept().is_err());
    client.connect().unwrap();
    server.accept().unwrap();
}

/// What it reads from, and what it writes to.
#[derive(Debug)]
struct Pipe<'a>(&'a RefCell<VecDeque<u8>>, &'a RefCell<VecDeque<u8>>);

impl Read for Pipe<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.borrow_mut().read(buffer)? {
            0 => Err(io::ErrorKind::WouldBlock.into()),
            count => Ok(count),
        }
    }
}

impl Write for Pipe<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1.borrow_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
