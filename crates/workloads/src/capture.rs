//! Keeps the parts of a response as they arrive.

use plimsoll_client::CapturedResponse;
use plimsoll_model::sample::Detail;
use plimsoll_proto::session::Headers;

#[inline]
pub(crate) fn keep_head(response: &mut CapturedResponse, headers: Headers) {
    match headers {
        Headers::Text(head) => response.set_head(head),
        Headers::Fields(fields) => fields.for_each(|(name, value)| response.add_header(name, value)),
    }
}

pub(crate) fn transcript(response: &CapturedResponse) -> Detail {
    let (head, body) = response.bytes();
    Detail { response_head: head.to_vec(), response_body: body.to_vec(), ..Detail::default() }
}
