//! The unwind tables and symbols of all that this process has loaded.

use std::fs;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use object::{Object, ObjectSegment};
use pqshake_model::Library;

use crate::symbols::Symbols;
use crate::walker::{Table, Walker};

pub struct Unwinder {
    tables: Arc<[Table]>,
    /// Each file's code, where it was loaded, and its symbols.
    files: Vec<(Range<u64>, u64, Symbols)>,
}

impl Unwinder {
    pub fn of_this_process() -> io::Result<Self> {
        let (mut tables, mut files) = (Vec::new(), Vec::new());
        let binary = std::env::current_exe()?;
        for (range, offset, path) in
            fs::read_to_string("/proc/self/maps")?.lines().filter_map(code_mapping)
        {
            let is_binary = binary == *path;
            let bytes =
                fs::read(if is_binary { "/proc/self/exe" } else { path }).unwrap_or_default();
            let Ok(file) = object::File::parse(&*bytes) else {
                files.push((range, 0, Symbols::none(path)));
                continue;
            };
            // The last segment that begins within the mapping's first page is the one mapped.
            let is_mapped = |segment: &object::Segment| segment.file_range().0 < offset + 4096;
            let Some(segment) = file.segments().filter(is_mapped).last() else { continue };
            let bias =
                (range.start + segment.file_range().0).wrapping_sub(offset + segment.address());
            tables.extend(Table::of(&file, range.clone(), bias));
            files.push((
                range,
                bias,
                if is_binary {
                    Symbols::of_binary(&file)
                } else {
                    Symbols::of_library(path, &file)
                },
            ));
        }
        Ok(Self { tables: tables.into(), files })
    }

    /// The function at an address, and whose it is.
    pub(crate) fn locate(&self, address: u64) -> (&str, Library) {
        let file = self.files.iter().find(|(range, ..)| range.contains(&address));
        file.map_or(("[unknown]", Library::Other), |(_, bias, symbols)| {
            symbols.locate(address.wrapping_sub(*bias))
        })
    }

    pub(crate) fn walker(&self) -> Walker {
        Walker::new(Arc::clone(&self.tables))
    }
}

/// The addresses, file offset and path in a line of /proc/self/maps, if it maps code.
fn code_mapping(line: &str) -> Option<(Range<u64>, u64, &str)> {
    let [range, permissions, offset, _, _, path] = line.splitn(6, ' ').collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let (hex, (start, end)) = (|text| u64::from_str_radix(text, 16).ok(), range.split_once('-')?);
    permissions.contains('x').then_some((hex(start)?..hex(end)?, hex(offset)?, path.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn functions_are_charged_to_their_libraries_though_linked_into_one_file() {
        let unwinder = Unwinder::of_this_process().unwrap();
        let locate = |function: *const ()| unwinder.locate(function as u64);
        assert_eq!(
            locate(openssl_sys::SSL_do_handshake as _),
            ("SSL_do_handshake", Library::Libssl)
        );
        assert_eq!(
            locate(openssl_sys::X509_verify_cert as _),
            ("X509_verify_cert", Library::Libcrypto)
        );
        assert_eq!(locate(libc::getrusage as _).1, Library::Libc);
        assert_eq!(
            locate(code_mapping as _),
            ("pqshake_profile::unwinder::code_mapping", Library::Pqshake)
        );
    }
}
