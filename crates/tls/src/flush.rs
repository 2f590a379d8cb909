//! The `push` and `flight` flush policies, with no patch to OpenSSL.

use std::cell::Cell;
use std::ffi::{c_char, c_int, c_long, c_void};
use std::io::{self, Read, Write};
use std::ptr;
use std::rc::Rc;

use foreign_types::ForeignTypeRef;
use openssl::ssl::SslRef;

use crate::ffi;

/// A transport that can keep writes back until a flight is complete.
#[derive(Debug)]
pub(crate) struct Gate<T> {
    pub(crate) transport: T,
    held: Option<Vec<u8>>,
}

impl<T: Write> Gate<T> {
    pub(crate) fn open(transport: T) -> Self {
        Self { transport, held: None }
    }

    pub(crate) fn holding(transport: T) -> Self {
        Self { transport, held: Some(Vec::new()) }
    }

    /// Writes what is held. If the transport would block, the rest stays for the next call.
    fn release(&mut self) -> io::Result<()> {
        while let Some(held) = self.held.as_mut().filter(|held| !held.is_empty()) {
            match self.transport.write(held)? {
                0 => return Err(io::ErrorKind::WriteZero.into()),
                written => drop(held.drain(..written)),
            }
        }
        Ok(())
    }
}

impl<T: Read> Read for Gate<T> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.transport.read(buffer)
    }
}

impl<T: Write> Write for Gate<T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.held {
            Some(held) => held.write(bytes),
            None => self.transport.write(bytes),
        }
    }

    /// Apart from `push`, OpenSSL flushes only at the end of a flight.
    fn flush(&mut self) -> io::Result<()> {
        self.release()
    }
}

/// Flushes libssl's handshake buffer after ServerHello and after Certificate.
///
/// libssl hides that buffer, but announces it to the BIO below when it stacks it on top.
#[derive(Debug)]
pub(crate) struct PushHook {
    _buffer: Rc<Buffer>,
}

type Buffer = Cell<*mut ffi::BIO>;

impl PushHook {
    /// # Safety
    ///
    /// `ssl` must have its BIO, must not have begun its handshake, and must be freed before the hook.
    pub(crate) unsafe fn install(ssl: &SslRef) -> Self {
        let buffer = Rc::new(Cell::new(ptr::null_mut()));
        let argument = Rc::as_ptr(&buffer).cast_mut();
        // SAFETY: the caller keeps `argument` alive for as long as the callbacks can run.
        unsafe {
            let bio = ffi::SSL_get_wbio(ssl.as_ptr());
            ffi::BIO_set_callback_arg(bio, argument.cast());
            ffi::BIO_set_callback_ex(bio, watch_for_buffer);
            ffi::SSL_ctrl(ssl.as_ptr(), ffi::SSL_CTRL_SET_MSG_CALLBACK_ARG, 0, argument.cast());
            ffi::SSL_set_msg_callback(ssl.as_ptr(), flush_after_message);
        }
        Self { _buffer: buffer }
    }
}

unsafe extern "C" fn watch_for_buffer(
    bio: *mut ffi::BIO,
    operation: c_int,
    argument: *const c_char,
    _length: usize,
    command: c_int,
    _number: c_long,
    result: c_int,
    _processed: *mut usize,
) -> c_long {
    if operation == ffi::BIO_CB_CTRL {
        // SAFETY: `install` set the callback's argument to a `Buffer` that outlives the BIO.
        let buffer = unsafe { &*ffi::BIO_get_callback_arg(bio).cast::<Buffer>() };
        match command {
            ffi::BIO_CTRL_PUSH => buffer.set(argument.cast_mut().cast()),
            ffi::BIO_CTRL_POP => buffer.set(ptr::null_mut()),
            _ => {}
        }
    }
    result.into()
}

unsafe extern "C" fn flush_after_message(
    is_written: c_int,
    _version: c_int,
    content_type: c_int,
    message: *const c_void,
    length: usize,
    _ssl: *mut ffi::SSL,
    argument: *mut c_void,
) {
    const HANDSHAKE: c_int = 22;
    const SERVER_HELLO: u8 = 2;
    const CERTIFICATE: u8 = 11;
    if is_written == 0 || content_type != HANDSHAKE || length == 0 {
        return;
    }
    // SAFETY: the message has at least one byte, the argument is `install`'s `Buffer`, and
    // that holds libssl's BIO only between its push and its pop.
    unsafe {
        let buffer = (*argument.cast::<Buffer>()).get();
        if matches!(*message.cast::<u8>(), SERVER_HELLO | CERTIFICATE) && !buffer.is_null() {
            // If this would block, the bytes go with libssl's next write.
            ffi::BIO_ctrl(buffer, ffi::BIO_CTRL_FLUSH, 0, ptr::null_mut());
        }
    }
}
