//! A response's body as text: decompressed, and decoded from its charset, at most once.

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};

use encoding_rs::{Encoding, UTF_8};

use super::json::{self, Parsed};
use super::{charset, coding, html};
use crate::exchange::Notice;
use crate::{Problem, Response};

pub(crate) struct Body<'a> {
    pub response: Response<'a>,
    /// Where it came from.
    pub url: &'a str,
    /// The request that it answers, if that is searched.
    pub request: Option<Box<Sent>>,
    text: OnceCell<Result<Text<'a>, Problem>>,
    json: OnceCell<Result<Parsed, Problem>>,
    notices: RefCell<Vec<Notice>>,
}

/// A request, as text.
pub(crate) struct Sent {
    /// Its method and URL, an empty line, and its body.
    pub text: String,
    pub headers: String,
}

struct Text<'a> {
    text: Cow<'a, str>,
    encoding: &'static Encoding,
    /// Some bytes meant nothing in that encoding, and U+FFFD stands for them.
    is_malformed: bool,
}

impl<'a> Body<'a> {
    pub fn of(response: Response<'a>) -> Self {
        Self {
            response,
            url: "",
            request: None,
            text: OnceCell::new(),
            json: OnceCell::new(),
            notices: RefCell::default(),
        }
    }

    pub fn at(self, url: &'a str) -> Self {
        Self { url, ..self }
    }

    /// The same response, with this in place of its body.
    pub fn replaced(&self, text: String) -> Self {
        let text = Text { text: text.into(), encoding: UTF_8, is_malformed: false };
        Self { text: OnceCell::from(Ok(text)), ..Self::of(self.response) }
    }

    pub fn text(&self) -> Result<&str, Problem> {
        self.text.get_or_init(|| self.decode()).as_ref().map(|text| &*text.text).map_err(Clone::clone)
    }

    fn decode(&self) -> Result<Text<'a>, Problem> {
        let (bytes, of_coding) = coding::decompress(self.response)?;
        let (encoding, of_charset) = charset::of(&bytes, self.response);
        self.notices.borrow_mut().extend(of_coding.into_iter().chain(of_charset));
        let (text, is_malformed) = match bytes {
            Cow::Borrowed(bytes) => encoding.decode_with_bom_removal(bytes),
            Cow::Owned(bytes) => {
                let (text, is_malformed) = encoding.decode_with_bom_removal(&bytes);
                (text.into_owned().into(), is_malformed)
            }
        };
        Ok(Text { text, encoding, is_malformed })
    }

    /// `None` unless its text has been read.
    pub fn encoding(&self) -> Option<&'static Encoding> {
        Some(self.text.get()?.as_ref().ok()?.encoding)
    }

    /// Its `<base>`, if it is HTML whose text has been read.
    pub fn base(&self) -> Result<Option<String>, Problem> {
        match self.text.get() {
            Some(Ok(Text { text, .. })) if self.response.may_be("html") => html::base(text),
            _ => Ok(None),
        }
    }

    pub(super) fn json(&self) -> Result<&Parsed, Problem> {
        self.json.get_or_init(|| json::parse(self.text()?)).as_ref().map_err(Clone::clone)
    }

    /// Takes note if decoding spoilt a value that is about to be kept in this variable.
    pub fn note_if_garbled(&self, variable: &str, value: &str) {
        let is_malformed = matches!(self.text.get(), Some(Ok(Text { is_malformed: true, .. })));
        if is_malformed && value.contains(char::REPLACEMENT_CHARACTER) {
            let text =
                "An extracted value has U+FFFD in place of bytes that are not valid in the body's charset";
            self.notices.borrow_mut().push(Notice::new(text, variable.as_bytes()));
        }
    }

    /// What was guessed or passed over in reading it.
    pub fn into_notices(self) -> Vec<Notice> {
        self.notices.into_inner()
    }
}
