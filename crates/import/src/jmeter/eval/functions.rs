//! The functions of JMeter and its common plugins whose result depends only on their arguments.

use super::dates;
use super::text::Text;
use crate::jmeter::log::Reason;

/// Functions of one argument, and the template function for each.
const UNARY: [(&str, &str); 10] = [
    ("__urlencode", "url_encode"),
    ("__urldecode", "url_decode"),
    ("__escapeHtml", "html_encode"),
    ("__escapeXml", "html_encode"),
    ("__unescapeHtml", "html_decode"),
    ("__base64Encode", "base64"),
    ("__base64Decode", "base64_decode"),
    ("__MD5", "md5"),
    ("__uppercase", "upper"),
    ("__lowercase", "lower"),
];

/// A function call. A missing argument is empty.
pub(super) struct Call<'c> {
    pub name: &'c str,
    /// The arguments as written.
    pub sources: &'c [&'c str],
    pub values: Vec<Text>,
}

/// A function's value, and the index of the argument that may name a variable to store it in.
pub(super) type Returned = (Text, Option<usize>);

impl Call<'_> {
    pub fn source(&self, index: usize) -> &str {
        self.sources.get(index).map_or("", |source| source.trim())
    }

    pub fn value(&self, index: usize) -> Text {
        self.values.get(index).cloned().unwrap_or_default()
    }

    pub fn known(&self, index: usize) -> Result<String, Reason> {
        let unknown = || format!("an argument of {} must be known before the run", self.name);
        self.value(index).known().ok_or_else(unknown)
    }

    /// Whether the argument is this word, in any case.
    pub fn is(&self, index: usize, word: &str) -> bool {
        self.source(index).eq_ignore_ascii_case(word)
    }

    fn number(&self, index: usize) -> Text {
        self.value(index).map_literals(|digits| digits.trim().to_owned())
    }
}

pub(super) fn translate(call: &Call) -> Result<Returned, Reason> {
    let (value, number) = (|index| call.value(index), |index| call.number(index));
    let last = call.values.len().saturating_sub(1);
    Ok(match call.name {
        "__UUID" => (Text::expression("uuid()", true), None),
        "__Random" => (Text::call("random", &[number(0), number(1)], true), Some(2)),
        "__RandomString" if call.is(1, "") => (Text::call("random_text", &[number(0)], true), Some(2)),
        "__RandomString" => (Text::call("random_text", &[number(0), value(1)], value(1).is_safe()), Some(2)),
        "__chooseRandom" if last > 0 => {
            let choices = &call.values[..last];
            (Text::call("one_of", choices, choices.iter().all(Text::is_safe)), Some(last))
        }
        "__intSum" | "__longSum" => {
            let names_variable =
                call.source(last).parse::<i64>().is_err() && !call.source(last).contains("${");
            let terms = if names_variable { last } else { last + 1 };
            (Text::sum(&Vec::from_iter((0..terms).map(number))), names_variable.then_some(last))
        }
        "__time" => (dates::format(&call.known(0)?, None)?, Some(1)),
        "__timeShift" if call.is(1, "") => {
            (dates::format(&call.known(0)?, Some(dates::shifted(&call.known(2)?)?))?, Some(4))
        }
        "__RandomDate" => (random_date(call)?, Some(4)),
        "__digest" => (digest(call)?, Some(4)),
        "__changeCase" if !call.is(1, "capitalize") => {
            let function = if call.is(1, "lower") { "lower" } else { "upper" };
            (Text::call(function, &[value(0)], value(0).is_safe()), Some(2))
        }
        "__strReplace" => (Text::call("replace", &[value(0), value(1), value(2)], false), Some(3)),
        name if let Some((_, function)) = UNARY.iter().find(|(known, _)| *known == name) => {
            (Text::call(function, &[value(0)], *function == "md5"), Some(1))
        }
        name => return Err(format!("the function {name} is not supported")),
    })
}

fn random_date(call: &Call) -> Result<Text, Reason> {
    let format = Some(call.known(0)?).filter(|format| !format.is_empty()).unwrap_or("yyyy-MM-dd".to_owned());
    let bounds = [dates::noon(&format, &call.known(1)?, 0)?, dates::noon(&format, &call.known(2)?, -1)?];
    dates::format(&format, Some(Text::call("random", &bounds, true)))
}

fn digest(call: &Call) -> Result<Text, Reason> {
    let algorithm = call.known(0)?.trim().to_ascii_lowercase().replace('-', "");
    if !["md5", "sha1", "sha256", "sha512"].contains(&&algorithm[..]) {
        return Err(format!("the digest {} is not supported", call.source(0)));
    }
    let digest = Text::call(&algorithm, &[call.value(1).concat(call.value(2))], true);
    Ok(if call.is(3, "true") { Text::call("upper", &[digest], true) } else { digest })
}
