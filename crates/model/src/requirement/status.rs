//! The statuses that a requirement counts, as in `status(5xx)`.

use std::collections::BTreeMap;
use std::str::FromStr;

use crate::Invalid;
use crate::result::Status;

/// Three digits, any of which may be the wildcard `x`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct StatusPattern([Option<u8>; 3]);

impl StatusPattern {
    pub fn count_in(self, statuses: &BTreeMap<Status, u64>) -> u64 {
        let matches = |Status(status): Status| {
            let digits = [status / 100, status / 10 % 10, status % 10];
            self.0
                .iter()
                .zip(digits)
                .all(|(wanted, digit)| wanted.is_none_or(|wanted| u16::from(wanted) == digit))
        };
        statuses.iter().filter(|(status, _)| matches(**status)).map(|(_, count)| count).sum()
    }
}

impl FromStr for StatusPattern {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let digit = |byte: u8| match byte {
            b'x' => Some(None),
            b'0'..=b'9' => Some(Some(byte - b'0')),
            _ => None,
        };
        let digits: Option<Vec<_>> = text.trim().bytes().map(digit).collect();
        (digits.and_then(|digits| digits.try_into().ok()).map(Self)).ok_or_else(|| {
            Invalid::new(format!("{text:?} is not a status"), "write it like status(503) or status(5xx)")
        })
    }
}
