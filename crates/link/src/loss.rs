use pqshake_model::Loss;

use crate::Rng;

/// Decides, packet by packet, which are lost at random or dropped by `--drop`.
#[derive(Debug)]
pub(crate) struct LossProcess {
    model: Loss,
    scripted: Vec<u32>,
    rng: Rng,
    in_bad_state: bool,
    packets_seen: u32,
}

impl LossProcess {
    pub(crate) fn new(model: Loss, scripted: &[u32], mut rng: Rng) -> Self {
        // The link was running before the connection began, so it may start inside a burst.
        let in_bad_state = rng.chance(model.share_in_bad_state());
        Self { model, scripted: scripted.to_vec(), rng, in_bad_state, packets_seen: 0 }
    }

    /// A burst has one chance of loss, and goes if the script names any of its packets.
    #[inline]
    pub(crate) fn drops_next(&mut self, packets: u32) -> bool {
        let numbers = self.packets_seen + 1..=self.packets_seen + packets;
        self.packets_seen += packets;
        let by_chance = match self.model {
            Loss::Random(loss) => self.rng.chance(loss.fraction()),
            Loss::Bursty { to_bad, to_good, loss_in_bad, loss_in_good } => {
                let (loss, switch) =
                    if self.in_bad_state { (loss_in_bad, to_good) } else { (loss_in_good, to_bad) };
                self.in_bad_state ^= self.rng.chance(switch.fraction());
                self.rng.chance(loss.fraction())
            }
        };
        by_chance || self.scripted.iter().any(|number| numbers.contains(number))
    }
}
