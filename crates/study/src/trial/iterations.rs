//! A run in the unit of its load: the iteration, however many requests it takes. A fixed request is its own iteration.

use plimsoll_model::result::{Distribution, Measurement, Part};

pub struct Iterations {
    /// Those that have not failed and are not waiting for the server. One that is in think time counts, or a trial
    /// would have to be longer than all think time.
    pub served: u64,
    pub started: u64,
    /// Those that are waiting for the server, or are overdue.
    pub waiting: u64,
    /// The mean number of steps that send requests, per iteration.
    pub steps: f64,
    /// Of one such step.
    pub latency_ms: Distribution,
    /// How much longer an iteration takes with each step at its median than with each at its minimum.
    pub median_rise_ms: Option<f64>,
}

impl Iterations {
    pub fn of(run: &Measurement) -> Self {
        let requests = &run.requests;
        let rise = |latency: &Distribution| Some(latency.p50? - latency.min?);
        let Some((iterations, steps)) =
            run.iterations.as_ref().zip(Part::total("", run.fetches(), run.seconds))
        else {
            return Self {
                served: requests.ok,
                started: requests.sent,
                waiting: requests.unfinished + requests.unsent,
                steps: 1.0,
                latency_ms: run.latency_ms,
                median_rise_ms: rise(&run.latency_ms),
            };
        };
        let per_iteration = |count: u64| count as f64 / iterations.begun.max(1) as f64;
        let rises =
            run.fetches().filter_map(|step| Some(rise(&step.latency_ms)? * per_iteration(step.begun)));
        Self {
            served: if run.setup.think_seconds() > 0.0 {
                iterations.begun.saturating_sub(iterations.failed.max(steps.failed) + steps.unfinished)
            } else {
                iterations.ok
            },
            started: iterations.begun,
            waiting: steps.unfinished + requests.unsent,
            steps: per_iteration(steps.begun),
            latency_ms: steps.latency_ms,
            median_rise_ms: rises.reduce(|a, b| a + b),
        }
    }

    /// The mean time that an iteration waits for the server.
    pub fn mean_wait_ms(&self) -> Option<f64> {
        self.latency_ms.mean.map(|ms| ms * self.steps)
    }
}

/// Iterations [served](Iterations::served) per second. The time before the first could finish is left out, which is
/// `unloaded_ms` if that is known.
pub fn served_per_second(run: &Measurement, unloaded_ms: Option<f64>) -> f64 {
    let warmup = run.warmup.as_ref().filter(|_| run.iterations.is_none());
    let (warmup_ok, warmup_seconds) = warmup.map_or((0, 0.0), |warmup| (warmup.requests.ok, warmup.seconds));
    let seconds = run.seconds + warmup_seconds;
    let first_end = (unloaded_ms.or(run.service_ms.min).unwrap_or(0.0) / 1e3).min(seconds / 2.0);
    if seconds > 0.0 { (Iterations::of(run).served + warmup_ok) as f64 / (seconds - first_end) } else { 0.0 }
}

/// None for a single fixed request.
pub fn requests_per_iteration(run: &Measurement) -> Option<f64> {
    let begun = run.iterations.as_ref()?.begun;
    (begun > 0).then(|| run.requests.sent as f64 / begun as f64)
}

#[cfg(test)]
mod tests {
    use plimsoll_model::result::{ScenarioSetup, ScriptSetup};

    use super::*;

    /// 100 iterations of two steps in 10 s. Of the 30 unfinished, 4 wait for the server and the others are in think time.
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
    fn a_user_in_think_time_is_not_waiting_for_the_server() {
        let iterations = Iterations::of(&run(3.0));
        assert_eq!((iterations.served, iterations.waiting, iterations.steps), (94, 9, 2.0));
    }

    #[test]
    fn throughput_is_of_iterations_and_not_of_their_requests() {
        assert_eq!(run(0.0).throughput(), Some(6.8));
        assert_eq!(requests_per_iteration(&run(0.0)), Some(7.0));
    }
}
