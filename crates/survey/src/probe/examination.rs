//! The hellos that one address is sent, each chosen by the answers so far, and what they show.

use itertools::Itertools;
use pqshake_algorithms::Algorithm;
use pqshake_model::{Metric, Nanos, Outcome, Result, TransportKind};
use pqshake_sockets::{Attempt, Failure, Stage};
use pqshake_tls::Version;

use super::hello::{BROWSER_HYBRID, Hello, is_post_quantum};

/// A series of one hello ends after this many timeouts, or failures to connect at all.
const MAX_MISSES: usize = 4;
/// How many times a hello is sent when its answers serve only to explain another's.
const REPEATS: usize = 4;
/// Enough that a server which fails at random is seldom taken for one that minds the size.
const SMALL_REPEATS: usize = 8;

/// Sends a hello within a time limit.
pub(super) type Ask<'a> = &'a mut dyn FnMut(Hello, Nanos) -> Result<Attempt>;

#[derive(Debug, Default)]
pub(super) struct Examination {
    /// What came of each browser's offer, less those that `obstacle` explains.
    pub(super) offers: Vec<Attempt>,
    /// If no browser's offer was answered, what came of the hello that was.
    pub(super) fallback: Vec<Attempt>,
    pub(super) obstacle: Option<Obstacle>,
    /// What came of offering only post-quantum groups, if browsers get none.
    pub(super) post_quantum: Vec<Attempt>,
}

/// What keeps a browser's offer from being answered.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Obstacle {
    /// No hello is answered.
    Everything(Failure),
    Size(Failure),
    /// With how a split offer fails; `None` if it gets another answer, as from a default backend.
    Split(Option<Failure>),
    /// A classical hello of the same size is answered.
    HybridShare(Failure),
    /// The server has none of a browser's groups.
    Groups,
    /// Only a hello without TLS 1.3 is answered.
    Versions,
}

impl Examination {
    /// `named` are the user's groups that OpenSSL lacks.
    pub(super) fn of(
        ask: Ask,
        transport: TransportKind,
        offers: usize,
        timeout: Nanos,
        named: &[&Algorithm],
    ) -> Result<Self> {
        let mut examiner = Examiner {
            ask,
            transport,
            timeout,
            slowest: None,
            has_timed_out: false,
            has_connected: false,
        };
        let whole = examiner.series(Hello::Browser, offers)?;
        let mut examination = match any_answered(&whole) {
            true => examiner.try_split(whole)?,
            false => examiner.try_others(whole, named)?,
        };
        let is_classical = |attempt: &Attempt| {
            let agreed = attempt.negotiated().map(|handshake| &handshake.agreed);
            agreed.is_some_and(|it| it.version == Version::Tls13 && !is_post_quantum(&it.group))
        };
        if examination.answers().any(is_classical) {
            examination.post_quantum = examiner.series(Hello::PostQuantum, REPEATS)?;
            // It may have begun to turn this client away, whatever the groups.
            let is_cut_off =
                |it: &Attempt| it.failure().is_some_and(|failure| failure.alert.is_none());
            if examination.obstacle.is_none()
                && !examination.offers.is_empty()
                && examination.post_quantum.iter().any(is_cut_off)
            {
                examination.offers.extend(examiner.series(Hello::Browser, 1)?);
            }
        }
        Ok(examination)
    }

    /// The answers to a browser's offer, or else to the nearest hello that got any.
    pub(super) fn answers(&self) -> impl Iterator<Item = &Attempt> + Clone {
        self.offers.iter().chain(&self.fallback).filter(|attempt| attempt.negotiated().is_some())
    }

    pub(super) fn unreachable(failure: Failure) -> Self {
        Self { obstacle: Some(Obstacle::Everything(failure)), ..Self::default() }
    }

    /// Why no hello was answered, if none was.
    pub(super) fn failure(&self) -> Option<&Failure> {
        if let Some(Obstacle::Everything(failure)) = &self.obstacle { Some(failure) } else { None }
    }
}

struct Examiner<'a> {
    ask: Ask<'a>,
    transport: TransportKind,
    timeout: Nanos,
    /// The longest that an answer has taken.
    slowest: Option<Nanos>,
    has_timed_out: bool,
    has_connected: bool,
}

