//! Turns a row of a table into catalogue entries: the algorithm itself, and a hybrid per partner.

use std::sync::Arc;

use crate::primitive::Implementation;
use crate::{
    Algorithm, Backend, Classical, Construction, Kem, Kind, Provided, Role, Signer, Status,
};

/// Each hybrid signature and key begins with the length of its classical half.
const LENGTH_PREFIX_BYTES: usize = 4;

/// One algorithm and its hybrids. It is empty if the library lacks the algorithm here.
pub(crate) struct Row {
    /// The first is the algorithm itself.
    entries: Vec<Algorithm>,
}

impl Row {
    pub(crate) fn kem(
        name: &str,
        level: u8,
        status: Status,
        code_point: impl Into<Option<u16>>,
        implementation: Option<Implementation<Arc<dyn Kem>>>,
    ) -> Self {
        let code_point = code_point.into();
        let entry = |found: Implementation<Arc<dyn Kem>>| {
            let sizes = found.primitive.sizes();
            let construction =
                Construction::Kem { kem: found.primitive.clone(), classical_first: true };
            Algorithm {
                code_point,
                public_key_bytes: Some(sizes.public_key),
                output_bytes: Some(sizes.ciphertext),
                ..entry(name, Role::Group, level, status, &found, construction)
            }
        };
        Self { entries: implementation.map(entry).into_iter().collect() }
    }

    pub(crate) fn signature(
        name: &str,
        level: u8,
        status: Status,
        (code_point, oid): (u16, &str),
        implementation: Option<Implementation<Arc<dyn Signer>>>,
    ) -> Self {
        let entry = |found: Implementation<Arc<dyn Signer>>| {
            let sizes = found.primitive.sizes();
            // These are oqs-provider's digests, which hybrid signatures need in order to
            // interoperate.
            let digest = match level {
                ..=1 => "SHA256",
                2..=3 => "SHA384",
                _ => "SHA512",
            };
            let signer = found.primitive.clone();
            let construction = Construction::Signature { signer, oid: oid.into(), digest };
            Algorithm {
                code_point: Some(code_point),
                public_key_bytes: Some(sizes.public_key),
                output_bytes: Some(sizes.signature),
                ..entry(name, Role::Sig, level, status, &found, construction)
            }
        };
        Self { entries: implementation.map(entry).into_iter().collect() }
    }

    /// Adds another spelling of the latest entry. Hybrids added later get it too.
    pub(super) fn alias(self, alias: &str) -> Self {
        self.amend(|entry| entry.aliases.push(alias.into()))
    }

    /// Adds the hybrid with the NIST curve of the same level.
    pub(super) fn with_curve(self, code_point: u16) -> Self {
        let curve = self.curve();
        self.with(curve, code_point)
    }

    /// Adds a hybrid.
    pub(crate) fn with(mut self, classical: Classical, code_point: impl Into<Option<u16>>) -> Self {
        let Some(base) = self.entries.first() else { return self };
        let is_ml_kem = base.key_type.starts_with("ML-KEM");
        let prefixed = |name: &String| format!("{}_{name}", classical.prefix());
        let (key_bytes, output_bytes) = match base.role {
            Role::Group => (classical.public_key_bytes(), classical.public_key_bytes()),
            Role::Sig => (
                LENGTH_PREFIX_BYTES + classical.public_key_bytes(),
                LENGTH_PREFIX_BYTES + classical.signature_bytes(),
            ),
        };
        let mut hybrid = Algorithm {
            name: prefixed(&base.tls_name),
            tls_name: prefixed(&base.tls_name),
            key_type: prefixed(&base.tls_name),
            aliases: base.aliases.iter().map(prefixed).collect(),
            kind: Kind::Hybrid,
            // No standards body has chosen the combination, whatever the status of its parts.
            status: base.status.max(Status::Candidate),
            code_point: code_point.into(),
            public_key_bytes: base.public_key_bytes.map(|bytes| bytes + key_bytes),
            output_bytes: base.output_bytes.map(|bytes| bytes + output_bytes),
            implementation: format!("openssl+{}", base.implementation),
            ..base.clone()
        };
        if let Backend::Provided(provided) = &mut hybrid.backend {
            provided.classical = Some(classical);
        }
        self.entries.push(hybrid);
        if is_ml_kem && matches!(classical, Classical::X25519 | Classical::X448) {
            return self.reversed();
        }
        self
    }

