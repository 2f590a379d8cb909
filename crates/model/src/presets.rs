use crate::{Loss, Nanos, Network, Percent, Rate, UpRate};

/// A network that users can name, and where its figures come from.
#[derive(Debug)]
pub struct Preset {
    pub name: &'static str,
    pub source: &'static str,
    rtt_ms: u64,
    loss_percent: f64,
    /// Down and up.
    kbit: Option<(u64, u64)>,
}

pub const PRESETS: &[Preset] = &[
    preset("ideal", 0, 0.0, None, "no emulation"),
    preset("fibre", 4, 0.0, Some((20_000, 5_000)), "WebPageTest profile FIOS"),
    preset("cable", 28, 0.0, Some((5_000, 1_000)), "WebPageTest profile Cable"),
    preset("dsl", 50, 0.0, Some((1_500, 384)), "WebPageTest profile DSL"),
    preset("lte", 70, 0.0, Some((12_000, 12_000)), "WebPageTest profile LTE"),
    preset("3g", 300, 0.0, Some((1_600, 768)), "WebPageTest profile 3G"),
    preset("edge", 840, 0.0, Some((240, 200)), "WebPageTest profile Edge"),
    preset("high-loss", 0, 10.0, None, SOSNOWSKI),
    preset("low-bandwidth", 0, 0.0, Some((1_000, 1_000)), SOSNOWSKI),
    preset("high-delay", 1000, 0.0, None, SOSNOWSKI),
    preset("lte-m", 200, 10.0, Some((1_000, 1_000)), SOSNOWSKI),
    preset("5g", 44, 4.0, Some((880_000, 880_000)), SOSNOWSKI),
];

const SOSNOWSKI: &str = "Sosnowski et al. 2023, Table 4";

impl Preset {
    pub fn named(name: &str) -> Option<&'static Preset> {
        PRESETS.iter().find(|preset| preset.name.eq_ignore_ascii_case(name))
    }

    pub fn network(&self) -> Network {
        Network {
            name: self.name.into(),
            rtt: Nanos::millis(self.rtt_ms),
            loss: Loss::Random(Percent(self.loss_percent)),
            down_rate: self.kbit.map(|(down, _)| Rate(down * 1000)),
            up_rate: match self.kbit {
                Some((down, up)) if up != down => UpRate::Own(Some(Rate(up * 1000))),
                _ => UpRate::Same,
            },
            ..Network::ideal()
        }
    }
}

const fn preset(
    name: &'static str,
    rtt_ms: u64,
    loss_percent: f64,
    kbit: Option<(u64, u64)>,
    source: &'static str,
) -> Preset {
    Preset { name, source, rtt_ms, loss_percent, kbit }
}
