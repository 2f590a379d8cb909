//! Chooses the algorithms to offer, and registers each one's operations in a new context.

use std::ffi::{CStr, c_int};
use std::ptr;

use pqshake_algorithms::{Algorithm, Backend, Catalogue, Construction, Failed, Own, Role};

use crate::boundary::{Outcome, c_string, require};
use crate::context::{Context, Slot};
use crate::upcalls::Core;
use crate::{codec, ffi, kem, key_management, signature};

/// The provider's one setting: the catalogue names or own schemes to offer, separated by commas.
/// Without it, all are offered except alternative implementations of what the loading OpenSSL has.
pub const ALGORITHMS_SETTING: &CStr = c"algorithms";

const OPERATION_KEY_MANAGEMENT: c_int = 10;
const OPERATION_SIGNATURE: c_int = 12;
const OPERATION_KEM: c_int = 14;
const OPERATION_ENCODER: c_int = 20;
const OPERATION_DECODER: c_int = 21;

/// OpenSSL tells a constructor only which provider it belongs to, not which algorithm. So
/// each slot needs constructors of its own, which have its number built in.
#[derive(Clone, Copy)]
struct Constructors {
    slot: codec::NewContext,
    new_key: key_management::New,
    begin_generation: key_management::BeginGeneration,
}

unsafe extern "C" fn slot<const NUMBER: usize>(context: &Context) -> *const Slot {
    context.slots.get(NUMBER).map_or(ptr::null(), ptr::from_ref)
}

macro_rules! constructors {
    ($($high:literal)+) => {
        [$(constructors!($high: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)),+]
    };
    ($high:literal: $($low:literal)+) => {
        [$(Constructors::numbered::<{ $high * 16 + $low }>()),+]
    };
}

/// Enough for the whole catalogue at once.
const CONSTRUCTORS: [[Constructors; 16]; 24] =
    constructors!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23);

impl Constructors {
    const fn numbered<const NUMBER: usize>() -> Self {
        Self {
            slot: slot::<NUMBER>,
            new_key: key_management::new::<NUMBER>,
            begin_generation: key_management::begin_generation::<NUMBER>,
        }
    }
}

/// # Safety
///
/// `core` must hold the arguments that OpenSSL gave the provider's entry point.
pub(crate) unsafe fn load(core: Core) -> Outcome<Context> {
    // SAFETY: the caller's promise.
    unsafe {
        let library = ffi::OSSL_LIB_CTX_new_child(core.handle, core.functions);
        require(!library.is_null())?;
        let mut context = Context::new(library);
        let (names, version) =
            (core.setting(ALGORITHMS_SETTING)?, core.setting(c"openssl-version")?);
        for algorithm in offered(names, &version.unwrap_or_default())? {
            let Backend::Provided(provided) = algorithm.backend.clone() else { continue };
            let key_type = c_string(&algorithm.key_type)?;
            if let Construction::Signature { oid, .. } = &provided.construction {
                core.register_signature(&c_string(oid)?, &key_type)?;
            }
            register(&mut context, Slot { algorithm, provided, key_type, library })?;
        }
        Ok(context)
    }
}

fn register(context: &mut Context, slot: Slot) -> Outcome {
    let constructors = *CONSTRUCTORS.as_flattened().get(context.slots.len()).ok_or(Failed)?;
    let mut names = slot.algorithm.key_type.clone();
    match &slot.provided.construction {
        Construction::Kem { .. } => {
            context.offer(OPERATION_KEM, &names, "", kem::FUNCTIONS.into())?
        }
        Construction::Signature { oid, .. } => {
            if !names.eq_ignore_ascii_case(&slot.algorithm.tls_name) {
                names += &format!(":{}", slot.algorithm.tls_name);
            }
            names += &format!(":{oid}");
            context.offer(OPERATION_SIGNATURE, &names, "", signature::FUNCTIONS.into())?;
            for (structure, coders) in codec::functions(constructors.slot) {
                let uses = [
                    (OPERATION_DECODER, "input=der"),
                    (OPERATION_ENCODER, "output=der"),
                    (OPERATION_ENCODER, "output=pem"),
                ];
                for ((operation, form), functions) in uses.into_iter().zip(coders) {
                    let properties = format!(",{form},structure={structure}");
                    context.offer(operation, &names, &properties, functions)?;
                }
            }
        }
    }
    let functions = key_management::functions(constructors.new_key, constructors.begin_generation);
    context.offer(OPERATION_KEY_MANAGEMENT, &names, "", functions)?;
    context.slots.push(slot);
    Ok(())
}

fn offered(setting: Option<String>, openssl_version: &str) -> Outcome<Vec<Algorithm>> {
    let catalogue = Catalogue::built_in();
    let Some(names) = setting else {
        let all = catalogue.all(Role::Group).chain(catalogue.all(Role::Sig));
        // ML-KEM and ML-DSA came with OpenSSL 3.5, so older versions are offered liboqs's.
        let version: Vec<u32> =
            openssl_version.split('.').map_while(|part| part.parse().ok()).collect();
        let stands_in = |alternative: &Algorithm| {
            let default = alternative
                .code_point
                .and_then(|code_point| catalogue.with_code_point(alternative.role, code_point));
            version[..] < [3, 5][..]
                && default.is_some_and(|default| matches!(default.backend, Backend::Native(_)))
        };
        return Ok(all
            .filter(|each| each.code_point.is_some() && (!each.is_alternative() || stands_in(each)))
            .cloned()
            .collect());
    };
    let find = |name: &str| {
        let built_in = || catalogue.lookup(Role::Group, name).or(catalogue.lookup(Role::Sig, name));
        Own::decode(name).or_else(|| built_in().cloned())
    };
    names.split(',').map(|name| find(name.trim()).ok_or(Failed)).collect()
}
