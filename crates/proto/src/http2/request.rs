//! A request's head as a header block. It is encoded once, and is the same on every connection.

use super::hpack::write_field;
use crate::http1::{Request, RequestError};

/// These speak of one HTTP/1 connection, and make an HTTP/2 request malformed.
const CONNECTION_SPECIFIC: [&str; 6] =
    ["connection", "http2-settings", "keep-alive", "proxy-connection", "transfer-encoding", "upgrade"];

/// The request's body gives the Content-Length, and is sent apart.
pub(crate) fn header_block(
    request: &Request<impl AsRef<[u8]>>,
    is_secure: bool,
) -> Result<Vec<u8>, RequestError> {
    let chunked = request.check_framing(request.body.unwrap_or_default().len())?;
    let mut block = Vec::new();
    write_field(&mut block, ":method", request.method);
    write_field(&mut block, ":scheme", if is_secure { "https" } else { "http" });
    write_field(&mut block, ":path", request.path_and_query);
    // Host comes first, so the pseudo-headers stay before the others.
    request.each_header(chunked, |name, value| {
        let is = |wanted: &str| name.eq_ignore_ascii_case(wanted);
        let value = value.trim_ascii();
        if is("host") {
            write_field(&mut block, ":authority", value);
        } else if is("te") {
            let mut codings = value.split(|byte| *byte == b',');
            if codings.any(|coding| coding.trim_ascii().eq_ignore_ascii_case(b"trailers")) {
                write_field(&mut block, name, "trailers");
            }
        } else if !CONNECTION_SPECIFIC.into_iter().any(is) {
            write_field(&mut block, name, value);
        }
    });
    Ok(block)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::http2::hpack::{Decoder, Fields};
    use crate::http2::tests::GET;

    fn fields(block: &[u8]) -> Vec<String> {
        let mut fields = Fields::default();
        assert_eq!(Decoder::default().decode(block, &mut fields), Ok(false));
        fields
            .iter()
            .map(|(name, value)| format!("{} {}", name.escape_ascii(), value.escape_ascii()))
            .collect()
    }

    #[test]
    fn has_one_authority_and_nothing_about_the_connection() {
        let headers = &[
            ("X-A", " 1 "),
            ("host", "a.test"),
            ("User-Agent", ""),
            ("Keep-Alive", "5"),
            ("TE", "gzip, Trailers"),
            ("Transfer-Encoding", "chunked"),
        ];
        let head = header_block(&Request { headers, keep_alive: false, ..GET }, true).unwrap();
        assert_eq!(
            fields(&head),
            [
                ":method GET",
                ":scheme https",
                ":path /a?b",
                ":authority a.test",
                "accept */*",
                "x-a 1",
                "te trailers"
            ]
        );
    }

    #[test]
    fn has_the_default_headers() {
        let put = Request { method: "PUT", body: Some(&[0; 300]), authorization: Some("Basic eDp5"), ..GET };
        let head = header_block(&put, false).unwrap();
        assert_eq!(fields(&head)[3], ":authority [::1]:8080");
        assert_eq!(fields(&head)[6..], ["authorization Basic eDp5", "content-length 300"]);
    }

    #[test]
    fn headers_that_contradict_the_request_are_refused() {
        let twice = Request { headers: &[("Host", "a"), ("host", "b")], ..GET };
        assert_eq!(header_block(&twice, false), Err(RequestError::Repeated("Host")));
    }
}
