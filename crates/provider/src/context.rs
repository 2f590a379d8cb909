//! One loaded instance of the provider: which algorithms it offers, and its tables of them.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr;

use pqshake_algorithms::{Algorithm, Backend, Catalogue, Construction, Failed, Provided, Role};

use crate::boundary::{Outcome, check, require};
use crate::ffi::{self, AlgorithmEntry, Dispatch, Opaque, Param};
use crate::{ALGORITHMS_SETTING, PROPERTY, codec, kem, key_management, signature};

const OPERATION_KEY_MANAGEMENT: c_int = 10;
const OPERATION_SIGNATURE: c_int = 12;
const OPERATION_KEM: c_int = 14;
const OPERATION_ENCODER: c_int = 20;
const OPERATION_DECODER: c_int = 21;

pub(crate) struct Context {
    pub(crate) library: Opaque,
    pub(crate) slots: Vec<Slot>,
    tables: Vec<(c_int, Vec<AlgorithmEntry>)>,
    /// What the tables point to.
    strings: Vec<CString>,
    functions: Vec<Vec<Dispatch>>,
}

/// An algorithm on offer. Keys and operations refer to theirs, which outlives them.
pub(crate) struct Slot {
    pub(crate) algorithm: Algorithm,
    pub(crate) provided: Provided,
    pub(crate) key_type: CString,
    pub(crate) library: Opaque,
}

/// OpenSSL tells a constructor only which provider it belongs to, not which algorithm. So
/// each slot needs constructors of its own, which have its number built in.
#[derive(Clone, Copy)]
pub(crate) struct Constructors {
    pub(crate) slot: unsafe extern "C" fn(&Context) -> *const Slot,
    pub(crate) new_key: key_management::New,
    pub(crate) begin_generation: key_management::BeginGeneration,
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

impl Context {
    /// # Safety
    ///
    /// The arguments must be those that OpenSSL gave the provider's entry point.
    pub(crate) unsafe fn new(handle: *const c_void, functions: *const Dispatch) -> Outcome<Self> {
        let core = Core { handle, functions };
        // SAFETY: the caller's promise, here and below.
        let library = unsafe { ffi::OSSL_LIB_CTX_new_child(handle, functions) };
        require(!library.is_null())?;
        let mut context = Self {
            library,
            slots: Vec::new(),
            tables: Vec::new(),
            strings: Vec::new(),
            functions: Vec::new(),
        };
        // SAFETY: as above.
        let (names, version) =
            unsafe { (core.setting(ALGORITHMS_SETTING)?, core.setting(c"openssl-version")?) };
        for algorithm in offered(names, &version.unwrap_or_default())? {
            let Backend::Provided(provided) = algorithm.backend.clone() else { continue };
            let key_type = c_string(&algorithm.key_type)?;
            if let Construction::Signature { oid, .. } = &provided.construction {
                // SAFETY: as above.
                unsafe { core.register_signature(&c_string(oid)?, &key_type) }?;
            }
            context.add(Slot { algorithm, provided, key_type, library })?;
        }
        for (_, table) in &mut context.tables {
            let null = ptr::null();
            table.push(AlgorithmEntry {
                names: null,
                properties: null,
                functions: ptr::null(),
                description: null,
            });
        }
        Ok(context)
    }

    pub(crate) fn algorithms_for(&self, operation: c_int) -> *const AlgorithmEntry {
        let table = self.tables.iter().find(|(known, _)| *known == operation);
        table.map_or(ptr::null(), |(_, table)| table.as_ptr())
    }

    fn add(&mut self, slot: Slot) -> Outcome {
        let constructors = *CONSTRUCTORS.as_flattened().get(self.slots.len()).ok_or(Failed)?;
        let mut names = slot.algorithm.key_type.clone();
        match &slot.provided.construction {
            Construction::Kem { .. } => {
                self.offer(OPERATION_KEM, &names, "", kem::FUNCTIONS.into())?
            }
            Construction::Signature { oid, .. } => {
                if !names.eq_ignore_ascii_case(&slot.algorithm.tls_name) {
                    names += &format!(":{}", slot.algorithm.tls_name);
                }
                names += &format!(":{oid}");
                self.offer(OPERATION_SIGNATURE, &names, "", signature::FUNCTIONS.into())?;
                for (structure, coders) in codec::functions(constructors) {
                    let uses = [
                        (OPERATION_DECODER, "input=der"),
                        (OPERATION_ENCODER, "output=der"),
                        (OPERATION_ENCODER, "output=pem"),
                    ];
                    for ((operation, form), functions) in uses.into_iter().zip(coders) {
                        self.offer(
                            operation,
                            &names,
                            &format!(",{form},structure={structure}"),
                            functions,
                        )?;
                    }
                }
            }
        }
        self.offer(OPERATION_KEY_MANAGEMENT, &names, "", key_management::functions(constructors))?;
        self.slots.push(slot);
        Ok(())
    }

