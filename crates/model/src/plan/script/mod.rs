//! What virtual users do: scenarios of steps, with data, extraction and checks.

mod definition;
mod fetch;
mod scenario;
mod step;
mod user_options;

pub use definition::{Crash, Origins, Script};
pub use fetch::{
    Check, Extraction, Fetch, Finder, JsonStyle, Listed, Missing, Pick, Sizes, Source, WhichResponses,
};
pub use scenario::Scenario;
pub use step::{Condition, Step, Stop, Think, Turns, fetches_in};
pub use user_options::{
    AssetRules, Belonging, CacheRules, Caching, CssAssets, OnError, UserOptions, Visitors,
};