impl Examiner<'_> {
    fn try_split(&mut self, mut offers: Vec<Attempt>) -> Result<Examination> {
        let mut split = self.series(Hello::SplitBrowser, REPEATS)?;
        let usual = offers.first().and_then(choice);
        let count_usual =
            |attempts: &[Attempt]| attempts.iter().filter(|it| choice(it) == usual).count();
        if count_usual(&offers) == offers.len() && count_usual(&split) < split.len() {
            // The server may just have gone down, or begun to turn this client away.
            offers.extend(self.series(Hello::Browser, REPEATS)?);
            split.extend(self.series(Hello::SplitBrowser, REPEATS)?);
        }
        // A busy server may find both parts waiting when it first reads.
        let breaks = count_usual(&offers) == offers.len() && count_usual(&split) * 4 <= split.len();
        let obstacle = breaks.then(|| Obstacle::Split(most_telling(&split)));
        offers.extend(split.into_iter().filter(|_| !breaks));
        Ok(Examination { offers, obstacle, ..Examination::default() })
    }

    fn try_others(&mut self, mut whole: Vec<Attempt>, named: &[&Algorithm]) -> Result<Examination> {
        let Some(failure) = most_telling(&whole) else { return Ok(Examination::default()) };
        if !self.has_connected {
            return Ok(Examination::unreachable(failure));
        }
        let small = self.series(Hello::Small, SMALL_REPEATS)?;
        if any_answered(&small) {
            // The server may just have come up.
            whole.extend(self.series(Hello::Browser, 2)?);
            if any_answered(&whole) {
                return self.try_split(whole);
            }
            let obstacle = self.size_or_share(&small, failure)?;
            return Ok(Examination { fallback: small, obstacle, ..Examination::default() });
        }
        let is_silent = whole.iter().chain(&small).all(|it| it.sample.outcome == Outcome::Timeout);
        let others = [Hello::PostQuantum, Hello::AnyGroup, Hello::OldVersions].into_iter();
        let (others, transport) =
            (others.chain(named.iter().copied().map(Hello::Named)), self.transport);
        for hello in others.filter(|hello| !is_silent && hello.exists_over(transport)) {
            let fallback = self.series(hello, 1)?;
            let Some(handshake) = fallback.iter().find_map(Attempt::negotiated) else { continue };
            // The server may just have come up.
            whole.extend(self.series(Hello::Browser, REPEATS)?);
            if any_answered(&whole) {
                return self.try_split(whole);
            }
            let obstacle = match hello {
                Hello::OldVersions => Obstacle::Versions,
                _ if handshake.agreed.group == BROWSER_HYBRID => Obstacle::Size(failure),
                _ => Obstacle::Groups,
            };
            let fallback = [fallback, self.series(hello, REPEATS)?].concat();
            let obstacle = all_answered(&fallback).then_some(obstacle);
            return Ok(Examination { fallback, obstacle, ..Examination::default() });
        }
        Ok(Examination::unreachable(most_telling(&[whole, small].concat()).unwrap_or(failure)))
    }

    /// `None` if the small hello fails at times too, so that the large one may have failed by chance.
    fn size_or_share(&mut self, small: &[Attempt], failure: Failure) -> Result<Option<Obstacle>> {
        if !all_answered(small) {
            return Ok(None);
        }
        Ok(Some(match any_answered(&self.series(Hello::LargeClassical, REPEATS)?) {
            true => Obstacle::HybridShare(failure),
            false => Obstacle::Size(failure),
        }))
    }

    fn series(&mut self, hello: Hello, count: usize) -> Result<Vec<Attempt>> {
        let (mut attempts, mut timeouts) = (Vec::new(), 0);
        while attempts.len() < count && timeouts < MAX_MISSES {
            let is_confirming = timeouts > 0 || (self.has_timed_out && self.slowest.is_some());
            let timeout = if is_confirming { self.short_timeout() } else { self.timeout };
            let attempt = (self.ask)(hello, timeout)?;
            let has_timed_out = attempt.sample.outcome == Outcome::Timeout;
            timeouts += usize::from(has_timed_out);
            self.has_timed_out |= has_timed_out;
            self.has_connected |= attempt.failure().is_none_or(|it| it.stage == Stage::Handshake);
            let took = Metric::Total.of(&attempt.sample.events);
            self.slowest = self.slowest.max(took);
            attempts.push(attempt);
            // TCP itself has repeated a SYN that timed out.
            if !self.has_connected && (has_timed_out || attempts.len() == MAX_MISSES) {
                break;
            }
        }
        Ok(attempts)
    }

    /// One silence has had the whole timeout, so those that confirm it can be cut short.
    fn short_timeout(&self) -> Nanos {
        let usual = (self.timeout / 10).max(Nanos::millis(500));
        usual.max(self.slowest.unwrap_or_default() * 4).min(self.timeout)
    }
}

