//! A packet-level model of one end of a QUIC connection, with no I/O and no clock.
