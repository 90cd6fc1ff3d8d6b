//! The process's list of secrets.

use std::borrow::Cow;
use std::sync::{LazyLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::matcher::{Author, Secrets};

/// What is shown in place of a secret that has no template.
pub const MASK: &str = "***";

static SECRETS: LazyLock<RwLock<Secrets>> = LazyLock::new(RwLock::default);

pub(crate) fn secrets() -> RwLockReadGuard<'static, Secrets> {
    SECRETS.read().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn secrets_mut() -> RwLockWriteGuard<'static, Secrets> {
    SECRETS.write().unwrap_or_else(PoisonError::into_inner)
}

/// `value` came from a source that carries secrets and ordinary values alike, such as a header or a data file.
pub fn register_possible(value: &str, shown: &str) {
    secrets_mut().register_possible(value, shown);
}

/// `value` was filled in between these texts. If it is a secret that is too short or too ordinary to be searched
/// for alone, it is found by the text around it.
pub fn register_between(before: &str, value: &str, after: &str) {
    secrets_mut().register_between(before, value, after);
}

/// `name` tells things apart and holds no secret, so it is shown whole even if a secret has the same letters.
pub fn allow(name: &str) {
    secrets_mut().allow(name);
}

/// Text that plimsoll wrote, without the secrets in it.
pub fn mask(text: &str) -> Cow<'_, str> {
    secrets().mask(text, Author::Plimsoll)
}

/// A request, a response or a part of one, without the secrets in it. plimsoll wrote none of it, so values
/// that look like ordinary words are masked too.
pub fn mask_traffic(text: &str) -> Cow<'_, str> {
    secrets().mask(text, Author::Other)
}
