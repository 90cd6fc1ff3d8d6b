//! A script's `request`, `response` and `delay`, as one thread's workload.

use std::net::SocketAddr;
use std::rc::Rc;

use plimsoll_client::{CapturedResponse, MAX_BODY_BYTES, Response};
use plimsoll_engine::{Iteration, Outcome, Start, Stop, Workload};
use plimsoll_metrics::{Store, Timing};
use plimsoll_model::Invalid;
use plimsoll_model::result::Generator;
use plimsoll_proto::http1::Head;
use plimsoll_proto::session::{Headers, Outgoing};
use plimsoll_proto::{EncodedRequest, Nanos};

use super::state::State;
use super::thread::ThreadHandle;
use crate::capture;

/// The longest that each thread's script asked for.
pub(super) static DELAY: Timing = Timing::new("lua_delay");

/// One thread's state, set up and initialised.
#[derive(Clone)]
pub(super) struct ThreadState {
    pub number: u32,
    pub state: State,
    pub handle: ThreadHandle,
    /// What `request` gave when it was tried, and is to be sent first.
    pub first: Option<Vec<u8>>,
}

pub(super) struct Hooks {
    thread: ThreadState,
    has_request: bool,
    has_response: bool,
    has_delay: bool,
    /// The request of a script that has no `request`.
    fixed: Option<Rc<EncodedRequest>>,
    longest_delay: Nanos,
    /// The script's first error, which ends the run.
    fault: Option<String>,
}

pub(super) struct LuaRequest {
    encoded: Rc<EncodedRequest>,
    /// The one that is being read, if the script has a `response`.
    response: Option<Box<CapturedResponse>>,
}

impl Outgoing<'_> for LuaRequest {
    #[inline]
    fn encoded(&self) -> &EncodedRequest {
        &self.encoded
    }

    #[inline]
    fn needs_each_response(&self) -> bool {
        self.response.is_some()
    }
}

impl Hooks {
    pub fn new(thread: ThreadState) -> Self {
        let [has_request, has_response, has_delay] =
            ["request", "response", "delay"].map(|hook| thread.state.has(hook));
        Self { thread, has_request, has_response, has_delay, fixed: None, longest_delay: 0, fault: None }
    }

    /// The next requests, at most `max`. `None` once the script has stopped its thread or failed.
    #[inline]
    fn request(&mut self, max: u64) -> Option<Rc<EncodedRequest>> {
        if self.thread.handle.is_stopped() || self.fault.is_some() {
            return None;
        }
        if let Some(fixed) = self.fixed.as_ref().filter(|fixed| u64::from(fixed.count()) <= max) {
            return Some(fixed.clone());
        }
        let made = match self.thread.first.take() {
            Some(first) => self.thread.state.frame(first, max),
            None => self.thread.state.request(max),
        };
        let request = Rc::new(self.unless_failed(made)?);
        self.fixed = (!self.has_request).then(|| request.clone());
        Some(request)
    }

    fn call_response(&self, response: Response) -> Result<(), Invalid> {
        let (state, lua) = (&self.thread.state, &self.thread.state.lua);
        let body = response.raw_body().ok_or_else(|| {
            let cause = format!(
                "a body is larger than the {} MiB that response() can be given",
                MAX_BODY_BYTES >> 20
            );
            Invalid::new(cause, "do without response()")
        })?;
        let call = || {
            let headers = lua.create_table()?;
            for (name, value) in response.headers() {
                headers.raw_set(lua.create_string(name)?, lua.create_string(value)?)?;
            }
            state.response.call::<()>((response.status, headers, lua.create_string(body)?))
        };
        call().map_err(|error| state.explain(&error))
    }

    #[inline]
    fn unless_failed<T>(&mut self, outcome: Result<T, Invalid>) -> Option<T> {
        outcome
            .map_err(|invalid| _ = self.fault.get_or_insert(format!("{}{invalid}", Generator::SCRIPT_FAULT)))
            .ok()
    }
}

impl Workload<'_> for Hooks {
    type Request = LuaRequest;

    const STARTS_SLOWLY: bool = true;

    #[inline]
    fn delay(&mut self) -> Nanos {
        if !self.has_delay {
            return 0;
        }
        let asked =
            self.thread.state.delay.call::<f64>(()).map_err(|error| self.thread.state.explain(&error));
        let delay = (self.unless_failed(asked).unwrap_or(0.0) * 1e6) as Nanos;
        self.longest_delay = self.longest_delay.max(delay);
        delay
    }

    #[inline]
    fn start(&mut self, _: u32, iteration: &Iteration, _: Nanos) -> Start<LuaRequest> {
        let Some(encoded) = self.request(iteration.max_requests) else { return Start::Nothing };
        let (count, response) =
            (encoded.count(), self.has_response.then(|| Box::new(CapturedResponse::new(true))));
        Start::Request { request: LuaRequest { encoded, response }, count }
    }

    #[inline]
    fn on_head(&mut self, request: &mut LuaRequest, headers: Headers) {
        if let Some(response) = &mut request.response {
            capture::keep_head(response, headers);
        }
    }

    #[inline]
    fn on_data(&mut self, request: &mut LuaRequest, bytes: &[u8]) {
        if let Some(response) = &mut request.response {
            response.add_body(bytes);
        }
    }

    #[inline]
    fn on_response(&mut self, _: u32, request: &mut LuaRequest, head: Head, _: Nanos) -> Outcome {
        if let Some(response) = request.response.as_deref_mut() {
            let captured = &std::mem::replace(response, CapturedResponse::new(true));
            let outcome = self.call_response(Response { status: head.status, cache_hit: None, captured });
            self.unless_failed(outcome);
        }
        Outcome::ByStatus
    }

    fn address(&self) -> Option<SocketAddr> {
        self.thread.handle.chosen_address()
    }

    #[inline]
    fn poll_stop(&mut self) -> Option<Stop> {
        self.fault.take().map(Stop::Fault).or(self.thread.handle.is_stopped().then_some(Stop::Thread))
    }

    fn take_metrics(&mut self, end: Option<Nanos>) -> Store {
        let mut metrics = Store::default();
        if end.is_some() {
            self.thread.state.flush();
            metrics.record(&DELAY, &[], self.longest_delay);
        }
        metrics
    }
}
