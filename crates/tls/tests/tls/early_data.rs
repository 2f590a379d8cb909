//! A request as 0-RTT data.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Write};

use pqshake_model::Side;
use pqshake_tls::{Endpoints, Progress, TlsError};

use crate::common::{endpoints_of, issue, record, setup};

/// What it reads from, and what it writes to, which holds so many bytes.
struct Socket<'a>(&'a RefCell<VecDeque<u8>>, &'a RefCell<VecDeque<u8>>, usize);

impl Read for Socket<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Some(self.0.borrow_mut().read(buffer)?)
            .filter(|count| *count > 0)
            .ok_or(ErrorKind::WouldBlock.into())
    }
}

impl Write for Socket<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let room = self.2 - self.1.borrow().len();
        match room {
            0 => Err(ErrorKind::WouldBlock.into()),
            _ => self.1.borrow_mut().write(&bytes[..room.min(bytes.len())]),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn early(axes: &str) -> Endpoints {
    let tls = setup("ed25519", &format!("handshake=early {axes}"));
    endpoints_of(&tls, issue(&tls))
}

fn connect(
    of_client: &Endpoints,
    of_server: &Endpoints,
    buffer_bytes: usize,
) -> Result<(), TlsError> {
    let (up, down) = Default::default();
    let mut client = of_client.open(Side::Client, Socket(&down, &up, buffer_bytes))?;
    let mut server = of_server.open(Side::Server, Socket(&up, &down, buffer_bytes))?;
    for _ in 0..10_000 {
        if [client.advance()?, server.advance()?] == [Progress::Done; 2] {
            return of_client.confirm(&client).map(drop);
        }
    }
    panic!("both sides are waiting");
}

#[test]
fn the_server_answers_before_it_has_the_clients_finished() {
    for axes in ["", "flush=push", "flush=flight", "transport=quic"] {
        let recorded = record("ed25519", &format!("handshake=early response=40kB {axes}"));
        let (marks, steps) = (recorded.marks, &recorded.steps);
        let written = |side: Side, needs: u32| -> u32 {
            steps[side].iter().filter(|step| step.needs <= needs).map(|step| step.writes).sum()
        };
        assert_eq!(written(Side::Client, 0), marks.early_data_end, "{axes}");
        assert_eq!(
            written(Side::Server, marks.early_data_end),
            marks.response.unwrap().end,
            "{axes}"
        );
        assert_eq!(marks.client_finished_end as usize, recorded.wire.client.len(), "{axes}");
        assert!(recorded.wire.key_log.contains("CLIENT_EARLY_TRAFFIC_SECRET"));
    }
}

#[test]
fn a_full_socket_loses_none_of_an_early_answer() {
    for (response, buffer_bytes) in [(0, 200), (100_000, 700), (33_000, 17_000)] {
        let endpoints = early(&format!("response={response}B"));
        connect(&endpoints, &endpoints, buffer_bytes).unwrap();
    }
}

#[test]
fn early_data_that_is_not_accepted_fails() {
    let tls = setup("ed25519", "handshake=early");
    let identities = issue(&tls);
    // Each server has a ticket key of its own.
    let [one, other] = [(); 2].map(|()| endpoints_of(&tls, identities.clone()));
    let error = connect(&one, &other, 1 << 20).unwrap_err();
    assert!(error.to_string().contains("expected early data"), "{error}");
}
