//! JMeter's functions, and the commonest of its plugins'.

use jiff::civil::Date;

use super::text::{Piece, Text};
use super::variables::Binding;
use super::{Gap, Lowering};
use crate::jmeter::dialects;

/// Functions of one text, with ours for each.
const ALIKE: [(&str, &str); 10] = [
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

impl Lowering<'_> {
    pub(super) fn call(&mut self, name: &str, written: &[&str]) -> Result<Text, Gap> {
        let word = |index: usize| written.get(index).map_or("", |word| word.trim());
        if ["__jexl3", "__jexl2", "__jexl", "__groovy", "__javaScript"].contains(&name) {
            let value = self
                .script_value(name, word(0))
                .map_err(|gap| format!("the script in {name} cannot be run ({gap})"))?;
            return Ok(self.keep(word(1), value));
        }
        let all: Vec<Text> =
            written.iter().map(|argument| self.fill(argument, true)).collect::<Result<_, _>>()?;
        let text = |index: usize| all.get(index).cloned().unwrap_or_default();
        let known = |index| {
            text(index).known().ok_or_else(|| format!("an argument of {name} must be known before the run"))
        };
        let number = |index| text(index).map(|digits| digits.trim().to_owned());
        // With the place of the argument that may name a variable to keep the value in.
        let (value, kept_at) = match name {
            "__P" => (self.property(known(0)?.trim(), all.get(1).cloned())?, None),
            "__property" => {
                (self.property(known(0)?.trim(), all.get(2).cloned().or_else(|| Some(text(0))))?, Some(1))
            }
            "__isPropDefined" => {
                (Text::plain(self.given_property(known(0)?.trim()).is_some().to_string()), None)
            }
            "__env" => {
                let name = known(0)?;
                let value = (self.sources.environment)(name.trim())
                    .map(|value| Text::constant(&format!("env.{}", name.trim()), &value));
                (
                    value
                        .or_else(|| all.get(2).cloned())
                        .unwrap_or_else(|| Text::slot(format!("env.{}", name.trim()), false)),
                    Some(1),
                )
            }
            "__V" => (self.indirect(text(0), all.get(1).filter(|_| !word(1).is_empty()))?, None),
            "__eval" => (self.evaluated(name, text(0))?, None),
            "__evalVar" => {
                let value = self.text(&format!("${{{}}}", known(0)?))?;
                (self.evaluated(name, value)?, None)
            }
            "__FileToString" => (Text::plain(self.contents(known(0)?.trim())), Some(2)),
            "__UUID" => (Text::slot("uuid()", true), None),
            "__threadNum" => (self.thread_number(), None),
            "__iterationNum" => (self.iteration_number(), None),
            "__threadGroupName" => (Text::plain(&self.group.name), None),
            "__counter" => (self.count(word(0).eq_ignore_ascii_case("true")), Some(1)),
            "__Random" => (Text::call("random", &[number(0), number(1)], true), Some(2)),
            "__RandomString" if word(1).is_empty() => {
                (Text::call("random_text", &[number(0)], true), Some(2))
            }
            "__RandomString" => {
                (Text::call("random_text", &[number(0), text(1)], text(1).is_safe()), Some(2))
            }
            "__chooseRandom" if all.len() > 1 => {
                let choices = &all[..all.len() - 1];
                (Text::call("one_of", choices, choices.iter().all(Text::is_safe)), Some(choices.len()))
            }
            "__RandomFromMultipleVars" => {
                let list = self
                    .list(word(0))
                    .ok_or_else(|| format!("{name} can choose only from one extracted list"))?;
                (Text::slot(format!("item({list}, random(1, count({list})))"), false), Some(1))
            }
            "__intSum" | "__longSum" => {
                let last = all.len().saturating_sub(1);
                let names_a_variable = word(last).parse::<i64>().is_err() && !word(last).contains("${");
                (
                    sum((0..all.len() - usize::from(names_a_variable).min(all.len())).map(number).collect()),
                    names_a_variable.then_some(last),
                )
            }
            "__time" => (date(&known(0)?, None)?, Some(1)),
            "__timeShift" if word(1).is_empty() => (date(&known(0)?, Some(shifted(&known(2)?)?))?, Some(4)),
            "__RandomDate" => {
                let format =
                    Some(known(0)?).filter(|format| !format.is_empty()).unwrap_or("yyyy-MM-dd".to_owned());
                let ends = [midday(&format, &known(1)?, 0)?, midday(&format, &known(2)?, -1)?];
                (date(&format, Some(Text::call("random", &ends, true)))?, Some(4))
            }
            "__digest" => {
                let ours = known(0)?.trim().to_ascii_lowercase().replace('-', "");
                if !["md5", "sha1", "sha256", "sha512"].contains(&&ours[..]) {
                    return Err(format!("the digest {} is not supported", word(0)));
                }
                let digest = Text::call(&ours, &[text(1).then(text(2))], true);
                (
                    if word(3).eq_ignore_ascii_case("true") {
                        Text::call("upper", &[digest], true)
                    } else {
                        digest
                    },
                    Some(4),
                )
            }
            "__changeCase" if !word(1).eq_ignore_ascii_case("capitalize") => (
                Text::call(
                    if word(1).eq_ignore_ascii_case("lower") { "lower" } else { "upper" },
                    &[text(0)],
                    text(0).is_safe(),
                ),
                Some(2),
            ),
            "__strReplace" => (Text::call("replace", &[text(0), text(1), text(2)], false), Some(3)),
            "__tstFeedback" => {
                self.group.has_feedback = true;
                (text(if self.group.is_steered { 2 } else { 1 }), None)
            }
            _ if let Some((_, ours)) = ALIKE.iter().find(|(theirs, _)| *theirs == name) => {
                (Text::call(ours, &[text(0)], *ours == "md5"), Some(1))
            }
            _ => return Err(format!("the function {name} is not supported")),
        };
        Ok(self.keep(kept_at.map_or("", word), value))
    }

    /// Lowers a text that applies to many samplers. Each `__counter` in it counts for all of them together.
    pub(super) fn shared<T>(&mut self, key: String, lower: impl FnOnce(&mut Self) -> T) -> T {
        self.shared = Some((key, 0));
        let lowered = lower(self);
        self.shared = None;
        lowered
    }

    fn count(&mut self, per_user: bool) -> Text {
        let key = self.shared.as_mut().map(|(key, counters)| {
            *counters += 1;
            format!("__counter {key} {counters}")
        });
        let name = key.map_or(String::new(), |key| format!("\"{}\"", self.name_for(key, "count")));
        Text::slot(format!("{}({name})", if per_user { "user_counter" } else { "counter" }), true)
    }

    /// The value with the references in it filled in. One that has none stays a template, since it may be a secret
    /// from the environment.
    fn evaluated(&mut self, function: &str, value: Text) -> Result<Text, Gap> {
        let written =
            value.known().ok_or_else(|| format!("the text for {function} must be known before the run"))?;
        let filled = self.text(&written)?;
        Ok(if filled.known() == Some(written) { value } else { filled })
    }

    /// The value, by way of the variable of this name if there is one.
    fn keep(&mut self, name: &str, value: Text) -> Text {
        if name.is_empty() {
            return value;
        }
        if value.known().is_some() && !self.learned.assigned.contains(&(self.index, name.to_owned())) {
            let binding = self.constant_named(name, &value);
            self.bindings.insert(name.to_owned(), binding);
            return value;
        }
        let step = self.set(name, &value);
        self.pending.push(step);
        self.variable(name).unwrap_or(value)
    }

    pub(super) fn given_property(&self, name: &str) -> Option<String> {
        let mut all = self.sources.properties.iter().rev().chain(self.plan.properties.iter().rev());
        all.find(|(known, _)| known == name).map(|(_, value)| value.clone())
    }

    pub(super) fn property(&mut self, name: &str, default: Option<Text>) -> Result<Text, Gap> {
        let value = match (self.given_property(name), default) {
            (Some(value), _) => Text::plain(value),
            (None, Some(default)) if default.known().is_some() => default,
            (None, Some(default)) => return Ok(default),
            (None, None) => {
                let cause = format!(
                    "the property {name} is not given and has no default, so it is 1, as in JMeter; give it with -J{name}=VALUE"
                );
                if !self.remarks.has_said(&cause) {
                    self.warn(cause);
                }
                Text::plain("1")
            }
        };
        let Binding::Constant(own, value) = self.constant_named(name, &value) else {
            return Ok(value);
        };
        self.used_constants.insert(own.clone());
        Ok(Text::constant(&own, &value))
    }

    /// The variable whose name this is.
    fn indirect(&mut self, name: Text, default: Option<&Text>) -> Result<Text, Gap> {
        match (name.known(), &name.0[..]) {
            (Some(name), _) if let Some(default) = default => {
                self.look_up(name.trim()).unwrap_or_else(|| Ok(default.clone()))
            }
            (Some(name), _) => self.variable(name.trim()),
            (None, [Piece::Plain(start), Piece::Slot(place), rest @ ..]) => {
                let group = if let [Piece::Plain(group)] = rest { group } else { "" };
                let name = format!("{}{group}", start.trim_start().trim_end_matches('_'));
                self.learned.wanted.insert((self.index, name.clone()));
                let list = self.list(&name).filter(|_| rest.len() == usize::from(!group.is_empty()));
                let list = list
                    .ok_or_else(|| format!("__V can look up only an extracted list, which {name} is not"))?;
                Ok(Text::slot(format!("item({list}, {})", place.words), false))
            }
            _ => Err("__V can look up only an extracted list".to_owned()),
        }
    }

    fn contents(&mut self, path: &str) -> String {
        let path = self.path(path);
        (self.sources.files)(&path, plimsoll_formats::plan::LARGEST)
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
            .unwrap_or_else(|invalid| {
                self.remarks.fatal(
                    &self.place,
                    invalid.cause,
                    "its text belongs in the plan, so put it there and import again",
                );
                String::new()
            })
    }
}

