//! One thread's virtual users of a plan, as a workload.

use plimsoll_client::{CapturedResponse, Problem, Response};
use plimsoll_engine::{Config, Iteration, Next, Outcome, SendRequest, Start, Stop, UserNumber, Workload};
use plimsoll_metrics::Store;
use plimsoll_model::requirement::Totals;
use plimsoll_model::result::ErrorKind;
use plimsoll_model::sample::{Detail, Sampling};
use plimsoll_proto::http1::{Cache, Head};
use plimsoll_proto::session::{Headers, Outgoing};
use plimsoll_proto::{EncodedRequest, Nanos};
use plimsoll_scenario::{self as scenario, Program, RequestId, VirtualUsers};

use crate::capture;
use crate::encoder::RequestEncoder;

pub(super) struct PlanUsers<'p> {
    pub users: VirtualUsers<'p>,
    program: &'p Program,
    encoder: RequestEncoder,
    keeps_responses: bool,
    trace: Option<fn(&str)>,
    are_logging_in: bool,
}

/// It is boxed, since the engine moves it several times.
pub(super) struct StepRequest(Box<Step>);

struct Step {
    id: RequestId,
    encoded: EncodedRequest,
    response: CapturedResponse,
}

impl Outgoing<'_> for StepRequest {
    #[inline]
    fn encoded(&self) -> &EncodedRequest {
        &self.0.encoded
    }
}

impl<'p> PlanUsers<'p> {
    pub fn new(
        program: &'p Program,
        encoder: RequestEncoder,
        config: &Config,
        trace: Option<fn(&str)>,
    ) -> Self {
        let users = VirtualUsers::new(program, config.warmup_ends(), trace.is_some());
        let keeps_responses = config.sampling == Sampling::Transcripts;
        Self { users, program, encoder, keeps_responses, trace, are_logging_in: false }
    }

    pub fn for_logins(self) -> Self {
        Self { are_logging_in: true, ..self }
    }

    fn encode(&mut self, user: u32, id: RequestId) -> Next<StepRequest> {
        let request = self.users.request(user, id);
        let is_login = request.once;
        match self.encoder.encode(request.method, request.target, None, &request.headers, request.body) {
            Ok(encoded) => {
                let response = CapturedResponse::new(request.needs_body || self.keeps_responses);
                let (origin, timeout, due) = (request.origin, request.timeout, request.due);
                let request = StepRequest(Box::new(Step { id, encoded, response }));
                Next::Send(SendRequest { request, origin, timeout, due, is_login })
            }
            Err(error) => {
                let (kind, message) = (ErrorKind::Check, error.to_string());
                self.users.failed(user, id, Problem::new(kind, &message));
                Next::Fail { kind, message, is_login }
            }
        }
    }
}

impl<'p> Workload<'p> for PlanUsers<'p> {
    type Request = StepRequest;

    fn add_user(&mut self, number: UserNumber) {
        self.users.add_user(number.in_run, number.in_load);
    }

    fn start(&mut self, user: u32, iteration: &Iteration, now: Nanos) -> Start<StepRequest> {
        let Iteration { scenario, arrival, due, .. } = *iteration;
        if self.users.begin(user, scenario, arrival, due, now) { Start::Steps } else { Start::OutOfData }
    }

    fn next(&mut self, user: u32, now: Nanos) -> Next<StepRequest> {
        let next = self.users.next(user, now);
        if let Some(print) = self.trace {
            self.users.take_trace().iter().for_each(|line| print(line));
        }
        match next {
            scenario::Next::Send(id) => self.encode(user, id),
            scenario::Next::Failed { problem, once } => {
                Next::Fail { kind: problem.kind, message: problem.message, is_login: once }
            }
            scenario::Next::Wait => Next::Wait,
            scenario::Next::Think(time) => Next::Sleep(time),
            scenario::Next::LoginEnded | scenario::Next::Done { exits: true, .. } => Next::Exit,
            scenario::Next::Done { pause, close_connections, .. } => Next::Done { pause, close_connections },
        }
    }

    fn cancel(&mut self, user: u32) {
        self.users.cut_short(user);
    }

    fn on_head(&mut self, request: &mut StepRequest, headers: Headers) {
        capture::keep_head(&mut request.0.response, headers);
    }

    fn on_data(&mut self, request: &mut StepRequest, bytes: &[u8]) {
        request.0.response.add_body(bytes);
    }

    fn on_response(
        &mut self,
        user: u32,
        StepRequest(step): &mut StepRequest,
        head: Head,
        now: Nanos,
    ) -> Outcome {
        let cache_hit = (head.cache != Cache::Unmarked).then_some(head.cache == Cache::Hit);
        let response = Response { status: head.status, cache_hit, captured: &step.response };
        match self.users.responded(user, step.id, response, now) {
            Ok(()) => Outcome::Passed,
            Err(problem) => Outcome::Failed(problem.kind, problem.message),
        }
    }

    fn on_failure(
        &mut self,
        user: u32,
        request: &StepRequest,
        kind: ErrorKind,
        message: &dyn Fn() -> String,
    ) {
        self.users.failed(user, request.0.id, Problem::new(kind, message()));
    }

    fn detail(&self, user: u32, StepRequest(step): &StepRequest) -> Detail {
        let request = self.users.request(user, step.id);
        let transcript =
            if self.keeps_responses { capture::transcript(&step.response) } else { Detail::default() };
        Detail {
            request: Some((request.user, request.method.to_owned(), request.target.clone())),
            ..transcript
        }
    }

    fn poll_stop(&mut self) -> Option<Stop> {
        self.program.is_stopped().then_some(Stop::Run)
    }

    fn take_monitored(&mut self) -> Vec<Totals> {
        self.users.take_monitored()
    }

    fn take_metrics(&mut self, end: Option<Nanos>) -> Store {
        match end {
            None => Store::default(),
            Some(end) if self.are_logging_in => self.users.finish_logins(end),
            Some(end) => self.users.finish(end),
        }
    }
}
