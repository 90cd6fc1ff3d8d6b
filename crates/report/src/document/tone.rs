//! The meaning behind a colour or a bold face.

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    /// Important, and neither good nor bad.
    Strong,
    Good,
    Warning,
    Bad,
}

impl Tone {
    pub fn bad_if(is_bad: bool) -> Self {
        if is_bad { Self::Bad } else { Self::Plain }
    }
}
