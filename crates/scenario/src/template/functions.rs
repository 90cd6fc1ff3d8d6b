//! The functions of templates that work on text.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use jiff::Timestamp;
use jiff::fmt::strtime;
use jiff::tz::TimeZone;
use percent_encoding::percent_decode_str;
use plimsoll_model::plan::template::{Escape, Function};
use sha2::Digest;

/// Bounds what a number from a response or a data file can make a user allocate.
const MAX_TEXT_LENGTH: usize = 10_000_000;

/// `None` if an argument is not of the kind that the function needs.
pub(crate) fn call(function: Function, arguments: &[String], random: &mut fastrand::Rng) -> Option<String> {
    let text = arguments.first()?;
    let number = |index: usize| arguments.get(index)?.trim().parse::<i64>().ok();
    let length = |index| usize::try_from(number(index)?).ok().filter(|length| *length <= MAX_TEXT_LENGTH);
    let escaped = |escape: Escape| {
        let mut bytes = Vec::new();
        escape.write(text, &mut bytes);
        String::from_utf8(bytes).ok()
    };
    Some(match function {
        Function::Join => arguments.concat(),
        Function::Sum => {
            (0..arguments.len()).try_fold(0_i64, |sum, index| sum.checked_add(number(index)?))?.to_string()
        }
        Function::Remainder => number(0)?.checked_rem(number(1)?)?.to_string(),
        Function::Random => {
            random.i64(Some(number(0)?..=number(1)?).filter(|range| !range.is_empty())?).to_string()
        }
        Function::RandomText => {
            let letters: Option<Vec<char>> = arguments.get(1).map(|letters| letters.chars().collect());
            let draw =
                |_| letters.as_ref().map_or(Some(random.alphanumeric()), |some| random.choice(some).copied());
            (0..length(0)?).map(draw).collect::<Option<_>>()?
        }
        Function::OneOf => random.choice(arguments)?.clone(),
        Function::Pad => "0".repeat(length(1)?.saturating_sub(text.chars().count())) + text,
        Function::Upper => text.to_uppercase(),
        Function::Lower => text.to_lowercase(),
        Function::Replace => text.replace(arguments.get(1)?, arguments.get(2)?),
        Function::UrlEncode => match arguments.get(1) {
            Some(label) => {
                let bytes = encoding_rs::Encoding::for_label(label.as_bytes())?.encode(text).0;
                Escape::percent_encoded(&bytes).replace("%20", "+")
            }
            None => escaped(Escape::Percent)?.replace("%20", "+"),
        },
        Function::RegexEscape => regex::escape(text),
        Function::IsDigits => {
            (!text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())).to_string()
        }
        Function::UrlDecode => percent_decode_str(&text.replace('+', " ")).decode_utf8().ok()?.into_owned(),
        Function::HtmlEncode => escaped(Escape::Xml)?,
        Function::HtmlDecode => htmlize::unescape(text).into_owned(),
        Function::Base64 => BASE64_STANDARD.encode(text),
        Function::Base64Decode => String::from_utf8(BASE64_STANDARD.decode(text.trim()).ok()?).ok()?,
        Function::Md5 => format!("{:x}", md5::Md5::digest(text)),
        Function::Sha1 => format!("{:x}", sha1::Sha1::digest(text)),
        Function::Sha256 => format!("{:x}", sha2::Sha256::digest(text)),
        Function::Sha512 => format!("{:x}", sha2::Sha512::digest(text)),
        Function::Date => {
            let time =
                if arguments.len() > 1 { Timestamp::from_second(number(1)?).ok()? } else { Timestamp::now() };
            strtime::format(text, &time.to_zoned(TimeZone::system())).ok()?
        }
        Function::Rooted if ["/", "http://", "https://"].iter().any(|start| text.starts_with(start)) => {
            text.clone()
        }
        Function::Rooted => format!("/{text}"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(line: &str) -> Option<String> {
        let words: Vec<String> = line.split('|').map(str::to_owned).collect();
        call(words[0].parse().unwrap(), &words[1..], &mut fastrand::Rng::with_seed(1))
    }

    #[test]
    fn each_gives_its_known_answer() {
        for (line, answer) in [
            ("sum|40| 3|-1", "42"),
            ("random|7|7", "7"),
            ("random_text|3|é", "ééé"),
            ("pad|42|5", "00042"),
            ("url_encode|a b&é", "a+b%26%C3%A9"),
            ("url_encode|да нет|windows-1251", "%E4%E0+%ED%E5%F2"),
            ("regex_escape|a.b", r"a\.b"),
            ("is_digits|-1", "false"),
            ("url_decode|a+b%26%", "a b&%"),
            ("html_decode|&lt;&#x41;", "<A"),
            ("base64_decode|dTpw", "u:p"),
            ("md5|abc", "900150983cd24fb0d6963f7d28e17f72"),
            ("sha1|abc", "a9993e364706816aba3e25717850c26c9cd0d89d"),
            ("date|%Y-%m|1000000000", "2001-09"),
            ("rooted|a/b", "/a/b"),
        ] {
            assert_eq!(of(line).as_deref(), Some(answer), "{line}");
        }
    }

    #[test]
    fn invalid_arguments_give_nothing() {
        for line in [
            "sum|a",
            "sum|9223372036854775807|1",
            "random|2|1",
            "random_text|1|",
            "pad|1|99999999999",
            "date|%",
            "url_decode|caf%E9",
            "base64_decode|/w==",
        ] {
            assert_eq!(of(line), None, "{line}");
        }
    }
}
