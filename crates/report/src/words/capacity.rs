//! What a capacity search found.

use plimsoll_model::result::{Audience, Capacity, Limit};
use plimsoll_model::show;

use super::join;

pub fn limit(capacity: &Capacity) -> Option<String> {
    let seen = join(capacity.breaches.iter().map(|breach| Some(breach.observed.clone())), "; ");
    match capacity.limit {
        Limit::Ceiling => Some("not tried: --max-rate was reached".to_owned()),
        Limit::Generator => Some(format!(
            "the limit was plimsoll's, not the server's: {}",
            capacity.breaches.first()?.observed
        )),
        Limit::NoAnswer if capacity.low.is_some() => {
            Some(format!("the server stopped answering and did not come back; {seen}"))
        }
        _ => (!seen.is_empty()).then_some(seen),
    }
}

pub fn audience(audience: &Audience, at_least: bool) -> String {
    // Two digits: the assumptions are rougher than that.
    let rough = |count: f64| {
        let unit = 10f64.powf((count.log10().floor() - 1.0).max(0.0));
        match (count / unit).round() * unit {
            count @ 1e9.. => format!("{} billion", show::number(count / 1e9)),
            count @ 1e6.. => format!("{} million", show::number(count / 1e6)),
            count => show::number(count),
        }
    };
    format!(
        "{} {} pages a day or {} visits a month, if the peak is {} times the mean and a visit is {} such pages",
        if at_least { "at least" } else { "about" },
        rough(audience.pages_per_day),
        rough(audience.visits_per_month),
        show::number(audience.peak_to_mean),
        show::number(audience.pages_per_visit),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_audience_is_rounded_and_states_its_assumptions() {
        let found = Audience {
            peak_to_mean: 4.0,
            pages_per_visit: 3.0,
            pages_per_day: 64_812.0,
            visits_per_month: 8.55e6 + 1.0,
        };
        let words = audience(&found, false);
        assert!(
            words.starts_with("about 65,000 pages a day or 8.6 million visits a month, if the peak is 4"),
            "{words}"
        );
    }
}
