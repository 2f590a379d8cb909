//! pqshake's own QUIC connections, whose secrets it has: from the model's datagrams to bytes, and back.

mod decode;
mod encode;
mod keys;

pub(crate) use decode::Decoder;
pub(crate) use encode::Encoder;
