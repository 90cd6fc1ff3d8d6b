//! Whether two saved variants were measured under the same conditions.

use plimsoll_model::result::{Measured, Setup, Variant};
use plimsoll_model::show;

/// Lists each condition that differs.
pub fn warning(variant: &Variant, baseline: &Variant) -> Option<String> {
    let (of_variant, of_baseline) = (conditions(variant), conditions(baseline));
    let differing = of_variant.iter().zip(&of_baseline).filter(|(a, b)| a.0 == b.0 && a.1 != b.1);
    let named: Vec<String> =
        differing.map(|((what, a), (_, b))| format!("{what} ({a} versus {b})")).collect();
    (!named.is_empty()).then(|| {
        let (variant, baseline) = (&variant.name, &baseline.name);
        format!("\"{variant}\" and \"{baseline}\" were measured under different loads: {}.", named.join(", "))
    })
}

/// A variant's conditions, by name. Those that all kinds of measurement have come first.
fn conditions(variant: &Variant) -> Vec<(&'static str, String)> {
    let load = match variant.measured {
        Measured::Capacity => "a capacity search".to_owned(),
        Measured::Sweep => "a sweep".to_owned(),
        Measured::Load(level) => match level.connections() {
            Some(connections) => show::counted(connections.into(), "connection"),
            None => format!("a rate of {level}"),
        },
    };
    let mut all = vec![("load", load)];
    let Some(typical) = &variant.typical else { return all };
    let Setup { steps, load, http, keep_alive, pipeline, timeout_seconds, .. } = &typical.measurement.setup;
    let or_none = |text: Option<String>| text.unwrap_or_else(|| "none".to_owned());
    let requests = steps
        .iter()
        .map(|step| format!("{} {}", step.method, or_none(step.body_bytes.map(|b| show::bytes(b as f64)))));
    let stages =
        load.stages.iter().map(|s| format!("{} to {} in {}", s.from, s.to, show::seconds(s.seconds)));
    all.extend([
        ("what is counted", format!("{}s", typical.measurement.setup.unit())),
        ("think time", show::seconds(typical.measurement.setup.think_seconds())),
        ("method and body", requests.collect::<Vec<_>>().join(", ")),
        ("protocol", http.clone()),
        ("keep-alive", if *keep_alive { "on" } else { "off" }.to_owned()),
        ("pipeline", pipeline.to_string()),
        ("timeout", show::seconds(*timeout_seconds)),
        ("arrivals", if load.poisson_seed.is_some() { "Poisson" } else { "even" }.to_owned()),
        ("stages", or_none(stages.reduce(|a, b| format!("{a}, {b}")))),
        ("warm-up", or_none((load.warmup_seconds > 0.0).then(|| show::seconds(load.warmup_seconds)))),
    ]);
    let listed = |items: Vec<String>| or_none(items.into_iter().reduce(|a, b| format!("{a} and {b}")));
    all.push(match variant.measured {
        Measured::Load(_) => {
            let count = load.iterations.map(|count| show::counted(count, "request"));
            ("duration", or_none(count.or(load.duration_seconds.map(show::seconds))))
        }
        Measured::Capacity => {
            let mut required: Vec<_> = typical.requirements.iter().map(|r| r.requirement.clone()).collect();
            required.sort();
            ("requirements", listed(required))
        }
        Measured::Sweep => {
            let steps = variant.runs.first().and_then(|run| run.sweep.as_ref()).map(|sweep| &sweep.steps);
            ("highest level", or_none(steps.and_then(|steps| Some(steps.last()?.load.to_string()))))
        }
    });
    all
}
