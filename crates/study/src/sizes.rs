//! The sizes of keys, ciphertexts and signatures, as this build's libraries give them.

use pqshake_algorithms::{Algorithm, Backend, Catalogue, Construction, Provided, Role};
use pqshake_results::{Table, Value};

pub(crate) fn table() -> Table {
    let catalogue = Catalogue::built_in();
    let all = catalogue.listed(Role::Group).chain(catalogue.listed(Role::Sig));
    Table::from_named(all.filter(|algorithm| !algorithm.is_alternative()).map(row))
}

fn row(algorithm: &Algorithm) -> Vec<(&'static str, Value)> {
    // OpenSSL's own keys, and so a hybrid's, have no one size in memory.
    let (secret_key, shared_secret) = match &algorithm.backend {
        Backend::Provided(Provided { construction, classical: None, .. }) => match construction {
            Construction::Kem { kem, .. } => {
                (Some(kem.sizes().secret_key), Some(kem.sizes().shared_secret))
            }
            Construction::Signature { signer, .. } => (Some(signer.sizes().secret_key), None),
        },
        _ => (None, None),
    };
    let output_of = |role| algorithm.output_bytes.filter(|_| algorithm.role == role).into();
    vec![
        ("algorithm", Value::text(&algorithm.name)),
        ("role", Value::text(algorithm.role)),
        ("kind", Value::text(algorithm.kind)),
        ("level", algorithm.level.into()),
        ("public_key_bytes", algorithm.public_key_bytes.into()),
        ("secret_key_bytes", secret_key.into()),
        ("ciphertext_bytes", output_of(Role::Group)),
        ("shared_secret_bytes", shared_secret.into()),
        ("signature_bytes", output_of(Role::Sig)),
    ]
}
