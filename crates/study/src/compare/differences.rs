//! Why two variants differ: what else changed, by more than noise would change it.

use plimsoll_model::result::{Difference, DifferenceId, TierCost, TrialMetrics, Variant};
use plimsoll_model::show;

type Figure<'a> = &'a dyn Fn(&TrialMetrics) -> Option<f64>;

/// What counts as a difference in one figure.
struct Scale {
    id: DifferenceId,
    /// The larger must be this many times the smaller, and larger by `gap`.
    times: f64,
    gap: f64,
    show: fn(f64) -> String,
}

const CPU: Scale = Scale { id: DifferenceId::Cpu, times: 1.15, gap: 3.0, show: |us| show::millis(us / 1e3) };
const MEMORY: Scale = Scale { id: DifferenceId::Memory, times: 1.5, gap: 10e6, show: show::bytes };
const SIZE: Scale = Scale { id: DifferenceId::ResponseSize, times: 1.1, gap: 50.0, show: show::bytes };

const fn count(id: DifferenceId) -> Scale {
    Scale { id, times: 2.0, gap: 0.1, show: |count| show::number((count * 100.0).round() / 100.0) }
}

const fn share(id: DifferenceId, gap: f64) -> Scale {
    Scale { id, times: 1.0, gap, show: show::percent }
}

/// Causes first, then the costs that follow from them, then the limits.
pub(super) fn between(variant: &Variant, baseline: &Variant) -> Vec<Difference> {
    if variant.runs.is_empty() || baseline.runs.is_empty() {
        return Vec::new();
    }
    let differ = |scale: &Scale, what: &str, subject: Option<&str>, figure: Figure<'_>| {
        let (ours, theirs) = (figure(&variant.figures)?, figure(&baseline.figures)?);
        let range = |side: &Variant| {
            let values = side.runs.iter().filter_map(|run| figure(&run.figures));
            values.fold((f64::MAX, f64::MIN), |(least, most), value| (least.min(value), most.max(value)))
        };
        let (least, most) = (ours.min(theirs), ours.max(theirs));
        let (a, b) = (range(variant), range(baseline));
        let shown = |side: &Variant, value| match subject {
            Some(name) if side.figures.tier(name).is_none() => "not seen".to_owned(),
            _ => (scale.show)(value),
        };
        // Runs that overlap leave room for noise, unless the difference dwarfs it.
        let apart = a.0 > b.1 || b.0 > a.1 || most >= 2.0 * least;
        (most >= scale.times * least && most - least >= scale.gap && apart).then(|| Difference {
            id: scale.id,
            subject: subject.map(str::to_owned),
            baseline: Some(theirs),
            variant: Some(ours),
            text: format!("{what}: {} against {}", shown(variant, ours), shown(baseline, theirs)),
        })
    };
    let encoding = [variant, baseline]
        .iter()
        .find_map(|side| side.typical.as_ref()?.measurement.negotiated.content_encoding.clone());
    let compressed =
        format!("responses compressed{}", encoding.map_or(String::new(), |name| format!(" with {name}")));
    let overall: [(Scale, &str, Figure<'_>); 6] = [
        (share(DifferenceId::Failures, 0.01), "failures", &|f| f.failed_share),
        (count(DifferenceId::Handshakes), "full TLS handshakes a request", &|f| f.handshakes_per_request),
        (count(DifferenceId::Connections), "new connections a request", &|f| f.connections_per_request),
        (share(DifferenceId::CacheHits, 0.1), "cache hits", &|f| f.cache_hit_share.or(Some(0.0))),
        (share(DifferenceId::Encoding, 0.1), &compressed, &|f| f.encoded_share),
        (SIZE, "response size", &|f| f.body_bytes),
    ];
    let mut found: Vec<_> =
        overall.iter().filter_map(|(scale, what, figure)| differ(scale, what, None, figure)).collect();
    found.extend(in_words(DifferenceId::Protocol, "protocol", variant, baseline, protocol));

    let names = TrialMetrics::tier_names([&baseline.figures, &variant.figures]);
    // `first` is the first tier to look at: the front's connections are ours, named above.
    let tiers = |scale: &Scale, what: &str, first: usize, figure: fn(&TierCost) -> Option<f64>| {
        let of_tier = |name: &&str| {
            differ(scale, &format!("{name}, {what}"), Some(name), &|figures| {
                // A tier that one side lacks costs it nothing, provided that side was watched at all.
                match figures.tiers.iter().position(|tier| tier.name == *name) {
                    Some(index) => figure(&figures.tiers[index]).filter(|_| index >= first),
                    None => figures.tiers.first().map(|_| 0.0),
                }
            })
        };
        let mut found: Vec<Difference> = names.iter().filter_map(of_tier).collect();
        let gap = |d: &Difference| (d.variant.unwrap_or(0.0) - d.baseline.unwrap_or(0.0)).abs();
        found.sort_by(|a, b| gap(b).total_cmp(&gap(a)));
        found
    };
    found.extend(tiers(&count(DifferenceId::Connections), "new connections a request", 1, |t| {
        t.connections_per_request
    }));
    found.extend(tiers(&CPU, "CPU a request", 0, |tier| tier.cpu_us_per_request));
    found.extend(tiers(&MEMORY, "memory", 0, |tier| tier.memory_bytes));
    found.extend(in_words(DifferenceId::Bottleneck, "bottleneck", variant, baseline, bottleneck));
    found
}

fn in_words(
    id: DifferenceId,
    what: &str,
    variant: &Variant,
    baseline: &Variant,
    describe: fn(&Variant) -> Option<String>,
) -> Option<Difference> {
    let (ours, theirs) = (describe(variant)?, describe(baseline)?);
    let text = format!("{what}: {ours} against {theirs}");
    (ours != theirs).then_some(Difference { id, subject: None, baseline: None, variant: None, text })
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
