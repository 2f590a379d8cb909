//! Walks a copied stack by the unwind tables of all that this process has loaded.

use std::fs;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use framehop::{
    CacheNative, ExplicitModuleSectionInfo, MayAllocateDuringUnwind, Module, UnwindRegsNative,
    Unwinder as _, UnwinderNative,
};
use object::{Object, ObjectSection, ObjectSegment};
use pqshake_model::Library;

use crate::symbols::Symbols;

/// The frame, stack and instruction pointers, as perf numbers them.
#[cfg(target_arch = "x86_64")]
pub(crate) const REGISTERS: u64 = 1 << 6 | 1 << 7 | 1 << 8;
/// With the link register second.
#[cfg(target_arch = "aarch64")]
pub(crate) const REGISTERS: u64 = 0b1111 << 29;
const MOST_FRAMES: usize = 128;

type Tables = UnwinderNative<Vec<u8>, MayAllocateDuringUnwind>;

pub struct Unwinder {
    tables: Arc<Tables>,
    /// Each file's code, where it was loaded, and its symbols.
    files: Vec<(Range<u64>, u64, Symbols)>,
}

impl Unwinder {
    pub fn of_this_process() -> io::Result<Self> {
        let (mut tables, mut files) = (Tables::new(), Vec::new());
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
            let place = |name| {
                file.section_by_name(name)
                    .map(|section| section.address()..section.address() + section.size())
            };
            let content = |name| {
                file.section_by_name(name).and_then(|section| section.data().ok().map(Vec::from))
            };
            let sections = ExplicitModuleSectionInfo {
                text_svma: place(".text"),
                got_svma: place(".got"),
                eh_frame_svma: place(".eh_frame"),
                eh_frame: content(".eh_frame"),
                eh_frame_hdr_svma: place(".eh_frame_hdr"),
                eh_frame_hdr: content(".eh_frame_hdr"),
                ..Default::default()
            };
            tables.add_module(Module::new(path.into(), range.clone(), bias, sections));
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
        Ok(Self { tables: Arc::new(tables), files })
    }

    /// The function at an address, and whose it is.
    pub(crate) fn locate(&self, address: u64) -> (&str, Library) {
        let file = self.files.iter().find(|(range, ..)| range.contains(&address));
        file.map_or(("[unknown]", Library::Other), |(_, bias, symbols)| {
            symbols.locate(address.wrapping_sub(*bias))
        })
    }

    pub(crate) fn walker(&self) -> Walker {
        Walker { tables: Arc::clone(&self.tables), cache: CacheNative::new() }
    }
}

pub(crate) struct Walker {
    tables: Arc<Tables>,
    cache: CacheNative<MayAllocateDuringUnwind>,
}

impl Walker {
    /// An address in each function, innermost first, as far as the copy of the stack reaches.
    pub(crate) fn walk(&mut self, registers: &[u64], stack: &[u8]) -> Vec<u64> {
        let Some((pc, sp, registers)) = native(registers) else { return Vec::new() };
        let mut read = |address: u64| {
            let bytes = address
                .checked_sub(sp)
                .and_then(|offset| stack.get(offset as usize..)?.first_chunk());
            bytes.copied().map(u64::from_ne_bytes).ok_or(())
        };
        let mut frames = self.tables.iter_frames(pc, registers, &mut self.cache, &mut read);
        std::iter::from_fn(|| Some(frames.next().ok()??.address_for_lookup()))
            .take(MOST_FRAMES)
            .collect()
    }
}

fn native(registers: &[u64]) -> Option<(u64, u64, UnwindRegsNative)> {
    match *registers {
        #[cfg(target_arch = "x86_64")]
        [fp, sp, pc] => Some((pc, sp, UnwindRegsNative::new(pc, sp, fp))),
        #[cfg(target_arch = "aarch64")]
        [fp, lr, sp, pc] => Some((pc, sp, UnwindRegsNative::new(lr, sp, fp))),
        _ => None,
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
