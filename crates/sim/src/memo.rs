//! Samples that need no simulation, because an earlier one played the same transcript and met the
//! same losses.
//!
//! A sample's chance lies in its links and in the phase of its hosts' timers. Where the links only
//! lose packets, and the transport says that the phase played no part, the losses decide everything.
//! Such runs form a tree for each transcript: a node is a packet or a burst, and its branches are
//! whether that is lost. A new sample draws its own losses down the tree.

use pqshake_link::{LossProcess, Seed};
use pqshake_model::{Cell, Sample, Side};

/// These keep it to about 20 MB. Likely runs tend to come first, so little is lost past them.
const MAX_SAMPLES: usize = 1 << 15;
const MAX_NODES: usize = 1 << 19;

#[derive(Debug)]
pub(crate) struct Memo {
    /// By transcript.
    roots: Vec<Branch>,
    nodes: Vec<Node>,
    samples: Vec<Sample>,
}

#[derive(Debug)]
struct Node {
    sender: Side,
    /// What follows if it is not lost, and if it is.
    next: [Branch; 2],
}

#[derive(Debug, Clone, Copy)]
enum Branch {
    Unknown,
    Node(u32),
    Sample(u32),
}

impl Memo {
    pub(crate) fn new(transcripts: usize) -> Self {
        Self { roots: vec![Branch::Unknown; transcripts], nodes: Vec::new(), samples: Vec::new() }
    }

    /// An earlier sample that the one of this seed equals, but for its index.
    pub(crate) fn find(&self, cell: &Cell, transcript: usize, seed: Seed) -> Option<&Sample> {
        let mut losses = losses(cell, seed);
        let mut branch = self.roots[transcript];
        loop {
            match branch {
                Branch::Unknown => return None,
                Branch::Sample(sample) => return Some(&self.samples[sample as usize]),
                Branch::Node(node) => {
                    let Node { sender, next } = &self.nodes[node as usize];
                    branch = next[usize::from(losses[*sender as usize].drops_next())];
                }
            }
        }
    }

    /// Adds a sample that was not found, and in which the timers' phase played no part. `senders` has
    /// the side of each packet or burst.
    pub(crate) fn insert(
        &mut self,
        cell: &Cell,
        transcript: usize,
        seed: Seed,
        senders: &[Side],
        sample: &Sample,
    ) {
        if self.samples.len() == MAX_SAMPLES || self.nodes.len() + senders.len() > MAX_NODES {
            return;
        }
        let mut losses = losses(cell, seed);
        let mut parent = None;
        for &sender in senders {
            let node = match *self.branch(transcript, parent) {
                Branch::Node(node) => node as usize,
                _ => {
                    *self.branch(transcript, parent) = Branch::Node(self.nodes.len() as u32);
                    self.nodes.push(Node { sender, next: [Branch::Unknown; 2] });
                    self.nodes.len() - 1
                }
            };
            parent = Some((node, losses[sender as usize].drops_next()));
        }
        *self.branch(transcript, parent) = Branch::Sample(self.samples.len() as u32);
        self.samples.push(*sample);
    }

    fn branch(&mut self, transcript: usize, parent: Option<(usize, bool)>) -> &mut Branch {
        match parent {
            Some((node, is_lost)) => &mut self.nodes[node].next[usize::from(is_lost)],
            None => &mut self.roots[transcript],
        }
    }
}

#[inline(always)]
fn losses(cell: &Cell, seed: Seed) -> [LossProcess; 2] {
    [LossProcess::new(cell, Side::Client, seed), LossProcess::new(cell, Side::Server, seed)]
}
