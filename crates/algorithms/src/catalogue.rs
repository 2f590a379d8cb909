use std::sync::{Arc, LazyLock};

use pqshake_model::{Chain, Invalid, Keyword, nearest, without_variant};

use crate::{Algorithm, Kind, Own, Role, Scheme, Status, tables};

/// All the algorithms that can be named.
#[derive(Debug, Clone)]
pub struct Catalogue {
    algorithms: Arc<Vec<Algorithm>>,
}

impl Catalogue {
    /// The algorithms in this binary.
    pub fn built_in() -> Self {
        // It is built once, because each library context and each provider instance asks for it.
        static BUILT_IN: LazyLock<Arc<Vec<Algorithm>>> = LazyLock::new(|| Arc::new(tables::all()));
        Self { algorithms: Arc::clone(&BUILT_IN) }
    }

    /// Adds an algorithm from a user's provider. If its name is taken, it becomes `NAME@LIBRARY`,
    /// unless the name is an unlisted hybrid's, which is then renamed instead.
    pub fn add(&mut self, mut algorithm: Algorithm) {
        let qualify = |each: &mut Algorithm| {
            each.name = format!("{}@{}", each.name, each.library());
            each.aliases.clear();
        };
        let algorithms = Arc::make_mut(&mut self.algorithms);
        let mut known = algorithms.iter_mut().filter(|known| known.role == algorithm.role);
        match known.find(|known| is_spelt(known, &algorithm.name)) {
            Some(known) if !known.is_listed => qualify(known),
            Some(_) => qualify(&mut algorithm),
            None if Set::named(&algorithm.name).is_some() => qualify(&mut algorithm),
            None => {}
        }
        algorithms.push(algorithm);
    }

    /// Adds a scheme of the user's own, or each variant of a swept one, with all their hybrids.
    pub fn add_scheme(&mut self, variants: &[Scheme]) -> Result<(), Invalid> {
        for (index, scheme) in variants.iter().enumerate() {
            let taken = self.own().filter(|each| each.role == scheme.role).count();
            for algorithm in Own::with_hybrids(scheme, taken)? {
                let name = without_variant(&algorithm.name);
                if index == 0 && self.is_taken(name) {
                    return Err(Invalid(format!("the name {name} is taken; choose another")));
                }
                Arc::make_mut(&mut self.algorithms).push(algorithm);
            }
        }
        Ok(())
    }

    /// Gives a scheme and its hybrids another definition, as when its library has been loaded.
    pub fn redefine(&mut self, scheme: &Scheme) -> Result<(), Invalid> {
        for algorithm in Arc::make_mut(&mut self.algorithms) {
            if let Some(own) = algorithm.own.as_ref().filter(|own| own.scheme.name == scheme.name) {
                *algorithm = Own { scheme: scheme.clone(), ..own.clone() }.algorithm()?;
            }
        }
        Ok(())
    }

    /// The user's own schemes, and their hybrids.
    pub fn own(&self) -> impl Iterator<Item = &Algorithm> {
        self.algorithms.iter().filter(|algorithm| algorithm.own.is_some())
    }

    /// The variants of a swept scheme, or of a hybrid of one. Any other name has none.
    pub fn variants(&self, role: Role, name: &str) -> Vec<&Algorithm> {
        let name = with_short_curve(name).unwrap_or(name.into());
        let is_variant = |each: &&Algorithm| {
            let scheme = without_variant(&each.name);
            scheme.len() < each.name.len() && normalised(scheme).eq(normalised(&name))
        };
        self.all(role).filter(is_variant).collect()
    }

    /// Whether that is the name of an algorithm, or of a swept scheme.
    pub fn has(&self, role: Role, name: &str) -> bool {
        self.lookup(role, name).is_some() || !self.variants(role, name).is_empty()
    }

    /// Every algorithm of the role, listed or not.
    pub fn all(&self, role: Role) -> impl Iterator<Item = &Algorithm> {
        self.algorithms.iter().filter(move |algorithm| algorithm.role == role)
    }

    /// The algorithms that sets such as `all` select from.
    pub fn listed(&self, role: Role) -> impl Iterator<Item = &Algorithm> {
        self.all(role).filter(|algorithm| algorithm.is_listed)
    }

    /// The algorithm of that name or alias, in any letter case and punctuation.
    pub fn find(&self, role: Role, name: &str) -> Result<&Algorithm, Invalid> {
        self.lookup(role, name).ok_or_else(|| self.unknown(role, name))
    }

    /// The members of a set such as `all` or `level3+`, a swept scheme's variants, or else the one
    /// algorithm of that name.
    pub fn select(&self, role: Role, name: &str) -> Result<Vec<&Algorithm>, Invalid> {
        let Some(set) = Set::named(name) else {
            let variants = self.variants(role, name);
            return Ok(if variants.is_empty() { vec![self.find(role, name)?] } else { variants });
        };
        let members: Vec<&Algorithm> =
            self.listed(role).filter(|each| set.contains(each)).collect();
        if members.is_empty() {
            return Err(Invalid(format!("the set {name:?} holds no {role}; {}", see_list(role))));
        }
        Ok(members)
    }

