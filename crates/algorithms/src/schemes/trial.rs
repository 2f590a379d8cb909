//! Loads a user's library, and tries it before any work depends on it.
//!
//! The trial runs in a child process, so that a crash is an error. Its buffers are far larger than
//! the plan's sizes and filled with a pattern, which shows how much each function really writes.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::io::{self, PipeWriter, Read, Write};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use nix::sys::signal::{SigHandler, Signal, signal};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{ForkResult, alarm, fork};
use pqshake_model::Invalid;
use serde::{Deserialize, Serialize};

use super::nist_api::{Functions, Layout, MessagePlace};
use super::{Scheme, SharedLibrary, Source};
use crate::Role;

const BUFFER_BYTES: usize = 12 << 20;
const STACK_BYTES: usize = 64 << 20;
const TIMEOUT_SECONDS: u32 = 120;
/// One round trip each. An output's last byte may equal one of them by chance, but hardly all.
const PATTERNS: [u8; 4] = [0xa5, 0x5a, 0xc3, 0x3c];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Loaded {
    pub(super) fingerprint: String,
    pub(super) layout: Layout,
}

/// The most that the round trips wrote, and what else they showed.
#[derive(Debug, Default, Serialize, Deserialize)]
struct Seen {
    public_key_bytes: usize,
    output_bytes: usize,
    layout: Layout,
    accepts_forgery: bool,
}

impl Scheme {
    /// This scheme with its library loaded from `path`, and warnings about that library.
    pub fn load(&self, path: PathBuf, fingerprint: String) -> Result<(Self, Vec<String>), Invalid> {
        /// The dynamic linker gives the code that it first found under a path, whatever is there now.
        static OPENED: Mutex<BTreeMap<PathBuf, String>> = Mutex::new(BTreeMap::new());
        let Source::Library(library) = &self.source else { return Ok((self.clone(), Vec::new())) };
        let library = SharedLibrary { path, ..library.clone() };
        let mut opened = OPENED.lock().unwrap_or_else(PoisonError::into_inner);
        if opened.get(&library.path).is_some_and(|earlier| *earlier != fingerprint) {
            return Err(Invalid::new(
                "it has changed since this process loaded it; restart, or give the new one another name",
            ));
        }
        divert_printing();
        let handle = Functions::open(&library)?;
        opened.insert(library.path.clone(), fingerprint.clone());
        let functions = Functions::find(handle, self.role, &library.prefix)?;
        let seen = in_child(functions, &Functions::names(self.role, &library.prefix))?;
        let warnings = self.check(&seen, &library)?;
        let secret_key_bytes = library.secret_key_bytes.unwrap_or(seen.layout.secret_key_bytes);
        let loaded =
            Some(Loaded { fingerprint, layout: Layout { secret_key_bytes, ..seen.layout } });
        let source = Source::Library(SharedLibrary { loaded, ..library });
        Ok((Self { source, ..self.clone() }, warnings))
    }

    fn check(&self, seen: &Seen, library: &SharedLibrary) -> Result<Vec<String>, Invalid> {
        let output = if self.role == Role::Group { "ciphertext" } else { "signature" };
        let sizes = [
            ("public-key", Some(self.public_key_bytes), seen.public_key_bytes),
            (output, Some(self.output_bytes), seen.output_bytes),
            ("secret-key", library.secret_key_bytes, seen.layout.secret_key_bytes),
        ];
        let mut warnings = Vec::new();
        for (key, given, written) in sizes {
            let Some(given) = given.filter(|given| *given != written) else { continue };
            let problem = format!("it writes {written} bytes where the plan has {key} = {given}");
            if written > given {
                return Err(Invalid(format!("{problem}; correct the plan")));
            }
            // A signature is sent at its real length, and a secret key is not sent.
            if !["signature", "secret-key"].contains(&key) {
                warnings.push(format!("{problem}, and all {given} are sent; check that size"));
            }
        }
        warnings.extend(seen.accepts_forgery.then(|| {
            "it accepts a changed message, so its time to verify may be too short; check crypto_sign_open".into()
        }));
        Ok(warnings)
    }
}

/// Standard output is for results, and nothing of pqshake's prints through the C library.
fn divert_printing() {
    #[cfg(target_env = "gnu")]
    {
        unsafe extern "C" {
            static mut stdout: *mut nix::libc::FILE;
            static stderr: *mut nix::libc::FILE;
        }
        // SAFETY: the GNU C library's manual allows these variables to be assigned.
        unsafe { stdout = stderr };
    }
}

/// The child writes each function's name before it calls it, and last its outcome.
fn in_child(functions: Functions, names: &[String; 3]) -> Result<Seen, Invalid> {
    let run = || -> io::Result<(String, WaitStatus)> {
        let (mut reader, writer) = io::pipe()?;
        // SAFETY: the child takes no lock of ours, and the C library's allocator is safe after a fork.
        let child = match unsafe { fork() }? {
            ForkResult::Parent { child } => child,
            ForkResult::Child => Trial { names, writer }.run(functions),
        };
        drop(writer);
        let mut text = String::new();
        let read = reader.read_to_string(&mut text);
        let status = waitpid(child, None).unwrap_or(WaitStatus::StillAlive);
        read.map(|_| (text, status))
    };
    let outcome = std::thread::scope(|scope| {
        let thread =
            std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, run)?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    let (text, status) = outcome.map_err(|error| Invalid(format!("cannot try it: {error}")))?;
    let last = text.lines().last().unwrap_or_default();
    let problem = match (serde_json::from_str::<Result<Seen, String>>(last), status) {
        (Ok(Ok(seen)), _) => return Ok(seen),
        (Ok(Err(problem)), _) => problem,
        (_, WaitStatus::Signaled(_, Signal::SIGALRM, _)) => {
            format!("it was still in {last} after {TIMEOUT_SECONDS} s")
        }
        (_, WaitStatus::Signaled(_, signal, _)) => format!("{last} crashed with {signal}"),
        _ => format!("{last} ended the process"),
    };
    Err(Invalid(format!(
        "it fails its round trip: {problem}; check its code, and that its functions take NIST's arguments"
    )))
}

struct Trial<'a> {
    names: &'a [String; 3],
    writer: PipeWriter,
}

