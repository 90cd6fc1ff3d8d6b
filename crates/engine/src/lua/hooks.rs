//! What a thread asks of its script while the load runs.

use std::net::SocketAddr;
use std::rc::Rc;

use plimsoll_client::{MAX_BODY_BYTES, Response};
use plimsoll_model::Invalid;
use plimsoll_model::result::Generator;

use super::Thread;
use crate::clock::Nanos;
use crate::program::{Message, Wording};

pub(crate) struct Hooks {
    thread: Thread,
    wording: Wording,
    has_request: bool,
    has_response: bool,
    has_delay: bool,
    /// The request of a script that has no `request`.
    fixed: Option<Rc<Message>>,
    pub longest_delay: Nanos,
    /// The script's first error, which ends the run.
    pub fault: Option<String>,
}

impl Hooks {
    pub fn new(thread: Thread, wording: Wording) -> Self {
        let [has_request, has_response, has_delay] =
            ["request", "response", "delay"].map(|hook| thread.state.has(hook));
        Self {
            thread,
            wording,
            has_request,
            has_response,
            has_delay,
            fixed: None,
            longest_delay: 0,
            fault: None,
        }
    }

    pub fn address(&self) -> Option<SocketAddr> {
        self.thread.steering.chosen()
    }

    #[inline]
    pub fn is_stopped(&self) -> bool {
        self.thread.steering.is_stopped()
    }

    #[inline]
    pub fn wants_responses(&self) -> bool {
        self.has_response
    }

    /// The next requests, at most `most`. `None` once the script has stopped its thread or failed.
    #[inline]
    pub fn request(&mut self, most: u64) -> Option<Rc<Message>> {
        if self.is_stopped() || self.fault.is_some() {
            return None;
        }
        if let Some(fixed) = self.fixed.as_ref().filter(|fixed| u64::from(fixed.count()) <= most) {
            return Some(fixed.clone());
        }
        let made = match self.thread.first.take() {
            Some(first) => self.thread.state.frame(first, self.wording, most),
            None => self.thread.state.request(self.wording, most),
        };
        let message = Rc::new(self.unless_failed(made)?);
        self.fixed = (!self.has_request).then(|| message.clone());
        Some(message)
    }

    /// The pause before a user's next request.
    #[inline]
    pub fn delay(&mut self) -> Nanos {
        if !self.has_delay {
            return 0;
        }
        let asked =
            self.thread.state.delay.call::<f64>(()).map_err(|error| self.thread.state.explain(&error));
        let delay = (self.unless_failed(asked).unwrap_or(0.0) * 1e6) as Nanos;
        self.longest_delay = self.longest_delay.max(delay);
        delay
    }

    pub fn response(&mut self, response: Response) {
        let state = &self.thread.state;
        let tell = |body: &[u8]| {
            let (lua, headers) = (&state.lua, state.lua.create_table()?);
            for (name, value) in response.headers() {
                headers.raw_set(lua.create_string(name)?, lua.create_string(value)?)?;
            }
            state.response.call::<()>((response.status, headers, lua.create_string(body)?))
        };
        let outcome = match response.raw_body() {
            Some(body) => tell(body).map_err(|error| state.explain(&error)),
            None => {
                let cause = format!(
                    "a body is larger than the {} MiB that response() can be given",
                    MAX_BODY_BYTES >> 20
                );
                Err(Invalid::new(cause, "do without response()"))
            }
        };
        self.unless_failed(outcome);
    }

    #[inline]
    fn unless_failed<T>(&mut self, outcome: Result<T, Invalid>) -> Option<T> {
        outcome
            .map_err(|invalid| _ = self.fault.get_or_insert(format!("{}{invalid}", Generator::SCRIPT_FAULT)))
            .ok()
    }
}
