//! A run in the unit of its load. For a plan or a page that is the iteration, however many requests it takes.

use plimsoll_model::result::{Distribution, Measurement, Part};

pub(crate) struct Flow {
    /// Iterations that the server has not failed and is not holding up. One whose user is thinking counts, or a
    /// trial would have to outlast all think time.
    pub done: u64,
    pub begun: u64,
    /// Iterations that wait for the server, or have not been begun.
    pub waiting: u64,
    /// The times that an iteration waits for the server.
    pub steps: f64,
    /// Of one such wait.
    pub latency_ms: Distribution,
    /// How much longer an iteration takes with each step at its median than with each at its quickest.
    pub rise_ms: Option<f64>,
}

impl Flow {
    pub fn of(run: &Measurement) -> Self {
        let requests = &run.requests;
        let rise = |latency: &Distribution| Some(latency.p50? - latency.min?);
        let Some((iterations, steps)) =
            run.iterations.as_ref().zip(Part::total("", run.fetches(), run.seconds))
        else {
            return Self {
                done: requests.ok,
                begun: requests.sent,
                waiting: requests.unfinished + requests.unsent,
                steps: 1.0,
                latency_ms: run.latency_ms,
                rise_ms: rise(&run.latency_ms),
            };
        };
        let each = |count: u64| count as f64 / iterations.begun.max(1) as f64;
        let rises = run.fetches().filter_map(|step| Some(rise(&step.latency_ms)? * each(step.begun)));
        Self {
            done: if run.setup.think_seconds() > 0.0 {
                iterations.begun.saturating_sub(iterations.failed.max(steps.failed) + steps.unfinished)
            } else {
                iterations.ok
            },
            begun: iterations.begun,
            waiting: steps.unfinished + requests.unsent,
            steps: each(steps.begun),
            latency_ms: steps.latency_ms,
            rise_ms: rises.reduce(|a, b| a + b),
        }
    }

    /// The mean time that an iteration waits for the server.
    pub fn iteration_ms(&self) -> Option<f64> {
        self.latency_ms.mean.map(|ms| ms * self.steps)
    }
}

/// Iterations [done](Flow::done) a second, leaving out the time before the first could have ended: `unloaded_ms`, where known.
pub(crate) fn served(run: &Measurement, unloaded_ms: Option<f64>) -> f64 {
    let warmup = run.warmup.as_ref().filter(|_| run.iterations.is_none());
    let (warmup_ok, warmup_seconds) = warmup.map_or((0, 0.0), |warmup| (warmup.requests.ok, warmup.seconds));
    let seconds = run.seconds + warmup_seconds;
    let first_end = (unloaded_ms.or(run.service_ms.min).unwrap_or(0.0) / 1e3).min(seconds / 2.0);
    if seconds > 0.0 { (Flow::of(run).done + warmup_ok) as f64 / (seconds - first_end) } else { 0.0 }
}

/// None for a single fixed request.
pub(crate) fn requests_per_iteration(run: &Measurement) -> Option<f64> {
    let begun = run.iterations.as_ref()?.begun;
    (begun > 0).then(|| run.requests.sent as f64 / begun as f64)
}

#[cfg(test)]
mod tests {
    use plimsoll_model::result::{ScenarioSetup, ScriptSetup};

    use super::*;

    /// 100 iterations of two steps in 10 s. Of the 30 unfinished, 4 wait for the server and the others think.
    fn run(think_seconds: f64) -> Measurement {
        let step = |begun, failed, unfinished| Part { begun, failed, unfinished, ..Part::default() };
        let mut run = Measurement {
            seconds: 10.0,
            iterations: Some(Part { ok: 68, ok_per_second: Some(6.8), ..step(100, 2, 30) }),
            steps: vec![step(100, 2, 1), step(100, 0, 3), Part { once: true, ..step(50, 0, 9) }],
            ..Measurement::default()
        };
        (run.requests.sent, run.requests.unsent, run.requests.ok_per_second) = (700, 5, Some(69.0));
        let scenarios = vec![ScenarioSetup { think_seconds, ..ScenarioSetup::default() }];
        run.setup.script = Some(ScriptSetup { scenarios, ..ScriptSetup::default() });
        run
    }

    #[test]
    fn a_thinking_user_is_not_waiting_for_the_server() {
        let flow = Flow::of(&run(3.0));
        assert_eq!((flow.done, flow.waiting, flow.steps), (94, 9, 2.0));
    }

    #[test]
    fn throughput_is_of_iterations_and_not_of_their_requests() {
        assert_eq!(run(0.0).throughput(), Some(6.8));
        assert_eq!(requests_per_iteration(&run(0.0)), Some(7.0));
    }
}
