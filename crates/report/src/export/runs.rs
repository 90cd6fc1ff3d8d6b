//! Which runs an export of single runs takes from a study.

use plimsoll_model::result::{AnyResult, Measurement};

/// The runs that represent a result, each with the name of its variant or scenario if it has one.
pub fn representative(result: &AnyResult) -> Vec<(&str, &Measurement)> {
    let runs = match result {
        AnyResult::Run(run) => vec![("", Some(run))],
        AnyResult::Capacity(result) => vec![("", result.at_capacity.as_ref())],
        AnyResult::CapacityEach(result) => {
            let searches =
                result.scenarios.iter().filter_map(|each| Some((&*each.name, each.search.as_ref()?)));
            searches.map(|(name, search)| (name, search.at_capacity.as_ref())).collect()
        }
        AnyResult::Sweep(result) => vec![("", result.at_peak.as_ref())],
        AnyResult::Watch(_) | AnyResult::Traffic(_) => Vec::new(),
        AnyResult::Compare(result) => {
            result.variants.iter().map(|each| (&*each.name, each.typical.as_ref())).collect()
        }
    };
    runs.into_iter().filter_map(|(name, run)| Some((name, &run?.measurement))).collect()
}
