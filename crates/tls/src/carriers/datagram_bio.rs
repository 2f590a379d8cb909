//! A queue of datagrams in memory, between OpenSSL's QUIC stack and a transport of any kind.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicU32, Ordering};

use foreign_types::ForeignTypeRef;
use openssl::error::ErrorStack;
use openssl::ssl::SslRef;
use pqshake_pki::CryptoError;
use pqshake_pki::error::{check, non_null};

use crate::ffi;

const DOING: &str = "give QUIC its datagrams";
/// Enough for the largest datagram. What does not fit stays in the stack until there is room.
const QUEUE_BYTES: usize = 1 << 17;

pub(super) struct DatagramBio {
    own_end: *mut ffi::BIO,
    /// The peer, as the stack knows it.
    pub(super) peer: *mut ffi::BioAddress,
}

impl DatagramBio {
    /// Becomes the network of a new connection or listener.
    pub(super) fn attach(ssl: &SslRef) -> Result<Self, CryptoError> {
        // A client keeps tokens by the server's address, and no connection is to find an earlier one's.
        static CONNECTIONS: AtomicU32 = AtomicU32::new(1);
        let address = CONNECTIONS.fetch_add(1, Ordering::Relaxed).to_be_bytes();
        let (mut bio, mut stacks_end) =
            (Self { own_end: null_mut(), peer: null_mut() }, null_mut());
        // SAFETY: `bio` frees what it is given, and `ssl` takes over the other end.
        unsafe {
            bio.peer = non_null(ffi::BIO_ADDR_new(), DOING)?;
            let (bytes, length) = (address.as_ptr().cast(), address.len());
            check(ffi::BIO_ADDR_rawmake(bio.peer, ffi::AF_INET, bytes, length, 1), DOING)?;
            let own_end = &raw mut bio.own_end;
            check(
                ffi::BIO_new_bio_dgram_pair(own_end, QUEUE_BYTES, &raw mut stacks_end, QUEUE_BYTES),
                DOING,
            )?;
            for end in [bio.own_end, stacks_end] {
                ffi::BIO_ctrl(
                    end,
                    ffi::BIO_CTRL_DGRAM_SET_CAPS,
                    ffi::BIO_DGRAM_ALL_CAPS,
                    null_mut(),
                );
            }
            ffi::BIO_ctrl(bio.own_end, ffi::BIO_CTRL_DGRAM_SET_LOCAL_ADDR_ENABLE, 1, null_mut());
            ffi::SSL_set_bio(ssl.as_ptr(), stacks_end, stacks_end);
        }
        Ok(bio)
    }

    /// Queues a datagram from the peer. If there is no room it is lost, as in a socket.
    pub(super) fn push(&mut self, datagram: &[u8]) {
        let mut message = ffi::BioMessage::of(datagram.as_ptr().cast_mut(), datagram.len());
        message.local = self.peer;
        // SAFETY: it reads one message, whose buffer and address are live.
        if unsafe {
            ffi::BIO_sendmmsg(self.own_end, &raw mut message, size_of_val(&message), 1, 0, &mut 0)
        } <= 0
        {
            ErrorStack::get();
        }
    }

    /// The next datagram that the stack has sent.
    pub(super) fn pop<'a>(&mut self, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
        let mut message = ffi::BioMessage::of(buffer.as_mut_ptr(), buffer.len());
        // SAFETY: it fills one message, whose buffer is live. Asking first keeps OpenSSL's errors as they are.
        let has_one = unsafe {
            ffi::BIO_ctrl(self.own_end, ffi::BIO_CTRL_PENDING, 0, null_mut()) > 0
                && ffi::BIO_recvmmsg(
                    self.own_end,
                    &raw mut message,
                    size_of_val(&message),
                    1,
                    0,
                    &mut 0,
                ) > 0
        };
        has_one.then(|| &buffer[..message.length])
    }
}

impl Drop for DatagramBio {
    fn drop(&mut self) {
        // SAFETY: each is null or its own.
        unsafe {
            ffi::BIO_free_all(self.own_end);
            ffi::BIO_ADDR_free(self.peer);
        }
    }
}
