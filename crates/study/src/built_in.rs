//! What ships in the binary. A new study is a line in each list.

/// An entry's text is its own file, then any that follow a `+`.
macro_rules! files {
    ($folder:literal, $ending:literal: $($name:literal $(+ $more:literal)*),+ $(,)?) => {
        &[$((
            $name,
            concat!(
                include_str!(concat!("../", $folder, "/", $name, $ending)),
                $(include_str!(concat!("../", $folder, "/", $more, $ending)),)*
            ),
        )),+]
    };
}

/// Each one's name and plan.
pub const STUDIES: &[(&str, &str)] = files!("plans", ".toml":
    "tzinos-2022",
    "sosnowski-2023",
    "kim-2023",
    "souvatzidaki-2025" + "souvatzidaki-2025.paper",
    "souvatzidaki-2025-process" + "souvatzidaki-2025.paper",
    "standards",
);

pub(crate) const PUBLISHED: &[(&str, &str)] = files!("published", ".csv":
    "kim-2023-handshakes",
    "kim-2023-primitives",
    "kim-2023-rates",
    "kim-2023-server-hello",
    "kim-2023-sizes",
    "sosnowski-2023-amplification",
    "sosnowski-2023-bytes",
    "sosnowski-2023-counts",
    "sosnowski-2023-handshakes",
    "sosnowski-2023-libraries",
    "sosnowski-2023-ranking",
    "sosnowski-2023-white-box",
    "souvatzidaki-2025-handshakes",
    "souvatzidaki-2025-intervals",
    "tzinos-2022-handshakes",
    "tzinos-2022-primitives",
    "tzinos-2022-second-device",
    "tzinos-2022-sizes",
);
