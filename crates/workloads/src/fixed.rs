//! One request that never changes. It is encoded once, and sending it in plain HTTP/1 allocates nothing.

use plimsoll_client::CapturedResponse;
use plimsoll_engine::{Iteration, LoadThread, Profile, Start, Workload, WorkloadFactory};
use plimsoll_model::Invalid;
use plimsoll_model::plan::{HttpVersion, Request, Transport};
use plimsoll_model::sample::{Detail, Sampling};
use plimsoll_proto::session::{Headers, Outgoing, SHORT_SEND};
use plimsoll_proto::{EncodedRequest, Nanos};

use crate::capture;
use crate::encoder::RequestEncoder;

pub(crate) struct FixedFactory {
    request: EncodedRequest,
    pipeline: u32,
}

impl FixedFactory {
    pub fn new(request: &Request, transport: &Transport) -> Result<Self, Invalid> {
        let headers: Vec<_> = request.headers.iter().map(|header| (header.name(), header.value())).collect();
        let (method, authorization) = (request.method.as_str(), request.target.basic_authorization());
        let mut encoder = RequestEncoder::new(transport);
        encoder.verbatim = request.verbatim;
        let encoded = encoder
            .encode(method, &request.target, authorization.as_deref(), &headers, request.body.as_ref())
            .map_err(|error| Invalid::new(error.to_string(), "correct it, or leave it out"))?;
        // The engine refuses a pipeline in HTTP/2.
        let pipeline = if transport.version == HttpVersion::Http2 { 1 } else { transport.pipeline };
        if pipeline > 1 && !encoded.keeps_alive() {
            return Err(Invalid::new(
                "a pipeline needs a kept connection",
                "drop --pipeline, or allow keep-alive",
            ));
        }
        Ok(Self { request: encoded.pipelined(pipeline), pipeline })
    }
}

impl WorkloadFactory for FixedFactory {
    fn profile(&self) -> Profile {
        let sends_long_requests = self.request.length_of(self.pipeline) > SHORT_SEND as u64;
        Profile { sends_long_requests, ..Profile::default() }
    }

    fn run_thread<'p>(&'p self, thread: LoadThread<'p>) {
        let keeps_responses = thread.config().sampling == Sampling::Transcripts;
        thread.run(Fixed { request: &self.request, keeps_responses });
    }
}

struct Fixed<'p> {
    request: &'p EncodedRequest,
    keeps_responses: bool,
}

struct FixedRequest<'p> {
    encoded: &'p EncodedRequest,
    response: Option<Box<CapturedResponse>>,
}

impl<'p> Outgoing<'p> for FixedRequest<'p> {
    #[inline]
    fn encoded(&self) -> &EncodedRequest {
        self.encoded
    }

    #[inline]
    fn borrowed_from_plan(&self) -> Option<&'p EncodedRequest> {
        Some(self.encoded)
    }
}

impl<'p> Workload<'p> for Fixed<'p> {
    type Request = FixedRequest<'p>;

    #[inline]
    fn start(&mut self, _: u32, iteration: &Iteration, _: Nanos) -> Start<Self::Request> {
        let response = self.keeps_responses.then(|| Box::new(CapturedResponse::new(true)));
        Start::Request { request: FixedRequest { encoded: self.request, response }, count: iteration.batch }
    }

    #[inline]
    fn on_head(&mut self, request: &mut Self::Request, headers: Headers) {
        if let Some(response) = &mut request.response {
            capture::keep_head(response, headers);
        }
    }

    #[inline]
    fn on_data(&mut self, request: &mut Self::Request, bytes: &[u8]) {
        if let Some(response) = &mut request.response {
            response.add_body(bytes);
        }
    }

    fn detail(&self, _: u32, request: &Self::Request) -> Detail {
        request.response.as_deref().map(capture::transcript).unwrap_or_default()
    }
}
