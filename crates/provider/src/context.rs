//! One loaded instance of the provider: which algorithms it offers, and its tables of them.

use std::collections::BTreeMap;
use std::ffi::{CString, c_int};
use std::ptr::null;

use pqshake_algorithms::{Algorithm, Provided};

use crate::boundary::{Outcome, c_string};
use crate::ffi::{self, AlgorithmEntry, Dispatch, Opaque};

/// A property that only this provider's algorithms have. OpenSSL accepts a new property name only
/// if it has a dot.
pub const PROPERTY: &str = "pqshake.own=yes";
const END: AlgorithmEntry =
    AlgorithmEntry { names: null(), properties: null(), functions: null(), description: null() };

pub(crate) struct Context {
    library: Opaque,
    pub(crate) slots: Vec<Slot>,
    /// The algorithms of each operation, followed by [`END`].
    tables: BTreeMap<c_int, Vec<AlgorithmEntry>>,
    /// These own the strings and functions that the tables point to.
    strings: Vec<CString>,
    functions: Vec<Vec<Dispatch>>,
}

/// An algorithm on offer. It outlives the keys and operations that refer to it.
pub(crate) struct Slot {
    pub(crate) algorithm: Algorithm,
    pub(crate) provided: Provided,
    pub(crate) key_type: CString,
    pub(crate) library: Opaque,
}

impl Context {
    /// Takes over a child library context.
    pub(crate) fn new(library: Opaque) -> Self {
        let (slots, tables, strings, functions) = Default::default();
        Self { library, slots, tables, strings, functions }
    }

    pub(crate) fn algorithms_for(&self, operation: c_int) -> *const AlgorithmEntry {
        self.tables.get(&operation).map_or(null(), |table| table.as_ptr())
    }

    /// Adds an algorithm to the table of an operation.
    pub(crate) fn offer(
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
            description: null(),
        };
        self.strings.extend(strings);
        self.functions.push(functions);
        let table = self.tables.entry(operation).or_insert_with(|| vec![END]);
        table.insert(table.len() - 1, entry);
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
