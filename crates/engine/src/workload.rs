//! What virtual users do. The engine decides when an iteration starts, sends the requests and counts them. All else
//! is behind these two traits.

use std::net::SocketAddr;

use plimsoll_metrics::Store;
use plimsoll_model::Invalid;
use plimsoll_model::requirement::Totals;
use plimsoll_model::result::{ErrorKind, Measurement};
use plimsoll_model::sample::Detail;
use plimsoll_proto::Nanos;
use plimsoll_proto::http1::Head;
use plimsoll_proto::session::{Headers, Outgoing};

/// One thread's virtual users. It is asked what a user does next, and is told what happens to each request.
///
/// Users are known by their index, in the order in which they were added. `'p` is the life of the plan.
#[allow(unused_variables)]
pub trait Workload<'p> {
    /// A request, with whatever the workload wants back when it is told about it.
    type Request: Outgoing<'p>;

    /// [`Workload::start`] may take long. The clock is then read again, so that the time is not counted as latency.
    const STARTS_SLOWLY: bool = false;

    fn add_user(&mut self, number: UserNumber) {}

    /// How long a closed model's user waits before each iteration.
    fn delay(&mut self) -> Nanos {
        0
    }

    fn start(&mut self, user: u32, iteration: &Iteration, now: Nanos) -> Start<Self::Request>;

    /// The next action in an iteration that began as [`Start::Steps`].
    fn next(&mut self, user: u32, now: Nanos) -> Next<Self::Request> {
        Next::Exit
    }

    /// The user's load has ended. It should leave its iteration as soon as its requests have ended.
    fn cancel(&mut self, user: u32) {}

    fn on_head(&mut self, request: &mut Self::Request, headers: Headers) {}

    fn on_data(&mut self, request: &mut Self::Request, bytes: &[u8]) {}

    fn on_trailers(&mut self, request: &mut Self::Request, headers: Headers) {}

    /// A response is complete.
    fn on_response(&mut self, user: u32, request: &mut Self::Request, head: Head, now: Nanos) -> Outcome {
        Outcome::ByStatus
    }

    /// The request has ended without a whole response.
    fn on_failure(
        &mut self,
        user: u32,
        request: &Self::Request,
        kind: ErrorKind,
        message: &dyn Fn() -> String,
    ) {
    }

    /// For the outputs that list single requests. It is asked before the request's outcome is reported.
    fn detail(&self, user: u32, request: &Self::Request) -> Detail {
        Detail::default()
    }

    /// Where new connections go, if not to the addresses of their host.
    fn address(&self) -> Option<SocketAddr> {
        None
    }

    /// It is asked once in each turn of the loop.
    fn poll_stop(&mut self) -> Option<Stop> {
        None
    }

    /// The totals since the last call of the steps, groups and scenarios that requirements name.
    fn take_monitored(&mut self) -> Vec<Totals> {
        Vec::new()
    }

    /// The workload's own metrics since the last call. It is asked each second, and last with the thread's `end`.
    fn take_metrics(&mut self, end: Option<Nanos>) -> Store {
        Store::default()
    }
}

/// A virtual user's numbers, from 1. They are the same however the run is divided among threads and workers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct UserNumber {
    pub in_run: u64,
    pub in_load: u64,
}

/// An iteration that is to start now.
#[derive(Debug, Clone, Copy)]
pub struct Iteration {
    /// When it should have started. In a closed model that is now.
    pub due: Nanos,
    /// The index of its scenario.
    pub scenario: usize,
    /// Its number among an open model's arrivals.
    pub arrival: u64,
    /// How many requests it stands for. That is more than one in a pipeline.
    pub batch: u32,
    /// The most requests that the load has left.
    pub max_requests: u64,
}

pub enum Start<R> {
    /// The iteration is this request, `count` times over or with `count` members, to the first origin.
    Request { request: R, count: u32 },
    /// Ask [`Workload::next`].
    Steps,
    /// No data is left for it, and so its load ends.
    OutOfData,
    /// The workload has stopped.
    Nothing,
}

pub enum Next<R> {
    /// Send it, and ask again.
    Send(SendRequest<R>),
    /// A request could not be made. Count it as a failed one, and ask again.
    Fail { kind: ErrorKind, message: String, is_login: bool },
    /// Ask again when one of the user's requests has ended.
    Wait,
    /// Ask again after this time. Zero lets the other users go first.
    Sleep(Nanos),
    /// The iteration is over. A closed model's user starts its next after the `pause`.
    Done { pause: Nanos, close_connections: bool },
    /// The iteration is over, and the user starts no other.
    Exit,
}

pub struct SendRequest<R> {
    pub request: R,
    /// An index into the plan's origins.
    pub origin: usize,
    /// If it is not the plan's.
    pub timeout: Option<Nanos>,
    /// When it should have been sent, if that is before now.
    pub due: Option<Nanos>,
    /// It is counted apart from the load.
    pub is_login: bool,
}

/// Whether a response is a success.
pub enum Outcome {
    /// It is, if its status is below 400.
    ByStatus,
    Passed,
    Failed(ErrorKind, String),
}

pub enum Stop {
    /// This thread starts no more iterations.
    Thread,
    /// No thread does, on any worker.
    Run,
    /// The workload cannot go on, and the run is invalid.
    Fault(String),
}

/// What the engine must know of a workload to size a run.
#[derive(Debug, Clone, Copy, Default)]
pub struct Profile {
    /// A request may be too long for one short send.
    pub sends_long_requests: bool,
    /// An iteration costs much more CPU than a fixed request.
    pub is_expensive: bool,
    /// How many requests a user may have in flight to one origin, if it sends several at once.
    pub parallel_requests: Option<u32>,
}

/// A workload's last action, such as a wrk script's `done`. It is given the finished run.
pub type DoneHook = Box<dyn FnOnce(&Measurement) -> Result<(), Invalid>>;
