//! One file's functions, and the library that each came from.

use std::collections::HashSet;
use std::ops::Range;

use object::{Object, ObjectSymbol, SymbolKind};
use pqshake_model::Library;

const LIBSSL: &str = include_str!(concat!(env!("OUT_DIR"), "/libssl"));
const LIBCRYPTO: &str = include_str!(concat!(env!("OUT_DIR"), "/libcrypto"));
const POST_QUANTUM_PREFIXES: [&str; 5] = ["OQS_", "PQCLEAN_", "PQCP_", "pqcrystals_", "pqmayo_"];

pub(crate) struct Symbols {
    /// Sorted by address.
    functions: Vec<Function>,
    /// The name and library for an address that is in no function.
    fallback: (String, Library),
}

struct Function {
    range: Range<u64>,
    name: String,
    library: Option<Library>,
}

impl Symbols {
    pub(crate) fn none(path: &str) -> Self {
        let name = path.rsplit('/').next().unwrap_or(path).trim_matches(['[', ']']);
        let owners = [("libcrypto", Library::Libcrypto), ("libssl", Library::Libssl)].into_iter();
        let mut owners = owners.chain(
            ["libc.", "libc-", "libm.", "ld-", "vdso"].map(|prefix| (prefix, Library::Libc)),
        );
        let library = owners
            .find(|(prefix, _)| name.starts_with(prefix))
            .map_or(Library::Other, |(_, library)| library);
        Self { functions: Vec::new(), fallback: (format!("[{name}]"), library) }
    }

    pub(crate) fn of_library(path: &str, file: &object::File) -> Self {
        let none = Self::none(path);
        let symbols = file.symbols().chain(file.dynamic_symbols());
        Self { functions: functions(symbols, |_| None), ..none }
    }

    /// For the file that holds pqshake and the libraries linked into it. A function that its library
    /// exports is attributed by its name, and not by being global, which none is in a shared library.
    /// Any other gets its neighbours' library, since the linker keeps each library's code together.
    pub(crate) fn of_pqshake(file: &object::File) -> Self {
        let [libssl, libcrypto] =
            [LIBSSL, LIBCRYPTO].map(|names| names.lines().collect::<HashSet<_>>());
        let mut functions = functions(file.symbols(), |symbol| match symbol.name().ok()? {
            name if rustc_demangle::try_demangle(name).is_ok() || name.starts_with("__wrap_") => {
                Some(Library::Pqshake)
            }
            name if POST_QUANTUM_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) => {
                Some(Library::PostQuantum)
            }
            name if libssl.contains(name) => Some(Library::Libssl),
            name if libcrypto.contains(name) => Some(Library::Libcrypto),
            _ => None,
        });
        let mut next = None;
        // In C a local function precedes its callers, so it takes the next function's library,
        // unless that is Rust.
        for function in functions.iter_mut().rev() {
            function.library = function.library.or(next);
            next = function.library.filter(|library| *library != Library::Pqshake);
        }
        let mut previous = None;
        for function in &mut functions {
            function.library = function.library.or(previous);
            previous = function.library;
        }
        Self { functions, ..Self::none("pqshake") }
    }

    pub(crate) fn locate(&self, address: u64) -> (&str, Library) {
        let before = self.functions
            [..self.functions.partition_point(|function| function.range.start <= address)]
            .last();
        // Assembly often gives its functions no size.
        let function = before
            .filter(|function| function.range.is_empty() || function.range.contains(&address));
        function.map_or((&self.fallback.0, self.fallback.1), |function| {
            (&function.name, function.library.unwrap_or(self.fallback.1))
        })
    }
}

fn functions<'a>(
    symbols: impl Iterator<Item = object::Symbol<'a, 'a>>,
    library: impl Fn(&object::Symbol) -> Option<Library>,
) -> Vec<Function> {
    let is_code = |symbol: &object::Symbol| {
        let is_bare_label = symbol.kind() == SymbolKind::Unknown
            && (symbol.is_global() || library(symbol).is_some());
        (symbol.kind() == SymbolKind::Text || is_bare_label) && symbol.section_index().is_some()
    };
    let function = |symbol: object::Symbol| Function {
        range: symbol.address()..symbol.address() + symbol.size(),
        name: format!("{:#}", rustc_demangle::demangle(symbol.name().unwrap_or_default()))
            .replace(';', ","),
        library: library(&symbol),
    };
    let mut functions: Vec<Function> = symbols.filter(is_code).map(function).collect();
    functions.sort_by_key(|function| function.range.start);
    functions
}
