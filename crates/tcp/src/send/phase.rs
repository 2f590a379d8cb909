/// Linux's congestion avoidance states.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    #[default]
    Open,
    /// There are SACKs or a retransmission, but nothing is marked lost. No loss probe is set.
    Disorder,
    FastRecovery,
    /// Recovery after a retransmission timeout.
    Loss,
}

impl Phase {
    pub(super) fn is_recovering(self) -> bool {
        matches!(self, Phase::FastRecovery | Phase::Loss)
    }
}
