//! The callback at each handshake message. It applies the `push` flush policy and tells an
//! observer.

use std::cell::Cell;
use std::ffi::{c_char, c_int, c_long, c_void};
use std::ptr;
use std::rc::Rc;

use foreign_types::ForeignTypeRef;
use openssl::ssl::SslRef;
use pqshake_model::record::{CERTIFICATE, COMPRESSED_CERTIFICATE, HANDSHAKE, SERVER_HELLO};

use crate::{callback_log, ffi};

/// A handshake message, by its type's number (RFC 8446, section 4). A compressed Certificate has the plain one's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Message {
    /// It has just been constructed.
    Written(u8),
    /// It has been read, but not yet processed.
    Read(u8),
}

pub type MessageObserver = Box<dyn Fn(Message)>;

pub(crate) struct Hook {
    /// libssl's hidden handshake buffer, which it announces to the BIO below when it pushes it.
    /// This stays null unless the buffer is to be flushed after ServerHello and Certificate.
    buffer: Cell<*mut ffi::BIO>,
    observer: Option<MessageObserver>,
}

impl Hook {
    /// # Safety
    ///
    /// `ssl` must have its BIO, must not have begun its handshake, and must be freed before the hook.
    pub(crate) unsafe fn install(
        ssl: &SslRef,
        pushes: bool,
        observer: Option<MessageObserver>,
    ) -> Rc<Self> {
        let hook = Rc::new(Self { buffer: Cell::new(ptr::null_mut()), observer });
        let argument = Rc::as_ptr(&hook).cast_mut();
        // SAFETY: the caller keeps `argument` alive for as long as the callbacks can run.
        unsafe {
            if pushes {
                let bio = ffi::SSL_get_wbio(ssl.as_ptr());
                ffi::BIO_set_callback_arg(bio, argument.cast());
                ffi::BIO_set_callback_ex(bio, watch_for_buffer);
            }
            ffi::SSL_ctrl(ssl.as_ptr(), ffi::SSL_CTRL_SET_MSG_CALLBACK_ARG, 0, argument.cast());
            ffi::SSL_set_msg_callback(ssl.as_ptr(), at_message);
        }
        hook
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
        // SAFETY: `install` set the callback's argument to a `Hook` that outlives the BIO.
        let buffer = unsafe { &(*ffi::BIO_get_callback_arg(bio).cast::<Hook>()).buffer };
        match command {
            ffi::BIO_CTRL_PUSH => buffer.set(argument.cast_mut().cast()),
            ffi::BIO_CTRL_POP => buffer.set(ptr::null_mut()),
            _ => {}
        }
    }
    result.into()
}

unsafe extern "C" fn at_message(
    is_written: c_int,
    _version: c_int,
    content_type: c_int,
    message: *const c_void,
    length: usize,
    ssl: *mut ffi::SSL,
    argument: *mut c_void,
) {
    if content_type != c_int::from(HANDSHAKE) || length == 0 {
        return;
    }
    // SAFETY: the message has at least one byte, and the argument is `install`'s `Hook`.
    let (kind, hook) = unsafe { (*message.cast::<u8>(), &*argument.cast::<Hook>()) };
    if is_written == 0 {
        // SAFETY: OpenSSL passes a live connection.
        callback_log::note_read(unsafe { SslRef::from_ptr(ssl) }, kind);
    }
    let kind = if kind == COMPRESSED_CERTIFICATE { CERTIFICATE } else { kind };
    let message = if is_written == 0 { Message::Read(kind) } else { Message::Written(kind) };
    if let Some(observer) = &hook.observer {
        observer(message);
    }
    if matches!(message, Message::Written(SERVER_HELLO | CERTIFICATE))
        && !hook.buffer.get().is_null()
    {
        // SAFETY: it holds libssl's BIO only between its push and its pop. If this would block,
        // the bytes go with libssl's next write.
        unsafe { ffi::BIO_ctrl(hook.buffer.get(), ffi::BIO_CTRL_FLUSH, 0, ptr::null_mut()) };
    }
}