/// What the server chose, if it answered.
fn choice(attempt: &Attempt) -> Option<(Version, String, bool)> {
    attempt.negotiated().map(|it| (it.agreed.version, it.agreed.group.clone(), it.agreed.verified))
}

pub(super) fn any_answered(attempts: &[Attempt]) -> bool {
    attempts.iter().any(|attempt| attempt.negotiated().is_some())
}

fn all_answered(attempts: &[Attempt]) -> bool {
    attempts.iter().all(|attempt| attempt.negotiated().is_some())
}

/// The first failure among those that got furthest and say most.
fn most_telling(attempts: &[Attempt]) -> Option<Failure> {
    let rank =
        |failure: &&Failure| (failure.stage, !failure.greeting.is_empty(), failure.alert.is_some());
    attempts.iter().filter_map(Attempt::failure).max_set_by_key(rank).first().copied().cloned()
}

#[cfg(test)]
mod tests {
    use pqshake_model::Sample;
    use pqshake_sockets::Handshake;
    use pqshake_tls::Agreed;
    use rand_pcg::Pcg32;
    use rand_pcg::rand_core::Rng;

    use super::*;

    const TIMEOUT: Nanos = Nanos::secs(10);

    fn attempt(failure: Option<Outcome>) -> Attempt {
        if let Some(outcome) = failure {
            return Attempt::failed(Failure::new(Stage::Handshake, outcome, ""));
        }
        let (group, sig) = (BROWSER_HYBRID.into(), String::new());
        let handshake = Handshake {
            agreed: Agreed {
                version: Version::Tls13,
                group,
                sig,
                cipher: "",
                alpn: None,
                verified: true,
            },
            hello_retry: false,
            quic_retry: false,
            hello_datagrams: 0,
            pause: Default::default(),
            pause_after_finished: Nanos::ZERO,
            chain: Vec::new(),
            chain_faults: Vec::new(),
            has_staple: false,
            was_asked_for_certificate: false,
            has_sent_certificate: false,
        };
        Attempt {
            sample: Sample::new(0, 0, Outcome::Complete),
            handshake: Ok(handshake),
            refused: None,
        }
    }

    fn examine(mut failure: impl FnMut(Hello, Nanos) -> Option<Outcome>) -> Examination {
        Examination::of(
            &mut |hello, timeout| Ok(attempt(failure(hello, timeout))),
            TransportKind::Tcp,
            12,
            TIMEOUT,
            &[],
        )
        .unwrap()
    }

    #[test]
    fn failures_at_random_are_hardly_ever_blamed_on_the_hello() {
        let mut rng = Pcg32::new(7, 1);
        for outcome in [Outcome::Reset, Outcome::Timeout] {
            for percent in [10, 30, 50, 70, 90] {
                let mut examine =
                    || examine(|_, _| (rng.next_u32() % 100 < percent).then_some(outcome));
                let is_blamed = |it: &Examination| it.obstacle.is_some() && it.failure().is_none();
                let blamed = (0..2000).map(|_| examine()).filter(is_blamed).count();
                assert!(blamed <= 2, "{blamed} of 2,000, with {percent}% {outcome}");
            }
        }
    }

    #[test]
    fn a_server_that_goes_down_or_comes_up_is_not_blamed_on_the_hello() {
        for (change, is_up_first) in (1..=20).cartesian_product([true, false]) {
            let mut count = 0;
            let examination = examine(|_, _| {
                count += 1;
                ((count <= change) != is_up_first).then_some(Outcome::Reset)
            });
            assert_eq!(examination.obstacle, None, "{change} {is_up_first}");
        }
    }

    #[test]
    fn a_silent_server_takes_less_than_three_timeouts() {
        let mut waited = Nanos::ZERO;
        let examination = examine(|_, timeout| {
            waited += timeout;
            Some(Outcome::Timeout)
        });
        assert!(examination.failure().is_some() && waited < TIMEOUT * 3, "{waited}");
    }
}
