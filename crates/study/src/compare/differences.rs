//! Why two variants differ: the other metrics that changed by more than noise.

use plimsoll_model::result::{Difference, DifferenceId, TierCost, TrialMetrics, Variant};
use plimsoll_model::show;

type Metric<'a> = &'a dyn Fn(&TrialMetrics) -> Option<f64>;

/// What counts as a difference in one metric.
struct Threshold {
    id: DifferenceId,
    /// The larger must be at least this multiple of the smaller, and larger by `gap`.
    ratio: f64,
    gap: f64,
    show: fn(f64) -> String,
}

const CPU: Threshold =
    Threshold { id: DifferenceId::Cpu, ratio: 1.15, gap: 3.0, show: |us| show::millis(us / 1e3) };
const MEMORY: Threshold = Threshold { id: DifferenceId::Memory, ratio: 1.5, gap: 10e6, show: show::bytes };
const SIZE: Threshold =
    Threshold { id: DifferenceId::ResponseSize, ratio: 1.1, gap: 50.0, show: show::bytes };

const fn count(id: DifferenceId) -> Threshold {
    Threshold { id, ratio: 2.0, gap: 0.1, show: |count| show::number((count * 100.0).round() / 100.0) }
}

const fn share(id: DifferenceId, gap: f64) -> Threshold {
    Threshold { id, ratio: 1.0, gap, show: show::percent }
}

/// Causes first, then the costs that follow from them, then the limits.
pub fn between(variant: &Variant, baseline: &Variant) -> Vec<Difference> {
    if variant.runs.is_empty() || baseline.runs.is_empty() {
        return Vec::new();
    }
    let differ = |threshold: &Threshold, what: &str, subject: Option<&str>, metric: Metric<'_>| {
        let (of_variant, of_baseline) = (metric(&variant.figures)?, metric(&baseline.figures)?);
        let range = |side: &Variant| {
            let values = side.runs.iter().filter_map(|run| metric(&run.figures));
            values.fold((f64::MAX, f64::MIN), |(min, max), value| (min.min(value), max.max(value)))
        };
        let (min, max) = (of_variant.min(of_baseline), of_variant.max(of_baseline));
        let (a, b) = (range(variant), range(baseline));
        let shown = |side: &Variant, value| match subject {
            Some(name) if side.figures.tier(name).is_none() => "not seen".to_owned(),
            _ => (threshold.show)(value),
        };
        // Runs that overlap leave room for noise, unless the difference is much larger.
        let apart = a.0 > b.1 || b.0 > a.1 || max >= 2.0 * min;
        (max >= threshold.ratio * min && max - min >= threshold.gap && apart).then(|| Difference {
            id: threshold.id,
            subject: subject.map(str::to_owned),
            baseline: Some(of_baseline),
            variant: Some(of_variant),
            text: format!("{what}: {} versus {}", shown(variant, of_variant), shown(baseline, of_baseline)),
        })
    };
    let encoding = [variant, baseline]
        .iter()
        .find_map(|side| side.typical.as_ref()?.measurement.negotiated.content_encoding.clone());
    let compressed =
        format!("responses compressed{}", encoding.map_or(String::new(), |name| format!(" with {name}")));
    let overall: [(Threshold, &str, Metric<'_>); 6] = [
        (share(DifferenceId::Failures, 0.01), "failures", &|m| m.failed_share),
        (count(DifferenceId::Handshakes), "full TLS handshakes per request", &|m| m.handshakes_per_request),
        (count(DifferenceId::Connections), "new connections per request", &|m| m.connections_per_request),
        (share(DifferenceId::CacheHits, 0.1), "cache hits", &|m| m.cache_hit_share.or(Some(0.0))),
        (share(DifferenceId::Encoding, 0.1), &compressed, &|m| m.encoded_share),
        (SIZE, "response size", &|m| m.body_bytes),
    ];
    let mut found: Vec<_> = overall
        .iter()
        .filter_map(|(threshold, what, metric)| differ(threshold, what, None, metric))
        .collect();
    found.extend(text_difference(DifferenceId::Protocol, "protocol", variant, baseline, protocol));

    let names = TrialMetrics::tier_names([&baseline.figures, &variant.figures]);
    // `first` is the first tier to look at: the front's connections are plimsoll's, which are listed above.
    let tiers = |threshold: &Threshold, what: &str, first: usize, metric: fn(&TierCost) -> Option<f64>| {
        let of_tier = |name: &&str| {
            differ(threshold, &format!("{name}, {what}"), Some(name), &|metrics| {
                // A tier that one side lacks costs that side nothing, provided that side was watched at all.
                match metrics.tiers.iter().position(|tier| tier.name == *name) {
                    Some(index) => metric(&metrics.tiers[index]).filter(|_| index >= first),
                    None => metrics.tiers.first().map(|_| 0.0),
                }
            })
        };
        let mut found: Vec<Difference> = names.iter().filter_map(of_tier).collect();
        let gap = |d: &Difference| (d.variant.unwrap_or(0.0) - d.baseline.unwrap_or(0.0)).abs();
        found.sort_by(|a, b| gap(b).total_cmp(&gap(a)));
        found
    };
    found.extend(tiers(&count(DifferenceId::Connections), "new connections per request", 1, |t| {
        t.connections_per_request
    }));
    found.extend(tiers(&CPU, "CPU/req", 0, |tier| tier.cpu_us_per_request));
    found.extend(tiers(&MEMORY, "memory", 0, |tier| tier.memory_bytes));
    found.extend(text_difference(DifferenceId::Bottleneck, "bottleneck", variant, baseline, bottleneck));
    found
}

fn text_difference(
    id: DifferenceId,
    what: &str,
    variant: &Variant,
    baseline: &Variant,
    describe: fn(&Variant) -> Option<String>,
) -> Option<Difference> {
    let (of_variant, of_baseline) = (describe(variant)?, describe(baseline)?);
    let text = format!("{what}: {of_variant} versus {of_baseline}");
    (of_variant != of_baseline).then_some(Difference {
        id,
        subject: None,
        baseline: None,
        variant: None,
        text,
    })
}

fn protocol(variant: &Variant) -> Option<String> {
    let negotiated = &variant.typical.as_ref()?.measurement.negotiated;
    let http = negotiated.http.as_ref()?;
    Some(match &negotiated.tls {
        Some(tls) => {
            let group = tls.key_group.as_ref().map_or(String::new(), |group| format!(", {group}"));
            format!("{http} over {} ({}{group})", tls.version, tls.cipher)
        }
        None => format!("{http} without TLS"),
    })
}

fn bottleneck(variant: &Variant) -> Option<String> {
    let id = variant.verdict.bottleneck?;
    let subject =
        variant.verdict.findings.iter().find(|finding| finding.id == id).and_then(|f| f.subject.as_ref());
    Some(subject.map_or(id.to_string(), |subject| format!("{id} ({subject})")))
}
