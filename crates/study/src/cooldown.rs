//! Whether the machines are idle and cool enough for a fair measurement.

use std::collections::BTreeMap;

use plimsoll_model::result::IdleSample;
use plimsoll_model::show;

/// How many degrees above its lowest temperature a machine may be.
const MAX_DEGREES_ABOVE: f64 = 5.0;

/// Each machine's state without load, by name, as learned during one comparison.
#[derive(Debug, Default)]
pub struct IdleBaselines(BTreeMap<String, Baseline>);

#[derive(Debug, Default)]
struct Baseline {
    /// CPU usage that did not end during a whole cooldown, in cores.
    background_cores: f64,
    coolest: Option<f64>,
}

fn busy_cores(sample: &IdleSample) -> f64 {
    sample.tiers_cores.unwrap_or(0.0) + sample.other_cores.unwrap_or(0.0)
}

impl IdleBaselines {
    /// What there is to wait for. `None` if every machine is idle and cool.
    pub fn busy_reason(&mut self, samples: &[IdleSample]) -> Option<String> {
        let found: Vec<String> = samples.iter().filter_map(|sample| self.busy_reason_of(sample)).collect();
        (!found.is_empty()).then(|| found.join("; "))
    }

    /// Accepts CPU usage that outlasted a whole cooldown as normal, so that no later turn waits for it. Temperature is
    /// not accepted in this way, or its baseline would creep up.
    pub fn accept_as_normal(&mut self, samples: &[IdleSample]) {
        for sample in samples {
            let baseline = self.0.entry(sample.host.clone()).or_default();
            baseline.background_cores = baseline.background_cores.max(busy_cores(sample));
        }
    }

    fn busy_reason_of(&mut self, sample: &IdleSample) -> Option<String> {
        let baseline = self.0.entry(sample.host.clone()).or_default();
        baseline.coolest = baseline.coolest.into_iter().chain(sample.temperature_celsius).reduce(f64::min);
        let (host, busy) = (&sample.host, busy_cores(sample));
        if busy > baseline.background_cores + (0.05 * f64::from(sample.cores)).max(0.25) {
            let who = if sample.tiers_cores > Some(busy / 2.0) { "the server" } else { "other processes" };
            return Some(format!("{who} used {} of a core on {host}", show::percent(busy)));
        }
        if let Some(queued @ 1..) = sample.queued {
            return Some(format!("{} waited to be accepted on {host}", show::counted(queued, "connection")));
        }
        let (now, coolest) = sample.temperature_celsius.zip(baseline.coolest)?;
        (now > coolest + MAX_DEGREES_ABOVE)
            .then(|| format!("{host} was at {now:.0} °C, and its lowest temperature was {coolest:.0} °C"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(tiers: f64, other: f64, celsius: Option<f64>) -> [IdleSample; 1] {
        [IdleSample {
            host: "web1".to_owned(),
            cores: 4,
            tiers_cores: Some(tiers),
            other_cores: Some(other),
            temperature_celsius: celsius,
            ..IdleSample::default()
        }]
    }

    #[test]
    fn it_waits_for_the_server_for_other_work_and_for_queues() {
        let mut baselines = IdleBaselines::default();
        assert_eq!(baselines.busy_reason(&sample(0.05, 0.1, None)), None);
        assert_eq!(
            baselines.busy_reason(&sample(0.9, 0.1, None)).unwrap(),
            "the server used 100% of a core on web1"
        );
        assert!(baselines.busy_reason(&sample(0.0, 0.5, None)).unwrap().starts_with("other processes"));
        let queued = sample(0.0, 0.0, None).map(|sample| IdleSample { queued: Some(3), ..sample });
        assert!(baselines.busy_reason(&queued).unwrap().starts_with("3 connections"));
    }

    #[test]
    fn work_that_never_ends_is_waited_for_once() {
        let mut baselines = IdleBaselines::default();
        baselines.accept_as_normal(&sample(0.0, 1.0, None));
        assert_eq!(baselines.busy_reason(&sample(0.0, 1.1, None)), None);
        assert!(baselines.busy_reason(&sample(0.8, 1.0, None)).is_some());
    }

    #[test]
    fn it_waits_until_nearly_as_cool_as_ever() {
        let mut baselines = IdleBaselines::default();
        let waits = [52.0, 70.0, 56.0, 45.0, 56.0].map(|celsius| {
            let sample = sample(0.0, 0.0, Some(celsius));
            baselines.accept_as_normal(&sample);
            baselines.busy_reason(&sample).is_some()
        });
        assert_eq!(waits, [false, true, false, false, true]);
    }
}
