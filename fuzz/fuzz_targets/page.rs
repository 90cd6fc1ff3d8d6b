//! HTML and CSS, in any character encoding. Each asset must be on an allowed origin, and have a sendable path.

#![no_main]

use plimsoll_client::{Body, Browser, Client};
use plimsoll_fuzz::client::{PAGE, fetch, origins, response};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (origins, mut browser, mut fetch) = (origins(), Browser::default(), fetch(PAGE));
    let mut client = Client::new(&origins);
    // The page and its style sheets all get the same body.
    for media_type in ["text/html", "text/css"] {
        let ids = Vec::from_iter(std::iter::from_fn(|| fetch.start_next(&browser)));
        let captured = response([(&b"content-type"[..], media_type.as_bytes())], bytes);
        for id in ids {
            let request = fetch.receive(&mut client, &mut browser, id, captured.response(200));
            assert!(request.target.shares_origin_with(origins.named[0].url()), "{}", request.target);
            assert!(
                request.target.path_and_query().bytes().all(|byte| byte.is_ascii_graphic()),
                "{}",
                request.target
            );
            let body = Body::new(captured.response(200));
            if let Ok(assets) = fetch.find_assets(&mut client, &mut browser, &request, &body, 0) {
                _ = fetch.queue_assets(&mut client, &browser, &request, assets, 0);
            }
        }
    }
});
