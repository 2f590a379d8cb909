use pqshake_model::Loss;

use crate::Dice;

/// Decides, packet by packet, which ones chance or the user's script takes.
#[derive(Debug)]
pub(crate) struct LossProcess {
    model: Loss,
    scripted: Vec<u32>,
    dice: Dice,
    in_bad_state: bool,
    packets_seen: u32,
}

impl LossProcess {
    pub(crate) fn new(model: Loss, scripted: &[u32], mut dice: Dice) -> Self {
        // A connection meets a link that was already running, so it may begin inside a burst.
        let in_bad_state = dice.happens(model.share_in_bad_state());
        Self { model, scripted: scripted.to_vec(), dice, in_bad_state, packets_seen: 0 }
    }

    pub(crate) fn takes_next_packet(&mut self) -> bool {
        self.packets_seen += 1;
        let by_chance = match self.model {
            Loss::Random(chance) => self.dice.happens(chance.fraction()),
            Loss::Bursty { to_bad, to_good, loss_in_bad, loss_in_good } => {
                let (loss, switch) =
                    if self.in_bad_state { (loss_in_bad, to_good) } else { (loss_in_good, to_bad) };
                self.in_bad_state ^= self.dice.happens(switch.fraction());
                self.dice.happens(loss.fraction())
            }
        };
        by_chance || self.scripted.contains(&self.packets_seen)
    }
}