    fn offer(
        &mut self,
        operation: c_int,
        names: &str,
        properties: &str,
        functions: Vec<Dispatch>,
    ) -> Outcome {
        let strings =
            [c_string(names)?, c_string(&format!("provider=pqshake,{PROPERTY}{properties}"))?];
        let entry = AlgorithmEntry {
            names: strings[0].as_ptr(),
            properties: strings[1].as_ptr(),
            functions: functions.as_ptr(),
            description: ptr::null(),
        };
        self.strings.extend(strings);
        self.functions.push(functions);
        match self.tables.iter_mut().find(|(known, _)| *known == operation) {
            Some((_, table)) => table.push(entry),
            None => self.tables.push((operation, vec![entry])),
        }
        Ok(())
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: the context owns the child library, and no key is left to use it.
        unsafe { ffi::OSSL_LIB_CTX_free(self.library) }
    }
}

impl Slot {
    /// NIST's categories are defined by the key lengths of AES.
    pub(crate) fn security_bits(&self) -> u32 {
        match self.algorithm.level {
            ..=2 => 128,
            3..=4 => 192,
            _ => 256,
        }
    }
}

pub(crate) fn c_string(text: &str) -> Outcome<CString> {
    CString::new(text).or(Err(Failed))
}

fn offered(setting: Option<String>, openssl_version: &str) -> Outcome<Vec<Algorithm>> {
    let catalogue = Catalogue::built_in();
    let Some(names) = setting else {
        let all = catalogue.all(Role::Group).chain(catalogue.all(Role::Sig));
        // ML-KEM and ML-DSA came with OpenSSL 3.5. Before it, liboqs's stand in.
        let version: Vec<u32> =
            openssl_version.split('.').map_while(|part| part.parse().ok()).collect();
        let stands_in = |twin: &Algorithm| {
            let usual = twin
                .code_point
                .and_then(|code_point| catalogue.with_code_point(twin.role, code_point));
            version[..] < [3, 5][..]
                && usual.is_some_and(|usual| matches!(usual.backend, Backend::Native(_)))
        };
        return Ok(all
            .filter(|each| each.code_point.is_some() && (!each.is_twin() || stands_in(each)))
            .cloned()
            .collect());
    };
    let find = |name: &str| {
        catalogue.find(Role::Group, name).or(catalogue.find(Role::Sig, name)).ok().cloned()
    };
    names.split(',').map(|name| find(name.trim()).ok_or(Failed)).collect()
}

/// What OpenSSL's core offers a provider.
struct Core {
    handle: *const c_void,
    functions: *const Dispatch,
}

type Register =
    unsafe extern "C" fn(*const c_void, *const c_char, *const c_char, *const c_char) -> c_int;
type GetParams = unsafe extern "C" fn(*const c_void, *mut Param) -> c_int;

impl Core {
    unsafe fn setting(&self, name: &'static CStr) -> Outcome<Option<String>> {
        const GET_PARAMS: c_int = 2;
        let mut value = ptr::null();
        let mut params = [Param::text_pointer(name, &mut value), Param::END];
        // SAFETY: that number has this signature, and leaves `value` null or a C string.
        unsafe {
            check(self.function::<GetParams>(GET_PARAMS)?(self.handle, params.as_mut_ptr()))?;
            Ok((!value.is_null()).then(|| CStr::from_ptr(value).to_string_lossy().into_owned()))
        }
    }

    /// Certificates name a signature and its keys by one OID, with no digest.
    unsafe fn register_signature(&self, oid: &CStr, name: &CStr) -> Outcome {
        const ADD_SIGNATURE_ID: c_int = 11;
        const CREATE_OBJECT: c_int = 12;
        let (oid, name) = (oid.as_ptr(), name.as_ptr());
        // SAFETY: both numbers have this signature.
        unsafe {
            check(self.function::<Register>(CREATE_OBJECT)?(self.handle, oid, name, name))?;
            check(self.function::<Register>(ADD_SIGNATURE_ID)?(self.handle, oid, c"".as_ptr(), oid))
        }
    }

    /// `F` must be the type of the function with that number.
    unsafe fn function<F: Copy>(&self, id: c_int) -> Outcome<F> {
        // SAFETY: the table ends in an entry numbered 0.
        let entries = (0..).map(|index| unsafe { *self.functions.add(index) });
        let entry =
            entries.take_while(|entry| entry.id != 0).find(|entry| entry.id == id).ok_or(Failed)?;
        // SAFETY: the caller's promise.
        Ok(unsafe { std::mem::transmute_copy(&entry.function) })
    }
}