pub(super) fn sum(terms: Vec<Text>) -> Text {
    let known = terms.iter().try_fold(0_i64, |sum, term| sum.checked_add(term.known()?.trim().parse().ok()?));
    known.map_or_else(|| Text::call("sum", &terms, true), |sum| Text::plain(sum.to_string()))
}

/// `seconds` since 1970, or else now.
fn date(format: &str, seconds: Option<Text>) -> Result<Text, Gap> {
    Ok(match (format.trim(), seconds) {
        ("", None) => Text::slot("time(ms)", true),
        ("", Some(seconds)) => seconds.then(Text::plain("000")),
        ("/1000", None) => Text::slot("time()", true),
        (format, seconds) => {
            let ours = dialects::date_format(format)
                .ok_or_else(|| format!("the date format {format} is not supported"))?;
            Text::call("date", &[Text::plain(ours)].into_iter().chain(seconds).collect::<Vec<_>>(), false)
        }
    })
}

/// Now, moved by a duration such as `P1DT2H` or `PT-5M`.
fn shifted(duration: &str) -> Result<Text, Gap> {
    let unreadable = || format!("{duration:?} is not a duration like P1DT2H");
    let upper = duration.trim().to_ascii_uppercase();
    let (sign, parts) =
        upper.strip_prefix('-').map_or((1.0, upper.trim_start_matches('+')), |rest| (-1.0, rest));
    let mut seconds = 0.0;
    for part in parts.trim_start_matches('P').split_inclusive(['D', 'H', 'M', 'S']) {
        let unit = [('D', 86_400.0), ('H', 3_600.0), ('M', 60.0), ('S', 1.0)]
            .into_iter()
            .find(|(unit, _)| part.ends_with(*unit));
        let count: f64 = part.trim_matches(char::is_alphabetic).parse().map_err(|_| unreadable())?;
        seconds += sign * count * unit.ok_or_else(unreadable)?.1;
    }
    Ok(Text::slot(format!("sum(time(), {})", seconds as i64), true))
}

/// Noon of a date, `days` later, in seconds since 1970. An empty date is today.
fn midday(format: &str, date: &str, days: i64) -> Result<Text, Gap> {
    if date.trim().is_empty() {
        return Ok(Text::slot("time()", true));
    }
    let day = dialects::date_format(format).and_then(|format| Date::strptime(format, date.trim()).ok());
    let since = day
        .ok_or_else(|| format!("{date:?} is not a date like {format}"))?
        .duration_since(Date::constant(1970, 1, 1));
    Ok(Text::plain((since.as_secs() + days * 86_400 + 43_200).to_string()))
}
