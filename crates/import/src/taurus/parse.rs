//! Parses Taurus files as Python's YAML reader would, and merges them.

use std::fmt;
use std::sync::LazyLock;

use plimsoll_formats::yaml;
use plimsoll_model::Invalid;
use regex::Regex;
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::Spanned;

use super::config::MAX_INCLUDED_BYTES;
use super::value::{Data, Value};
use crate::remarks::Remarks;
use crate::sources::Sources;

const MAX_INCLUDED: usize = 100;

static TABS: LazyLock<Regex> = LazyLock::new(|| crate::regexes::pattern(r"(?m)^( *)\t+"));

/// The file, with each file that it includes merged into it once.
pub(super) fn with_includes(
    name: &str,
    text: &str,
    sources: Sources,
    remarks: &mut Remarks,
) -> Result<Value, Invalid> {
    let mut config = Value::empty(name);
    merge_file(&mut config, name, text)?;
    let mut done = vec![name.rsplit('/').next().unwrap_or(name).to_owned()];
    loop {
        let is_new = |file: &&Value| !done.contains(&file.to_string());
        let Some(file) = config.list("included-configs").iter().find(is_new).cloned() else {
            return Ok(config);
        };
        if done.len() > MAX_INCLUDED {
            return Err(file.error("too many files are included", "the limit is 100"));
        }
        let path = file.to_string();
        match (sources.files)(&path, MAX_INCLUDED_BYTES) {
            Ok(bytes) => merge_file(&mut config, &path, &plimsoll_formats::decode(&path, &bytes)?)?,
            Err(invalid) => remarks.fatal(
                &file.place,
                invalid.cause,
                "its contents are copied into the plan, so add the file and import again",
            ),
        }
        done.push(path);
    }
}

/// Merges each of a file's documents into `config`.
fn merge_file(config: &mut Value, name: &str, text: &str) -> Result<(), Invalid> {
    // YAML forbids tabs in an indent, but Taurus reads each as four spaces.
    let text = TABS.replace_all(text, "$1    ");
    for document in yaml::read_all(name, &text)? {
        let document = located(name, &text, document);
        match document.data {
            Data::Map(_) => config.merge(document),
            Data::Null => {}
            _ => {
                return Err(document.error(
                    "this document is not a map of keys",
                    "begin it with a key such as `execution:`",
                ));
            }
        }
    }
    Ok(())
}

fn located(name: &str, text: &str, raw: Spanned<Raw>) -> Value {
    let (place, spelling) = (format!("{name}:{}", raw.referenced.line()), yaml::spelling(text, &raw));
    let data = match raw.value {
        // Python reads these as booleans, unless they are in quotes.
        Raw::Simple(Data::Text(word))
            if ["yes", "no", "on", "off"].contains(&&word.to_lowercase()[..])
                && spelling.as_ref() == Some(&word) =>
        {
            Data::Boolean(["yes", "on"].contains(&&word.to_lowercase()[..]))
        }
        // It reads an integer that starts with 0 as octal, or else as text.
        Raw::Simple(Data::Number(number)) => {
            let is_padded = |word: &String| {
                word.len() > 1 && word.starts_with('0') && word.bytes().all(|byte| byte.is_ascii_digit())
            };
            match spelling {
                Some(word) if is_padded(&word) => u64::from_str_radix(&word, 8)
                    .map_or(Data::Text(word), |number| Data::Number(number.to_string())),
                // Without a point, `12e4` is text too.
                Some(word) if word.contains(['e', 'E']) && !word.contains(['.', 'x']) => Data::Text(word),
                _ => Data::Number(number),
            }
        }
        Raw::Simple(data) => data,
        Raw::List(items) => Data::List(items.into_iter().map(|item| located(name, text, item)).collect()),
        Raw::Map(entries) => {
            Data::Map(entries.into_iter().map(|(key, item)| (key, located(name, text, item))).collect())
        }
    };
    Value::new(place, data)
}

/// A value as it is deserialized, without the name of its file.
enum Raw {
    Simple(Data),
    List(Vec<Spanned<Raw>>),
    Map(Vec<(String, Spanned<Raw>)>),
}

impl<'de> Deserialize<'de> for Raw {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(RawVisitor)
    }
}

struct RawVisitor;

impl<'de> Visitor<'de> for RawVisitor {
    type Value = Raw;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    fn visit_unit<E>(self) -> Result<Raw, E> {
        Ok(Raw::Simple(Data::Null))
    }

    fn visit_none<E>(self) -> Result<Raw, E> {
        Ok(Raw::Simple(Data::Null))
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Raw, E> {
        Ok(Raw::Simple(Data::Boolean(flag)))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Raw, E> {
        Ok(Raw::Simple(Data::Number(number.to_string())))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Raw, E> {
        Ok(Raw::Simple(Data::Number(number.to_string())))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Raw, E> {
        Ok(Raw::Simple(Data::Number(format!("{number:?}"))))
    }

    fn visit_str<E>(self, text: &str) -> Result<Raw, E> {
        Ok(Raw::Simple(Data::Text(text.to_owned())))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Raw, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Raw::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Raw, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose()).collect::<Result<_, _>>().map(Raw::Map)
    }
}
