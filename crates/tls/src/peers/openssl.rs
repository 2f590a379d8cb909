//! pqshake's own server: the linked OpenSSL, in this process.

use std::any::Any;
use std::sync::Arc;

use pqshake_model::{Cell, EngineError, Side};

use crate::{Endpoints, Launch, Peer, PeerSession, Progress, Session, TlsError, Transport};

pub(super) struct OpenSsl;

impl Peer for OpenSsl {
    fn launch<'a>(
        self: Arc<Self>,
        _: &'a Cell,
        endpoints: &'a Endpoints,
    ) -> Result<Launch<'a>, EngineError> {
        let accept = |socket| Ok(Box::new(endpoints.open(Side::Server, socket)?) as _);
        Ok(Launch::InProcess(Box::new(accept)))
    }
}

impl PeerSession for Session<Box<dyn Transport>> {
    fn advance(&mut self) -> Result<Progress, TlsError> {
        Session::advance(self)
    }

    fn transport(&mut self) -> &mut dyn Any {
        &mut **Session::transport(self)
    }
}
