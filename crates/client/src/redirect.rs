//! The request that a redirect leads to.

use plimsoll_model::result::ErrorKind;
use plimsoll_model::secrets;

use crate::client::Client;
use crate::link;
use crate::problem::Problem;
use crate::request::PendingRequest;
use crate::response::Response;

/// The limit of browsers.
pub(crate) const MAX_REDIRECTS: u8 = 20;

/// `None` if the response is not a redirect, or leads to an origin that load may not be sent to.
pub(crate) fn next_request<'a>(
    client: &mut Client,
    from: &PendingRequest<'a>,
    response: Response,
    with_get: bool,
) -> Result<Option<PendingRequest<'a>>, Problem> {
    let keeps_method = match response.status {
        307 if with_get && !["GET", "HEAD"].contains(&&from.method[..]) => return Ok(None),
        301..=303 | 307 | 308 if with_get => from.method == "HEAD",
        301 | 302 => from.method != "POST",
        303 => from.method == "HEAD",
        307 | 308 => true,
        _ => return Ok(None),
    };
    let Some(location) = response.values("location").next() else { return Ok(None) };
    let Some(target) = from.target.join(&link::from_header(location)) else {
        let message = "a redirect leads to something that is not an http or https URL";
        return Err(Problem::new(ErrorKind::Redirect, message));
    };
    if from.redirects == MAX_REDIRECTS {
        let target = secrets::mask_server_url(target.url().as_str());
        let message = format!("still being redirected after {MAX_REDIRECTS} redirects, to {target}");
        return Err(Problem::new(ErrorKind::Redirect, message));
    }
    Ok(client.route_or_skip(target).map(|route| {
        let mut next = PendingRequest::get(route, from.parse_as, from.options.clone());
        (next.is_main, next.redirects) = (from.is_main, from.redirects + 1);
        if keeps_method {
            (next.method, next.body) = (from.method.clone(), from.body.clone());
        }
        next
    }))
}
