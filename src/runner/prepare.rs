//! Issues certificates and sets up endpoints, on all cores, before anything is timed.

use std::collections::HashMap;

use pqshake_algorithms::{Catalogue, Role};
use pqshake_model::{Chain, TlsSetup};
use pqshake_tls::{Endpoints, Identity, Party};
use rayon::prelude::*;

use super::{Interrupt, Progress};

/// Each setup's endpoints, in order, or why it has none.
pub(super) fn endpoints(
    setups: &[&TlsSetup],
    catalogue: &Catalogue,
    interrupt: &Interrupt,
) -> Vec<Result<Endpoints, String>> {
    let mut needed: Vec<(&str, Chain)> =
        setups.iter().map(|setup| (&*setup.sig, setup.chain)).collect();
    needed.sort_unstable();
    needed.dedup();
    let progress = Progress::new("Issuing certificates", needed.len() as u64);
    let issue = |(sig, chain): (&str, Chain)| {
        if interrupt.is_requested() {
            return Err("interrupted".to_string());
        }
        let sig = catalogue.find(Role::Sig, sig).map_err(|problem| problem.0)?;
        let identity = Identity::issue(sig, chain).map_err(|error| error.to_string());
        progress.advance(1);
        identity
    };
    let identities: HashMap<_, _> =
        needed.into_par_iter().with_max_len(1).map(|need| (need, issue(need))).collect();

    let set_up = |setup: &&TlsSetup| {
        let find = |role, name| catalogue.find(role, name).map_err(|problem| problem.0);
        let party =
            Party { group: find(Role::Group, &setup.group)?, sig: find(Role::Sig, &setup.sig)? };
        let identity = identities[&(&*setup.sig, setup.chain)].as_ref().map_err(String::clone)?;
        Endpoints::new(party, party, identity, setup.flush).map_err(|error| error.to_string())
    };
    setups.par_iter().map(set_up).collect()
}
