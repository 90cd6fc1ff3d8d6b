//! Configuration elements.

/// When a Cookie or Cache Manager is cleared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Clearing {
    Never,
    EachIteration,
    ForEachNewUser,
}

pub(crate) struct Cookie {
    pub name: String,
    pub value: String,
    pub domain: String,
    pub path: String,
    pub is_secure: bool,
}

pub(crate) struct Authorization {
    pub url: String,
    pub user: String,
    pub password: String,
}

pub(crate) struct Csv {
    pub file: String,
    /// Empty if the file's first line has them.
    pub names: String,
    pub skips_first: bool,
    /// Empty if it must be detected from the file.
    pub separator: String,
    pub quoted: bool,
    pub encoding: String,
    pub is_random: bool,
    pub on_eof: OnEof,
    pub sharing: Sharing,
}

/// What happens after the last row of a data file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OnEof {
    Recycle,
    StopThread,
    /// Each variable becomes `<EOF>`.
    Mark,
}

/// Which threads share a cursor in a data file. Elements with the same file and sharing mode use the same cursor.
#[derive(PartialEq, Eq)]
pub(crate) enum Sharing {
    All,
    Group,
    Thread,
    Named(String),
    /// The threads that run this element, whatever other elements name the file.
    Element,
}

/// A Counter, or a Random Variable.
pub(crate) struct Counter {
    pub name: String,
    pub first: String,
    pub last: String,
    /// `None` for a Random Variable.
    pub step: Option<String>,
    pub format: String,
    pub per_user: bool,
    pub resets_each_iteration: bool,
}
