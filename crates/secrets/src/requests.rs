//! Registers the credentials in the parts of a request, since a server may send them back.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use percent_encoding::percent_decode_str;

use crate::names::{self, is_harmless_header};
use crate::registry::{MASK, register_possible};

/// A header of a request.
pub fn register_header(name: &str, value: &str) {
    let name = name.to_ascii_lowercase();
    match value.split_once(' ') {
        _ if is_harmless_header(&name) => {}
        _ if name == "cookie" => register_cookies(value),
        Some((scheme, credential)) if name.ends_with("authorization") => {
            let pair =
                BASE64_STANDARD.decode(credential).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"));
            pair.iter().for_each(|pair| register_login(&String::from_utf8_lossy(pair)));
            register_possible(credential, MASK);
        }
        _ => register_possible(value, MASK),
    }
}

/// `name=value; name=value`.
fn register_cookies(cookies: &str) {
    let values = cookies.split(';').map(|cookie| cookie.split_once('=').map_or(cookie, |(_, value)| value));
    values.for_each(|value| register_possible(value.trim().trim_matches('"'), MASK));
}

/// `user:password`. Some APIs take their key as the user.
pub fn register_login(pair: &str) {
    let (user, password) = pair.split_once(':').unwrap_or(("", pair));
    [password, user, pair].into_iter().for_each(|value| register_possible(value, MASK));
}

pub fn register_url(url: &str) {
    if let Some(login) = names::login_in(url) {
        register_login(&percent_decode_str(&url[login]).decode_utf8_lossy());
    }
    register_fields(url);
}

/// The values in a text that [`mask_fields`](crate::mask_fields) would mask.
pub fn register_fields(text: &str) {
    names::secret_fields(text).for_each(|value| register_possible(&text[value], MASK));
}
