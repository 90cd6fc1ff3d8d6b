//! A response's body as text: decompressed, and decoded from its charset, at most once.

mod charset;
mod compression;

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};

use encoding_rs::{Encoding, UTF_8};

use crate::html;
use crate::problem::{Notice, Problem};
use crate::response::Response;

pub struct Body<'a> {
    pub response: Response<'a>,
    text: OnceCell<Result<Text<'a>, Problem>>,
    notices: RefCell<Vec<Notice>>,
}

struct Text<'a> {
    text: Cow<'a, str>,
    encoding: &'static Encoding,
    /// Some bytes were invalid in that encoding, and were replaced by U+FFFD.
    is_malformed: bool,
}

impl<'a> Body<'a> {
    pub fn new(response: Response<'a>) -> Self {
        Self { response, text: OnceCell::new(), notices: RefCell::default() }
    }

    /// The same response, with this in place of its body.
    pub fn replaced(&self, text: String) -> Self {
        let text = Text { text: text.into(), encoding: UTF_8, is_malformed: false };
        Self { text: OnceCell::from(Ok(text)), ..Self::new(self.response) }
    }

    pub fn text(&self) -> Result<&str, Problem> {
        self.text.get_or_init(|| self.decode()).as_ref().map(|text| &*text.text).map_err(Clone::clone)
    }

    fn decode(&self) -> Result<Text<'a>, Problem> {
        let (bytes, coding_notice) = compression::decompress(self.response)?;
        let (encoding, charset_notice) = charset::detect(&bytes, self.response);
        self.notices.borrow_mut().extend(coding_notice.into_iter().chain(charset_notice));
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
            Some(Ok(Text { text, .. })) if self.response.may_have_type("html") => html::base(text),
            _ => Ok(None),
        }
    }

    /// Adds a notice if decoding damaged a value that was extracted into this variable.
    pub fn note_if_garbled(&self, variable: &str, value: &str) {
        let is_malformed = matches!(self.text.get(), Some(Ok(Text { is_malformed: true, .. })));
        if is_malformed && value.contains(char::REPLACEMENT_CHARACTER) {
            let text =
                "An extracted value has U+FFFD in place of bytes that are not valid in the body's charset";
            self.notices.borrow_mut().push(Notice::new(text, variable.as_bytes()));
        }
    }

    /// What was guessed or ignored in decoding it.
    pub fn into_notices(self) -> Vec<Notice> {
        self.notices.into_inner()
    }
}
