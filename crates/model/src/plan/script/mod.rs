//! What virtual users do: scenarios of steps, with data, extraction and checks.

mod definition;
mod fetch;
mod scenario;
mod step;
mod user_options;

pub use definition::{Crash, Origins, Script};
pub use fetch::{
    AssetGroup, Check, Extraction, Fetch, Finder, JsonStyle, Missing, Pick, Sizes, Source, WhichResponses,
};
pub use scenario::Scenario;
pub use step::{ChoiceOrder, Condition, Step, Stop, Think, fetches_in};
pub use user_options::{
    AssetRules, CacheRules, Caching, CssAssets, OnError, UserOptions, UserState, Visitors,
};
