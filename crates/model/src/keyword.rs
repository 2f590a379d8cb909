use crate::Invalid;

/// A closed set of values that users name by one word.
pub trait Keyword: Copy + 'static {
    /// What one of these is called in messages.
    const KIND: &'static str;
    const ALL: &'static [Self];

    fn name(self) -> &'static str;

    fn parse(text: &str) -> Result<Self, Invalid> {
        let named = |value: &&Self| value.name().eq_ignore_ascii_case(text);
        let names = Self::ALL.iter().map(|value| value.name());
        let found = Self::ALL.iter().find(named).copied();
        found.ok_or_else(|| Invalid::unknown(Self::KIND, text, names))
    }
}

/// Defines a [`Keyword`] enum whose words serve the command line, columns and stored results alike.
#[macro_export]
macro_rules! keywords {
    ($(#[$doc:meta])* $type:ident, $kind:literal {
        $($(#[$variant_doc:meta])* $variant:ident = $name:literal,)+
    }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub enum $type {
            $($(#[$variant_doc])* #[serde(rename = $name)] $variant,)+
        }

        impl $crate::Keyword for $type {
            const KIND: &'static str = $kind;
            const ALL: &'static [Self] = &[$(Self::$variant),+];

            fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad($crate::Keyword::name(*self))
            }
        }
    };
}
