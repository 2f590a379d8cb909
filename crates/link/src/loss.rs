use pqshake_model::{Cell, Loss, Side};

use crate::random::Chance;
use crate::{Rng, Seed};

/// Draws which of a sender's packets are lost by chance. A burst takes one draw.
#[derive(Debug)]
pub struct LossProcess {
    model: Model,
    rng: Rng,
}

/// The packets that `--drop` names.
#[derive(Debug)]
pub(crate) struct Script {
    numbers: Vec<u32>,
    packets_seen: u32,
}

#[derive(Debug)]
enum Model {
    Random(Chance),
    /// The chances are those of the good state, and of the bad one.
    Bursty {
        in_bad_state: bool,
        switch: [Chance; 2],
        loss: [Chance; 2],
    },
}

impl LossProcess {
    #[inline(always)]
    pub fn new(cell: &Cell, sender: Side, seed: Seed) -> Self {
        let mut rng = seed.loss(sender);
        let model = match cell.network.loss {
            Loss::Random(loss) => Model::Random(Chance::of(loss.fraction())),
            bursty @ Loss::Bursty { to_bad, to_good, loss_in_bad, loss_in_good } => Model::Bursty {
                // The link was running before the connection began, so it may start inside a burst.
                in_bad_state: rng.draws(Chance::of(bursty.share_in_bad_state())),
                switch: [to_bad, to_good].map(|percent| Chance::of(percent.fraction())),
                loss: [loss_in_good, loss_in_bad].map(|percent| Chance::of(percent.fraction())),
            },
        };
        Self { model, rng }
    }

    #[inline(always)]
    pub fn drops_next(&mut self) -> bool {
        match &mut self.model {
            Model::Random(loss) => self.rng.draws(*loss),
            Model::Bursty { in_bad_state, switch, loss } => {
                let state = usize::from(*in_bad_state);
                *in_bad_state ^= self.rng.draws(switch[state]);
                self.rng.draws(loss[state])
            }
        }
    }
}

impl Script {
    #[inline]
    pub(crate) fn new(numbers: &[u32]) -> Self {
        Self { numbers: numbers.to_vec(), packets_seen: 0 }
    }

    /// A burst goes if any of its packets is named.
    #[inline]
    pub(crate) fn drops_next(&mut self, packets: u32) -> bool {
        let before = self.packets_seen;
        self.packets_seen += packets;
        self.numbers.iter().any(|number| before < *number && *number <= self.packets_seen)
    }
}
