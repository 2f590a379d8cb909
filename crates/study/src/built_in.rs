//! What ships in the binary. A new study is a line in each list.

macro_rules! files {
    ($folder:literal, $ending:literal: $($name:literal),+ $(,)?) => {
        &[$(($name, include_str!(concat!("../", $folder, "/", $name, $ending)))),+]
    };
}

/// Each one's name and plan.
pub const STUDIES: &[(&str, &str)] = files!("plans", ".toml":
    "tzinos-2022",
    "sosnowski-2023",
    "kim-2023",
    "souvatzidaki-2025",
    "standards",
);

pub(crate) const PUBLISHED: &[(&str, &str)] = files!("published", ".csv":
    "kim-2023-handshakes",
    "kim-2023-primitives",
    "kim-2023-rates",
    "sosnowski-2023-bytes",
    "sosnowski-2023-handshakes",
    "sosnowski-2023-white-box",
    "souvatzidaki-2025-handshakes",
    "tzinos-2022-handshakes",
    "tzinos-2022-primitives",
);
