//! Streams HTML past handlers, without building a tree.

use std::borrow::Cow;

use lol_html::errors::RewritingError;
use lol_html::html_content::Element;
use lol_html::{
    ElementContentHandlers, HandlerResult, HtmlRewriter, MemorySettings, Selector, Settings, element,
};

use crate::problem::Problem;

/// Room for some 300,000 elements that are open at once. A body of nothing but `<div>` would take a gigabyte.
const MAX_MEMORY: usize = 64 << 20;

/// What a handler returns to end the scan.
pub fn stop_scan() -> HandlerResult {
    Err("stopped".into())
}

pub fn scan<'s, 'h>(
    html: impl AsRef<[u8]>,
    handlers: impl IntoIterator<Item = (Cow<'s, Selector>, ElementContentHandlers<'h>)>,
) -> Result<(), Problem> {
    let settings = Settings::new()
        .with_strict(false)
        .with_memory_settings(MemorySettings::new().with_max_allowed_memory_usage(MAX_MEMORY));
    let mut reader = HtmlRewriter::new(
        handlers.into_iter().fold(settings, Settings::append_element_content_handler),
        |_: &[u8]| (),
    );
    match reader.write(html.as_ref()).and_then(|()| reader.end()) {
        Ok(()) | Err(RewritingError::ContentHandlerError(_)) => Ok(()),
        Err(_) => Err(Problem::check("the HTML is nested too deeply to be read to its end")),
    }
}

/// The attribute with its character references resolved.
pub fn attribute(element: &Element, name: &str) -> Option<String> {
    element.get_attribute(name).map(|value| htmlize::unescape_attribute(value).into_owned())
}

/// The page's `<base href>`, which its links are relative to.
pub(crate) fn base(page: &str) -> Result<Option<String>, Problem> {
    let begins_tag = |at: usize| {
        page.as_bytes().get(at + 1..at + 5).is_some_and(|name| name.eq_ignore_ascii_case(b"base"))
    };
    if !memchr::memchr_iter(b'<', page.as_bytes()).any(begins_tag) {
        return Ok(None);
    }
    let mut href = None;
    let on_base = element!("base", |element| {
        href = attribute(element, "href");
        if href.is_some() { stop_scan() } else { Ok(()) }
    });
    scan(page, [on_base])?;
    Ok(href)
}
