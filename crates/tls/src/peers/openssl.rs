//! pqshake's own peer: the linked OpenSSL.

use std::io::{Read, Write};

use crate::{Endpoints, PeerSession, Progress, Session, TlsError};

pub(super) struct OpenSsl<'a, T> {
    pub(super) session: Session<T>,
    pub(super) endpoints: &'a Endpoints,
    pub(super) meets_process: bool,
}

impl<T: Read + Write> PeerSession<T> for OpenSsl<'_, T> {
    fn advance(&mut self) -> Result<Progress, TlsError> {
        self.session.advance()
    }

    fn is_established(&self) -> bool {
        self.session.ssl().is_init_finished()
    }

    fn confirm(&self) -> Result<String, TlsError> {
        match self.session.ssl().is_server() {
            true => Ok(String::new()),
            false => self.endpoints.confirm_with(&self.session, self.meets_process),
        }
    }

    fn read(&mut self, buffer: &mut [u8]) -> Result<Option<usize>, TlsError> {
        self.session.read(buffer)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<Option<usize>, TlsError> {
        self.session.write(bytes)
    }

    fn shutdown(&mut self) {
        self.session.shutdown();
    }

    fn transport(&mut self) -> &mut T {
        self.session.transport()
    }
}
