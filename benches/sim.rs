//! How many handshakes a second `sim` carries on one core, beside the real thing in memory.

use std::hint::black_box;

use divan::Bencher;
use divan::counter::ItemsCount;
use pqshake_algorithms::{Catalogue, Role};
use pqshake_model::{Cell, Chain, Engine, Handshake, Job, TlsSetup, parse_netem};
use pqshake_sim::Sim;
use pqshake_tls::{Endpoints, Identity, Party, Recorder, record_handshake};

fn main() {
    divan::main();
}

fn setup() -> TlsSetup {
    TlsSetup { chain: Chain::Leaf, ..TlsSetup::new("X25519MLKEM768", "mldsa44") }
}

fn endpoints(setup: &TlsSetup) -> Endpoints {
    let catalogue = Catalogue::built_in();
    let party = Party {
        group: catalogue.find(Role::Group, &setup.group).unwrap(),
        sig: catalogue.find(Role::Sig, &setup.sig).unwrap(),
    };
    Endpoints::new(
        party,
        party,
        &Identity::issue(party.sig, setup.chain.clone()).unwrap(),
        setup.flush,
    )
    .unwrap()
}

#[divan::bench(sample_count = 30)]
fn simulated_at_50_ms_and_5_percent_loss(bencher: Bencher) {
    const SAMPLES: u64 = 20_000;
    let (endpoints, mut recorder) = (endpoints(&setup()), Recorder::new(setup()));
    (0..200).for_each(|index| recorder.add(index / 20, record_handshake(&endpoints).unwrap()));
    let cell = Cell::new(setup(), parse_netem("delay 25ms loss 5%").unwrap());
    let recording = recorder.finish();
    let job = Job::new(&cell, &recording, 1, 0..SAMPLES);
    let jobs = [job];
    let mut sink = |handshake: Handshake| {
        black_box(handshake.sample);
    };
    bencher.counter(ItemsCount::new(SAMPLES)).bench_local(|| Sim.run(&jobs, &mut sink).unwrap());
}

#[divan::bench(sample_count = 300)]
fn recorded_in_memory(bencher: Bencher) {
    let endpoints = endpoints(&setup());
    bencher.counter(ItemsCount::new(1u32)).bench_local(|| record_handshake(&endpoints).unwrap());
}
