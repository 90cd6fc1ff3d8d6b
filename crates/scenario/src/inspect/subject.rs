//! The responses that a step's checks and extractions look at.

use std::cell::OnceCell;

use plimsoll_client::{Body, CapturedResponse, PendingRequest, Problem, Response};
use plimsoll_model::plan::Target;
use plimsoll_model::plan::script::WhichResponses;

use super::json::{self, Parsed};

/// One response, with all that a search may ask of it.
pub(crate) struct Subject<'a> {
    pub body: Body<'a>,
    pub url: &'a str,
    /// The request that it answers, if that is searched.
    pub request: Option<Box<RequestText>>,
    json: OnceCell<Result<Parsed, Problem>>,
}

impl<'a> Subject<'a> {
    pub fn new(response: Response<'a>, url: &'a str) -> Self {
        Self { body: Body::new(response), url, request: None, json: OnceCell::new() }
    }

    /// The same response, with this text in place of its body.
    pub(super) fn replaced(&self, text: String) -> Self {
        Self { body: self.body.replaced(text), url: "", request: None, json: OnceCell::new() }
    }

    pub(super) fn json(&self) -> Result<&Parsed, Problem> {
        self.json.get_or_init(|| json::parse(self.body.text()?)).as_ref().map_err(Clone::clone)
    }
}

pub(crate) struct RequestText {
    /// Its method and URL, an empty line, and its body.
    pub text: String,
    pub headers: String,
}

impl RequestText {
    pub fn of(request: &PendingRequest) -> Self {
        let lines = request.headers().into_iter().filter(|(_, value)| !value.is_empty());
        let headers = lines.map(|(name, value)| format!("{name}: {}\n", String::from_utf8_lossy(value)));
        let body = String::from_utf8_lossy(request.body.as_deref().map_or(&[], Vec::as_slice));
        Self {
            text: format!("{} {}\n\n{body}", request.method, request.target.url()),
            headers: headers.collect(),
        }
    }
}

/// A redirect that a step has followed, and will search when it has its final response.
pub(crate) struct Redirect {
    status: u16,
    captured: CapturedResponse,
    url: String,
}

impl Redirect {
    pub fn of(response: Response, target: &Target) -> Self {
        Self { status: response.status, captured: response.captured.clone(), url: target.url().to_string() }
    }

    pub(super) fn subject(&self) -> Subject<'_> {
        Subject::new(self.captured.response(self.status), &self.url)
    }
}

/// All the responses of a step.
#[derive(Clone, Copy)]
pub(super) struct Chain<'c, 'a> {
    pub redirects: &'c [Subject<'a>],
    pub last: &'c Subject<'a>,
}

impl<'c, 'a> Chain<'c, 'a> {
    pub fn select(self, responses: &[WhichResponses]) -> impl Iterator<Item = &'c Subject<'a>> {
        responses.iter().flat_map(move |which| match which {
            WhichResponses::Final => [].iter().chain(Some(self.last)),
            WhichResponses::Redirects => {
                self.redirects.iter().chain(Some(self.last).filter(|_| !self.redirects.is_empty()))
            }
        })
    }
}
