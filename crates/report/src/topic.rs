//! The parts of a report that can be printed alone.

pqshake_model::keywords! {
    Topic, "section" {
        Summary = "summary",
        Hosts = "hosts",
        Tally = "tally",
        Ranking = "ranking",
        Hybrid = "hybrid",
        Loss = "loss",
        Independence = "independence",
        Flush = "flush",
        Amplification = "amplification",
        Speed = "speed",
        Profile = "profile",
        Method = "method",
    }
}

impl Topic {
    /// What a run must contain for this topic to have a table.
    pub fn needs(self) -> &'static str {
        match self {
            Topic::Summary | Topic::Method | Topic::Amplification => "a finished handshake",
            Topic::Ranking => "two groups or two signatures on one network",
            Topic::Hybrid => {
                "a hybrid beside one of its parts, as in --groups x25519,mlkem768,X25519MLKEM768"
            }
            Topic::Loss => "a cell at two rates of loss, as in --loss 0,5%",
            Topic::Independence => {
                "two groups by two signatures, as in --groups x25519,mlkem768 --sigs rsa:2048,mldsa44"
            }
            Topic::Flush => "a cell with two flush policies, as in --flush openssl,push",
            Topic::Hosts | Topic::Tally => "the verdicts of `probe`",
            Topic::Speed => "a speed experiment",
            Topic::Profile => "a profile experiment",
        }
    }

    pub(crate) fn title(self) -> &'static str {
        match self {
            Topic::Summary => "All results",
            Topic::Hosts => "Hosts",
            Topic::Tally => "Verdicts",
            Topic::Ranking => "Ranking",
            Topic::Hybrid => "What hybrids add",
            Topic::Loss => "Sensitivity to loss",
            Topic::Independence => "Independence of group and signature",
            Topic::Flush => "Gain from flushing",
            Topic::Amplification => "Amplification",
            Topic::Speed => "Primitives",
            Topic::Profile => "CPU profile",
            Topic::Method => "Method",
        }
    }
}
