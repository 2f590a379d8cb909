//! ECDSA certificates padded to the size of post-quantum ones, which neither stack could verify.

use openssl::asn1::{Asn1Object, Asn1OctetString, Asn1Time};
use openssl::bn::BigNum;
use openssl::ec::{EcGroup, EcKey};
use openssl::error::ErrorStack;
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::{PKey, Private};
use openssl::x509::extension::{BasicConstraints, SubjectAlternativeName};
use openssl::x509::{X509, X509Builder, X509Extension, X509Name};

pub const SERVER_NAME: &str = "server.test";
const ROOT_NAME: &str = "root";
/// Under the enterprise number for documentation (RFC 5612).
const PADDING_OID: &str = "1.3.6.1.4.1.32473.1";

pub struct Credentials {
    pub root: X509,
    pub leaf: X509,
    pub key: PKey<Private>,
}

impl Credentials {
    pub fn new(leaf_bytes: usize) -> Result<Self, ErrorStack> {
        let (root_key, key) = (generate_key()?, generate_key()?);
        let mut root = template(ROOT_NAME, &root_key)?;
        root.append_extension(BasicConstraints::new().critical().ca().build()?)?;
        root.sign(&root_key, MessageDigest::sha256())?;

        // Signatures and DER lengths vary by a few bytes, so the exact size takes some tries.
        let mut padding = 1;
        for _ in 0..1000 {
            let leaf = padded_leaf(&key, &root_key, padding)?;
            let bytes = leaf.to_der()?.len();
            if bytes == leaf_bytes {
                return Ok(Self { root: root.build(), leaf, key });
            }
            padding = (padding + leaf_bytes).saturating_sub(bytes).max(1);
        }
        panic!("no certificate has {leaf_bytes} bytes: ask for 400 or more");
    }
}

fn generate_key() -> Result<PKey<Private>, ErrorStack> {
    let curve = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1)?;
    PKey::from_ec_key(EcKey::generate(&curve)?)
}

fn padded_leaf(
    key: &PKey<Private>,
    root_key: &PKey<Private>,
    padding: usize,
) -> Result<X509, ErrorStack> {
    let mut leaf = template(SERVER_NAME, key)?;
    let names =
        SubjectAlternativeName::new().dns(SERVER_NAME).build(&leaf.x509v3_context(None, None))?;
    leaf.append_extension(names)?;
    let oid = Asn1Object::from_str(PADDING_OID)?;
    let zeros = Asn1OctetString::new_from_bytes(&vec![0; padding])?;
    leaf.append_extension(X509Extension::new_from_der(&oid, false, &zeros)?)?;
    leaf.sign(root_key, MessageDigest::sha256())?;
    Ok(leaf.build())
}

fn template(subject: &str, key: &PKey<Private>) -> Result<X509Builder, ErrorStack> {
    let mut builder = X509::builder()?;
    builder.set_version(2)?;
    builder.set_serial_number(&*BigNum::from_u32(1)?.to_asn1_integer()?)?;
    builder.set_issuer_name(&*name(ROOT_NAME)?)?;
    builder.set_subject_name(&*name(subject)?)?;
    // Go's virtual clock starts in the year 2000.
    builder.set_not_before(&*Asn1Time::from_str_x509("19990101000000Z")?)?;
    builder.set_not_after(&*Asn1Time::days_from_now(1)?)?;
    builder.set_pubkey(key)?;
    Ok(builder)
}

fn name(common_name: &str) -> Result<X509Name, ErrorStack> {
    let mut name = X509Name::builder()?;
    name.append_entry_by_nid(Nid::COMMONNAME, common_name)?;
    Ok(name.build())
}
