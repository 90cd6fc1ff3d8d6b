//! The values that the page's script shows under the pointer.

use plimsoll_model::show::printable;
use serde_json::{Value, json};

use super::colour::Colour;

pub(super) struct Tooltip {
    pub heading: String,
    /// A colour, a name and a value.
    pub rows: Vec<(Option<Colour>, String, String)>,
}

impl Tooltip {
    pub fn to_json(&self) -> Value {
        let rows = self.rows.iter().map(|(colour, name, value)| {
            json!([colour.map(Colour::class).unwrap_or_default(), printable(name), printable(value)])
        });
        json!([printable(&self.heading), rows.collect::<Vec<_>>()])
    }
}