    /// Adds an unlisted hybrid for each classical group that is not yet paired with the KEM. Their
    /// code points count up from `first`, in the order of [`Classical::GROUPS`].
    pub(super) fn with_unlisted(mut self, first: impl Into<Option<u16>>) -> Self {
        let mut code_point = first.into();
        for classical in Classical::GROUPS {
            if self.entries.iter().all(|entry| classical_half(entry) != Some(classical)) {
                self = self.with(classical, code_point).amend(|entry| entry.is_listed = false);
                code_point = code_point.map(|taken| taken + 1);
            }
        }
        self
    }

    /// The same KEM and hybrids in another library's code. Only the KEM itself is listed.
    pub(super) fn alternative(&self, implementation: Option<Implementation<Arc<dyn Kem>>>) -> Self {
        let Some((base, hybrids)) = self.entries.split_first() else {
            return Self { entries: Vec::new() };
        };
        let mut alternative =
            Self::kem(&base.name, base.level, base.status, base.code_point, implementation)
                .alternative_to(&base.name, &base.key_type, base.status);
        for hybrid in hybrids {
            let Some(classical) = classical_half(hybrid) else { continue };
            alternative = alternative
                .with(classical, hybrid.code_point)
                .alternative_to(&hybrid.name, &hybrid.key_type, hybrid.status)
                .amend(|entry| entry.is_listed = false);
        }
        alternative
    }

    /// Adds the hybrid signature with the NIST curve of the same level.
    pub(super) fn with_curve_signature(self, code_point: u16, oid: &str) -> Self {
        self.with_curve(code_point).with_oid(oid.into())
    }

    /// Adds that hybrid and, at the lowest level, one with RSA under the next code point and OID.
    pub(super) fn with_classical_signatures(self, code_point: u16, oid: &str) -> Self {
        let row = self.with_curve_signature(code_point, oid);
        if row.curve() != Classical::P256 {
            return row;
        }
        let (arcs, last) = oid.rsplit_once('.').unwrap_or_default();
        let next_oid = format!("{arcs}.{}", last.parse::<u16>().unwrap_or_default() + 1);
        row.with(Classical::Rsa3072, code_point + 1).with_oid(next_oid)
    }

    /// Puts the post-quantum part first in the latest entry's shares, as in X25519MLKEM768.
    fn reversed(self) -> Self {
        self.construct(|construction| {
            if let Construction::Kem { classical_first, .. } = construction {
                *classical_first = false;
            }
        })
    }

    /// Marks the latest entry as another implementation of the algorithm that the catalogue calls
    /// `name` and OpenSSL calls `key_type`.
    pub(super) fn alternative_to(self, name: &str, key_type: &str, status: Status) -> Self {
        self.amend(|entry| {
            entry.name = format!("{name}@{}", entry.library());
            (entry.tls_name, entry.key_type, entry.status) = (name.into(), key_type.into(), status);
        })
    }

    fn with_oid(self, new_oid: String) -> Self {
        self.construct(|construction| {
            if let Construction::Signature { oid, .. } = construction {
                *oid = new_oid;
            }
        })
    }

    fn curve(&self) -> Classical {
        match self.entries.first().map_or(0, |base| base.level) {
            ..=2 => Classical::P256,
            3 => Classical::P384,
            _ => Classical::P521,
        }
    }

    fn construct(self, change: impl FnOnce(&mut Construction)) -> Self {
        self.amend(|entry| {
            if let Backend::Provided(provided) = &mut entry.backend {
                change(&mut provided.construction);
            }
        })
    }

    fn amend(mut self, change: impl FnOnce(&mut Algorithm)) -> Self {
        if let Some(latest) = self.entries.last_mut() {
            change(latest);
        }
        self
    }
}

pub(crate) fn entries(rows: impl IntoIterator<Item = Row>) -> Vec<Algorithm> {
    rows.into_iter().flat_map(|row| row.entries).collect()
}

fn classical_half(entry: &Algorithm) -> Option<Classical> {
    match &entry.backend {
        Backend::Provided(provided) => provided.classical,
        _ => None,
    }
}

fn entry<T>(
    name: &str,
    role: Role,
    level: u8,
    status: Status,
    found: &Implementation<T>,
    construction: Construction,
) -> Algorithm {
    let backend = Backend::Provided(Provided { construction, classical: None });
    let (implementation, code) = (found.library.into(), found.code);
    Algorithm { status, implementation, code, ..Algorithm::new(name, role, level, backend) }
}
