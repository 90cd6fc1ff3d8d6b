//! What a line of a log says.

use std::borrow::Cow;

use plimsoll_model::result::LogFormat;

use super::time::Time;

/// What a line of a log turned out to be.
#[derive(Debug, Clone, PartialEq)]
pub enum Line<'a> {
    Request(Entry<'a>),
    /// Known not to be a request: a header, or a message of the server's own.
    Other,
    Unreadable,
}

/// One logged request. Text is as the server wrote it: it may contain escapes, and credentials.
#[derive(Debug, Clone, PartialEq)]
pub struct Entry<'a> {
    pub format: LogFormat,
    pub time: Option<Time>,
    /// Absent, like `target`, when what the client sent was not a request.
    pub method: Option<Cow<'a, str>>,
    /// The path and query.
    pub target: Option<Cow<'a, str>>,
    /// Whether the line was cut short. The target is then absent, since it may not be whole.
    pub is_cut: bool,
    /// 0 for a request that got no response.
    pub status: u16,
    /// The response's size. Some formats count its headers too.
    pub bytes: Option<u64>,
    pub agent: Option<Cow<'a, str>>,
}

impl Line<'_> {
    pub(super) fn into_owned(self) -> Line<'static> {
        let own = |text: Option<Cow<str>>| text.map(|text| Cow::Owned(text.into_owned()));
        match self {
            Self::Request(Entry { format, time, method, target, is_cut, status, bytes, agent }) => {
                let (method, target, agent) = (own(method), own(target), own(agent));
                Line::Request(Entry { format, time, method, target, is_cut, status, bytes, agent })
            }
            Self::Other => Line::Other,
            Self::Unreadable => Line::Unreadable,
        }
    }
}

/// The method and target of a request line, such as `GET /a HTTP/1.1`.
pub(super) fn split_request(request: &str) -> Option<(&str, &str)> {
    let (method, rest) = request.split_once(' ')?;
    let target = rest.rsplit_once(" HTTP/").map_or(rest, |(target, _)| target);
    is_method(method).then_some((method, target))
}

pub(super) fn is_method(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphabetic())
        && word.bytes().all(|b| b.is_ascii_alphabetic() || b == b'-')
}

/// Three digits. Servers log `000` and the like for a request that got no response.
pub(super) fn parse_status(text: &str) -> Option<u16> {
    (text.len() == 3 && text.bytes().all(|b| b.is_ascii_digit())).then(|| text.parse().ok())?
}
