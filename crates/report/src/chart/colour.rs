//! Colours by role. Each is a CSS class, which the style sheet defines for the light and the dark theme.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Colour {
    /// The subject of a chart.
    Main,
    /// Failures, and nothing else.
    Failure,
    /// What the subject is compared with.
    Reference,
    /// One of several peers, such as tiers or variants.
    Nth(usize),
    /// A percentile: 0 is the median, and 3 the maximum.
    Percentile(u8),
}

impl Colour {
    /// Beyond this many, peers reuse the colours with a dashed line.
    const COUNT: usize = 6;

    pub(super) fn class(self) -> String {
        match self {
            Self::Main => "colour-0".to_owned(),
            Self::Failure => "colour-failure".to_owned(),
            Self::Reference => "colour-reference".to_owned(),
            Self::Nth(n) if n < Self::COUNT => format!("colour-{n}"),
            Self::Nth(n) => format!("colour-{} again", n % Self::COUNT),
            Self::Percentile(n) => format!("colour-tail-{n}"),
        }
    }
}
