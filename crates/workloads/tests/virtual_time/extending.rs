//! A workload and a metric that the engine has never heard of, written as docs/architecture.md says.

use plimsoll_engine::{Iteration, LoadThread, Outcome, Profile, Start, Workload, WorkloadFactory};
use plimsoll_metrics::{Counter, Store, Tag};
use plimsoll_proto::EncodedRequest;
use plimsoll_proto::http1::Head;
use plimsoll_proto::session::Outgoing;

use super::*;

static RESPONSES: Counter = Counter::new("responses_by_user");

struct Factory;

impl WorkloadFactory for Factory {
    fn profile(&self) -> Profile {
        Profile::default()
    }

    fn run_thread<'p>(&'p self, thread: LoadThread<'p>) {
        thread.run(OwnPage::default());
    }
}

/// Each user asks for a page of its own.
#[derive(Default)]
struct OwnPage {
    metrics: Store,
}

struct Get(EncodedRequest);

impl Outgoing<'_> for Get {
    fn encoded(&self) -> &EncodedRequest {
        &self.0
    }
}

impl Workload<'_> for OwnPage {
    type Request = Get;

    fn start(&mut self, user: u32, _: &Iteration, _: Nanos) -> Start<Get> {
        let request = EncodedRequest::raw(format!("GET /{user} HTTP/1.1\r\n\r\n").into_bytes(), 1).unwrap();
        Start::Request { request: Get(request), count: 1 }
    }

    fn on_response(&mut self, user: u32, _: &mut Get, _: Head, _: Nanos) -> Outcome {
        self.metrics.add(&RESPONSES, &[Tag::new("user", &user.to_string())], 1);
        Outcome::ByStatus
    }

    fn take_metrics(&mut self, _: Option<Nanos>) -> Store {
        std::mem::take(&mut self.metrics)
    }
}

#[test]
fn a_new_workload_runs_and_its_metric_reaches_the_result() {
    let mut test = Test::new(counted(6, users(2, 0)), ok_after(500 * MS));
    let run = simulation::run(&test.plan, &mut Factory, (1, 100), &mut test.network).unwrap();
    assert_eq!((run.requests.ok, plans::paths(&test)), (6, vec!["/0", "/1", "/0", "/1", "/0", "/1"]));
    let series = |user| serde_json::json!({"name": "responses_by_user", "tags": {"user": user}, "type": "counter", "count": 3, "example": null});
    assert_eq!(serde_json::to_value(run.metrics).unwrap(), serde_json::json!([series("0"), series("1")]));
}
