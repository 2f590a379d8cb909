//! What `pqshake speed` reports, as a ratio to the same library called in a bare loop.

// It links the libraries that OpenSSL needs.
extern crate pqshake_pki as _;

use std::hint::black_box;
use std::process::Command;
use std::time::Instant;

use openssl::pkey::PKey;
use openssl::sign::Signer;
use pqcrypto_dilithium::dilithium2aes;
use pqcrypto_kyber::kyber51290s;

const RUNS: u32 = 300;
/// The two are timed in turn this often, and each keeps its quickest: noise only ever adds time.
const TURNS: usize = 100;
const MESSAGE: [u8; 146] = [0; 146];

fn main() {
    println!("algorithm        operation  bare loop µs  speed µs  ratio");

    // The quickest algorithm of all, where any overhead shows most.
    let kem = ("--groups", "kyber90s512");
    let (public, secret) = kyber51290s::keypair();
    let (_, ciphertext) = kyber51290s::encapsulate(&public);
    compare(kem, "keygen", kyber51290s::keypair);
    compare(kem, "encaps", || kyber51290s::encapsulate(&public));
    compare(kem, "decaps", || kyber51290s::decapsulate(&ciphertext, &secret));

    let sig = ("--sigs", "dilithium2_aes");
    let (public, secret) = dilithium2aes::keypair();
    let signature = dilithium2aes::detached_sign(&MESSAGE, &secret);
    compare(sig, "keygen", dilithium2aes::keypair);
    compare(sig, "verify", || {
        dilithium2aes::verify_detached_signature(&signature, &MESSAGE, &public)
    });

    let key = PKey::generate_ed25519().unwrap();
    compare(("--sigs", "ed25519"), "sign", || {
        Signer::new_without_digest(&key)?.sign_oneshot_to_vec(&MESSAGE)
    });
}

fn compare<T>((flag, name): (&str, &str), operation: &str, mut call: impl FnMut() -> T) {
    let (mut bare, mut reported) = (f64::INFINITY, f64::INFINITY);
    for _ in 0..TURNS {
        let start = Instant::now();
        (0..RUNS).for_each(|_| drop(black_box(call())));
        bare = bare.min(start.elapsed().as_secs_f64() * 1e6 / f64::from(RUNS));
        reported = reported.min(reported_mean(flag, name, operation));
    }
    println!("{name:16} {operation:10} {bare:12.2} {reported:9.2} {:6.3}", reported / bare);
}

fn reported_mean(flag: &str, name: &str, operation: &str) -> f64 {
    let folder = tempfile::tempdir().unwrap();
    let arguments = ["speed", flag, name, "--samples", &RUNS.to_string(), "--format", "json"];
    let output =
        Command::new(env!("CARGO_BIN_EXE_pqshake")).args(arguments).current_dir(&folder).output();
    let rows: Vec<serde_json::Value> = serde_json::from_slice(&output.unwrap().stdout).unwrap();
    rows.iter().find(|row| row["operation"] == operation).unwrap()["us_mean"].as_f64().unwrap()
}
