//! The unwind tables and symbols of all that this process has loaded.

use std::fs;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use object::{Object, ObjectSegment};
use pqshake_model::Library;
use procfs::process::{MMPermissions, MMapPath, Process};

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
        let process = Process::myself().map_err(io::Error::other)?;
        let mut maps = process.maps().map_err(io::Error::other)?.0;
        maps.retain(|map| map.perms.contains(MMPermissions::EXECUTE));
        // pqshake may be the executable, or a shared library that another program has loaded.
        let here = Self::of_this_process as *const () as u64;
        let own = maps.iter().find(|map| (map.address.0..map.address.1).contains(&here));
        for map in &maps {
            let (range, offset) = (map.address.0..map.address.1, map.offset);
            let path = match &map.pathname {
                MMapPath::Path(path) => path,
                MMapPath::Vdso => Path::new("[vdso]"),
                _ => continue,
            };
            // This link still opens an executable that has been replaced since it started.
            let is_executable = process.exe().is_ok_and(|executable| executable == path);
            let bytes = fs::read(if is_executable { Path::new("/proc/self/exe") } else { path });
            let (bytes, path) = (bytes.unwrap_or_default(), &path.to_string_lossy());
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
            let symbols = match own {
                Some(own) if own.pathname == map.pathname => Symbols::of_pqshake(&file),
                _ => Symbols::of_library(path, &file),
            };
            files.push((range, bias, symbols));
        }
        Ok(Self { tables: tables.into(), files })
    }

    /// The function at an address, and its library.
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
            locate(crate::check_sampling as _),
            ("pqshake_profile::sampler::check_sampling", Library::Pqshake)
        );
    }
}
