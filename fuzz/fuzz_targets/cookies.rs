//! Set-Cookie headers, one on each line. No cookie may break a request's head, or go to another site.

#![no_main]

use plimsoll_client::{Browser, Client};
use plimsoll_fuzz::client::{PAGE, fetch, origins, response};

fn cookie_header(browser: &Browser, url: &str) -> Option<Vec<u8>> {
    let mut fetch = fetch(url);
    let id = fetch.start_next(browser).unwrap();
    let headers = fetch.request(id).headers();
    headers.iter().find(|(name, _)| name.eq_ignore_ascii_case("cookie")).map(|(_, value)| value.to_vec())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let response = response(bytes.split(|byte| *byte == b'\n').map(|line| (&b"set-cookie"[..], line)), b"");
    let (origins, mut browser, mut fetch) = (origins(), Browser::default(), fetch(PAGE));
    let id = fetch.start_next(&browser).unwrap();
    fetch.receive(&mut Client::new(&origins), &mut browser, id, response.response(200));

    let header = cookie_header(&browser, PAGE).unwrap_or_default();
    assert!(!header.iter().any(|byte| b"\0\r\n".contains(byte)), "{}", header.escape_ascii());
    assert_eq!(cookie_header(&browser, "https://www.b.test/shop/page"), None);
});
