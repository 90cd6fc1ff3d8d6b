//! Maps whose keys the user chooses: headers, variables and the fields of forms.

use indexmap::IndexMap;
use plimsoll_model::Invalid;

use crate::yaml::{Located, OneOrMany, Setting, Value, unknown_key};

pub type Settings = IndexMap<String, Setting>;
/// The fields of a query or a form. A name may have several values.
pub type Fields = IndexMap<String, Located<OneOrMany>>;

/// A field of a multipart body that is more than plain text. It has either `file` or `text`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct FormPart {
    pub file: Option<String>,
    pub text: Option<String>,
    pub media_type: Option<String>,
    pub filename: Option<String>,
}

impl FormPart {
    pub(crate) fn from_entries(entries: &[(String, Value)]) -> Result<Self, Invalid> {
        let find = |wanted: &str| entries.iter().find(|(key, _)| key == wanted).map(|(_, value)| value);
        let keys = [if find("text").is_some() { "text" } else { "file" }, "type", "filename"];
        if let Some((key, _)) = entries.iter().find(|(key, _)| !keys.contains(&key.as_str())) {
            return Err(unknown_key(key, &keys));
        }
        let get = |key| find(key).and_then(Value::as_text).map(str::to_owned);
        Ok(Self { file: get("file"), text: get("text"), media_type: get("type"), filename: get("filename") })
    }
}

impl From<FormPart> for Value {
    fn from(FormPart { file, text, media_type, filename }: FormPart) -> Self {
        let entries = [("file", file), ("text", text), ("type", media_type), ("filename", filename)];
        let present = entries.into_iter().filter_map(|(key, text)| Some((key.to_owned(), Self::Text(text?))));
        Self::Map(present.collect())
    }
}