    /// The algorithms that `names` select, in order and without duplicates.
    pub fn select_all(&self, role: Role, names: &[String]) -> Result<Vec<&Algorithm>, Invalid> {
        let mut selected: Vec<&Algorithm> = Vec::new();
        for name in names {
            for algorithm in self.select(role, name.trim())? {
                if !selected.iter().any(|known| known.name == algorithm.name) {
                    selected.push(algorithm);
                }
            }
        }
        Ok(selected)
    }

    /// A hybrid's classical and post-quantum halves, as algorithms of their own.
    pub fn parts_of(&self, hybrid: &Algorithm) -> Option<[&Algorithm; 2]> {
        let name = Some(&hybrid.name).filter(|_| hybrid.kind == Kind::Hybrid)?;
        let part =
            |name: &str, kind| self.lookup(hybrid.role, name).filter(|part| part.kind == kind);
        let split = |(classical, rest): (&str, &str)| {
            let same_code = format!("{}@{}", rest.split('@').next()?, hybrid.library());
            Some([part(classical, Kind::Classical)?, part(&same_code, Kind::PostQuantum)?])
        };
        (1..name.len().min(12)).filter_map(|index| name.split_at_checked(index)).find_map(split)
    }

    /// The default implementation of the algorithm that has this code point.
    pub fn with_code_point(&self, role: Role, code_point: u16) -> Option<&Algorithm> {
        self.all(role).find(|algorithm| {
            algorithm.code_point == Some(code_point) && !algorithm.is_alternative()
        })
    }

    /// As [`Self::find`], without the cost of a suggestion.
    pub fn lookup(&self, role: Role, name: &str) -> Option<&Algorithm> {
        let exactly = |wanted: &str| self.all(role).find(|algorithm| is_spelt(algorithm, wanted));
        let spelt = |wanted: &str| exactly(wanted).or_else(|| exactly(&with_short_curve(wanted)?));
        spelt(name).or_else(|| {
            let (name, library) = name.split_once('@')?;
            self.implementations_of(spelt(name)?)
                .find(|each| normalised(each.library()).eq(normalised(library)))
        })
    }

    fn is_taken(&self, name: &str) -> bool {
        let has = |role: &Role| self.has(*role, name);
        Role::ALL.iter().any(has)
            || Set::named(name).is_some()
            || [Chain::SWEPT, "same", "none"]
                .iter()
                .any(|word| normalised(word).eq(normalised(name)))
    }

    fn implementations_of<'a>(
        &'a self,
        default: &'a Algorithm,
    ) -> impl Iterator<Item = &'a Algorithm> {
        self.all(default.role).filter(|other| other.name.split('@').next() == Some(&default.name))
    }

    fn unknown(&self, role: Role, name: &str) -> Invalid {
        let (other_role, other_flag) = match role {
            Role::Group => (Role::Sig, "--sigs"),
            Role::Sig => (Role::Group, "--groups"),
        };
        if let Some(first) = self.variants(role, name).first() {
            return Invalid(format!(
                "{name:?} is swept; name one of its variants, as {:?}",
                first.name
            ));
        }
        if self.has(other_role, name) {
            return Invalid(format!(
                "{name:?} is a {other_role}, not a {role}; give it to {other_flag}"
            ));
        }
        if let Some(default) = name.split_once('@').and_then(|(name, _)| self.lookup(role, name)) {
            let choice = |each: &Algorithm| format!("{}@{}", default.name, each.library());
            let choices: Vec<String> = self.implementations_of(default).map(choice).collect();
            return Invalid(format!("there is no {name:?}; choose from {}", choices.join(", ")));
        }
        let known = self.all(role).flat_map(spellings).map(without_variant).chain(SETS);
        let suggestion = nearest(name, known).unwrap_or("all");
        const SMALL_BUILD: &str = ". This build has only OpenSSL's algorithms; for the rest, build without --no-default-features";
        let hint = if cfg!(feature = "all-algorithms") { "" } else { SMALL_BUILD };
        Invalid(format!(
            "unknown {role} {name:?}; did you mean {suggestion:?}? ({}){hint}",
            see_list(role)
        ))
    }
}

const SETS: [&str; 9] = [
    "all",
    "classical",
    "hybrid",
    "post-quantum",
    "standard",
    "level1",
    "level3",
    "level5",
    "level3+",
];

enum Set {
    All,
    Kind(Kind),
    Status(Status),
    Level(u8),
    LevelOrAbove(u8),
}

impl Set {
    fn named(name: &str) -> Option<Set> {
        let name = name.to_lowercase();
        if let Some(level) = name.strip_prefix("level") {
            return match level.strip_suffix('+') {
                Some(min) => min.parse().ok().map(Set::LevelOrAbove),
                None => level.parse().ok().map(Set::Level),
            };
        }
        match name.as_str() {
            "all" => Some(Set::All),
            "pq" => Some(Set::Kind(Kind::PostQuantum)),
            _ => Kind::parse(&name).map(Set::Kind).or(Status::parse(&name).map(Set::Status)).ok(),
        }
    }