impl Trial<'_> {
    fn run(mut self, functions: Functions) -> ! {
        for own in [Signal::SIGALRM, Signal::SIGINT] {
            // SAFETY: this installs no handler.
            let _ = unsafe { signal(own, SigHandler::SigDfl) };
        }
        alarm::set(TIMEOUT_SECONDS);
        let outcome = self.round_trips(functions);
        let _ = writeln!(self.writer, "{}", serde_json::json!(outcome));
        // SAFETY: it ends only this child, and runs none of the parent's exit handlers.
        unsafe { nix::libc::_exit(0) }
    }

    fn round_trips(&mut self, functions: Functions) -> Result<Seen, String> {
        let (mut seen, mut places) = (Seen::default(), Vec::new());
        let mut buffers: [Vec<u8>; 5] = std::array::from_fn(|_| vec![0; BUFFER_BYTES]);
        let (Functions::Kem(generate, ..) | Functions::Signature(generate, ..)) = functions;
        for pattern in PATTERNS {
            buffers.iter_mut().for_each(|buffer| buffer.fill(pattern));
            let [public, secret, output, first, second] = buffers.each_mut().map(Vec::as_mut_ptr);
            let message: [u8; 64] = std::array::from_fn(|index| (index * 37) as u8 ^ pattern);
            let (mut signed_bytes, mut opened_bytes) = (0, 0);
            // SAFETY: each buffer is larger than any scheme's output, and a crash ends only this child.
            unsafe {
                self.call(0, || generate(public, secret))?;
                match functions {
                    Functions::Kem(_, encapsulate, decapsulate) => {
                        self.call(1, || encapsulate(output, first, public))?;
                        self.call(2, || decapsulate(second, output, secret))?;
                    }
                    Functions::Signature(_, sign, open) => {
                        let (input, length) = (message.as_ptr(), message.len() as _);
                        self.call(1, || sign(output, &mut signed_bytes, input, length, secret))?;
                        self.call(2, || {
                            open(first, &mut opened_bytes, output, signed_bytes, public)
                        })?;
                    }
                }
            }
            let written = buffers.each_ref().map(|buffer| written_bytes(buffer, pattern));
            seen.public_key_bytes = seen.public_key_bytes.max(written[0]);
            seen.layout.secret_key_bytes = seen.layout.secret_key_bytes.max(written[1]).max(1);
            let Functions::Signature(.., open) = functions else {
                if written[3] == 0 || buffers[3] != buffers[4] {
                    return Err("the two sides' secrets differ".into());
                }
                seen.output_bytes = seen.output_bytes.max(written[2]);
                seen.layout.shared_secret_bytes = seen.layout.shared_secret_bytes.max(written[3]);
                continue;
            };
            if buffers[3].get(..opened_bytes as usize) != Some(&message) {
                return Err(format!("{} gave another message than was signed", self.names[2]));
            }
            let signed = buffers[2].get(..signed_bytes as usize).unwrap_or_default();
            let offset = signed.windows(message.len()).position(|window| window == message);
            let offset = offset.ok_or("the signed message does not hold the message as it is")?;
            let signature_bytes = signed.len() - message.len();
            seen.output_bytes = seen.output_bytes.max(signature_bytes);
            places.push((offset, signature_bytes));

            buffers[2][offset] ^= 1;
            let [public, _, forged, opened, _] = buffers.each_mut().map(Vec::as_mut_ptr);
            // SAFETY: as above.
            let verdict =
                self.call(2, || unsafe { open(opened, &mut 0, forged, signed_bytes, public) });
            seen.accepts_forgery |= verdict.is_ok();
        }
        seen.layout.message = match places.first() {
            _ if places.iter().all(|(offset, bytes)| offset == bytes) => MessagePlace::Last,
            Some((first, _)) if places.iter().all(|(offset, _)| offset == first) => {
                MessagePlace::After(*first)
            }
            _ => return Err("the message has no fixed place in the signed message".into()),
        };
        Ok(seen)
    }

    fn call(&mut self, index: usize, function: impl FnOnce() -> c_int) -> Result<(), String> {
        let _ = writeln!(self.writer, "{}", self.names[index]);
        match function() {
            0 => Ok(()),
            status => Err(format!("{} returned {status}", self.names[index])),
        }
    }
}

fn written_bytes(buffer: &[u8], pattern: u8) -> usize {
    let untouched = [pattern; 4096];
    let tail = buffer.rchunks_exact(untouched.len()).take_while(|page| *page == untouched).count();
    let head = &buffer[..buffer.len() - tail * untouched.len()];
    head.iter().rposition(|byte| *byte != pattern).map_or(0, |last| last + 1)
}
