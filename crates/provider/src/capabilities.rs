//! Tells libssl which groups and signature schemes there are (provider-base(7), "Capabilities").

use std::ffi::{CStr, c_char, c_int, c_uint};

use pqshake_algorithms::Construction;

use crate::boundary::{Outcome, c_string, check, status};
use crate::context::{Context, Slot};
use crate::ffi::{Callback, Opaque, Param};

const TLS_1_3: c_int = 0x0304;
const NO_LIMIT: c_int = 0;
const NEVER: c_int = -1;
const VERSIONS: [Param; 5] = [
    Param::int(c"tls-min-tls", &TLS_1_3),
    Param::int(c"tls-max-tls", &NO_LIMIT),
    Param::int(c"tls-min-dtls", &NEVER),
    Param::int(c"tls-max-dtls", &NEVER),
    Param::END,
];

pub(crate) unsafe extern "C" fn get_capabilities(
    context: &Context,
    capability: *const c_char,
    callback: Callback,
    argument: Opaque,
) -> c_int {
    // SAFETY: OpenSSL passes a C string, and a callback that goes with its argument.
    status(|| unsafe {
        let capability = CStr::from_ptr(capability).to_string_lossy().to_uppercase();
        let report =
            |params: &[Param]| check(callback([params, &VERSIONS].concat().as_ptr(), argument));
        context.slots.iter().try_for_each(|slot| describe(slot, &capability, report))
    })
}

fn describe(slot: &Slot, capability: &str, report: impl Fn(&[Param]) -> Outcome) -> Outcome {
    let Some(code_point) = slot.algorithm.code_point.map(c_uint::from) else { return Ok(()) };
    let (name, bits) = (c_string(&slot.algorithm.tls_name)?, slot.security_bits());
    match (capability, &slot.provided.construction) {
        ("TLS-GROUP", Construction::Kem { .. }) => report(&[
            Param::text(c"tls-group-name", &name),
            Param::text(c"tls-group-name-internal", &slot.key_type),
            Param::text(c"tls-group-alg", &slot.key_type),
            Param::unsigned(c"tls-group-id", &code_point),
            Param::unsigned(c"tls-group-sec-bits", &bits),
            Param::unsigned(c"tls-group-is-kem", &1),
        ]),
        ("TLS-SIGALG", Construction::Signature { oid, .. }) => report(&[
            Param::text(c"tls-sigalg-iana-name", &name),
            Param::text(c"tls-sigalg-name", &slot.key_type),
            Param::text(c"tls-sigalg-oid", &c_string(oid)?),
            Param::unsigned(c"tls-sigalg-code-point", &code_point),
            Param::unsigned(c"tls-sigalg-sec-bits", &bits),
        ]),
        _ => Ok(()),
    }
}