    fn contains(&self, algorithm: &Algorithm) -> bool {
        match *self {
            Set::All => true,
            Set::Kind(kind) => algorithm.kind == kind,
            Set::Status(status) => algorithm.status == status,
            Set::Level(level) => algorithm.level == level,
            Set::LevelOrAbove(level) => algorithm.level >= level,
        }
    }
}

fn spellings(algorithm: &Algorithm) -> impl Iterator<Item = &str> {
    std::iter::once(&algorithm.name).chain(&algorithm.aliases).map(String::as_str)
}

fn is_spelt(algorithm: &Algorithm, name: &str) -> bool {
    spellings(algorithm).any(|known| normalised(known).eq(normalised(name)))
}

/// A hybrid's curve may be spelt as it is alone: `secp384r1_bikel1` is `p384_bikel1`.
fn with_short_curve(name: &str) -> Option<String> {
    const CURVES: [(&str, &str); 4] = [
        ("secp256r1", "p256"),
        ("prime256v1", "p256"),
        ("secp384r1", "p384"),
        ("secp521r1", "p521"),
    ];
    let name = name.to_lowercase();
    CURVES.iter().find_map(|(long, short)| Some(format!("{short}{}", name.strip_prefix(long)?)))
}

fn normalised(name: &str) -> impl Iterator<Item = u8> {
    name.bytes().filter(|byte| !b"-_:+".contains(byte)).map(|byte| byte.to_ascii_lowercase())
}

fn see_list(role: Role) -> &'static str {
    match role {
        Role::Group => "see `pqshake list groups`",
        Role::Sig => "see `pqshake list sigs`",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_leads_to_its_own_algorithm() {
        let catalogue = Catalogue::built_in();
        for algorithm in catalogue.algorithms.iter() {
            for spelling in spellings(algorithm) {
                let found = catalogue.find(algorithm.role, &spelling.to_uppercase()).unwrap();
                assert_eq!(found.name, algorithm.name);
            }
        }
    }

    #[test]
    fn every_hybrid_has_its_two_parts() {
        let catalogue = Catalogue::built_in();
        for hybrid in catalogue.algorithms.iter().filter(|algorithm| algorithm.kind == Kind::Hybrid)
        {
            let [_, post_quantum] =
                catalogue.parts_of(hybrid).unwrap_or_else(|| panic!("{}", hybrid.name));
            assert_eq!(
                (post_quantum.level, post_quantum.library()),
                (hybrid.level, hybrid.library())
            );
        }
    }

    #[test]
    fn punctuation_does_not_matter() {
        let catalogue = Catalogue::built_in();
        assert_eq!(catalogue.find(Role::Group, "ML-KEM-768").unwrap().name, "mlkem768");
        assert_eq!(catalogue.find(Role::Group, "P-256").unwrap().name, "secp256r1");
        assert_eq!(catalogue.find(Role::Sig, "rsa2048").unwrap().name, "rsa:2048");
    }

    #[test]
    fn any_implementation_can_be_picked_by_its_library() {
        let catalogue = Catalogue::built_in();
        let find = |name| catalogue.find(Role::Group, name).map(|found| &*found.name);
        assert_eq!(find("mlkem768@openssl"), Ok("mlkem768"));
        assert_eq!(find("p256_mlkem768@LIBOQS"), Ok("SecP256r1MLKEM768@liboqs"));
        assert_eq!(find("p384_kyber768@liboqs"), Ok("p384_kyber768"));
        assert!(
            find("mlkem768@boring").unwrap_err().0.contains("mlkem768@openssl, mlkem768@liboqs")
        );
    }

    #[test]
    fn only_implementations_of_one_algorithm_share_a_code_point() {
        let catalogue = Catalogue::built_in();
        for (index, first) in catalogue.algorithms.iter().enumerate() {
            for second in
                catalogue.algorithms[..index].iter().filter(|other| other.role == first.role)
            {
                let share = first.code_point.is_some() && first.code_point == second.code_point;
                let has_same_name = first.tls_name.eq_ignore_ascii_case(&second.tls_name);
                assert_eq!(share, has_same_name, "{}", first.name);
            }
        }
    }

    #[test]
    fn a_level_is_exact_unless_it_has_a_plus() {
        let catalogue = Catalogue::built_in();
        let levels = |set| {
            let members = catalogue.select(Role::Sig, set).unwrap();
            members.iter().map(|sig| sig.level).collect::<std::collections::BTreeSet<_>>()
        };
        assert_eq!(levels("level3"), [3].into());
        assert_eq!(levels("Level2+"), [2, 3, 5].into());
    }

    #[test]
    fn a_wrong_name_gets_the_nearest_right_one() {
        let catalogue = Catalogue::built_in();
        let error = |role, name| catalogue.find(role, name).unwrap_err().0;
        assert!(error(Role::Group, "mlkem786").contains("did you mean \"mlkem768\""));
        assert!(error(Role::Group, "mldsa44").contains("--sigs"));
    }
}
