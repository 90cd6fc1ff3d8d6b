//! Streams HTML past handlers.

use std::borrow::Cow;
use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use lol_html::errors::RewritingError;
use lol_html::html_content::{Element, TextChunk};
use lol_html::{
    ElementContentHandlers, HandlerResult, HtmlRewriter, MemorySettings, Selector, Settings, end_tag,
};

use super::find::{MOST_MATCHES, Quota};
use crate::Problem;

/// Room for some 300,000 elements that are open at once. A body of nothing but `<div>` would take a gigabyte.
const MOST_MEMORY: usize = 64 << 20;

/// What a handler returns to end the scan.
pub(super) fn enough() -> HandlerResult {
    Err("enough".into())
}

pub(super) fn scan<'s, 'h>(
    html: impl AsRef<[u8]>,
    handlers: impl IntoIterator<Item = (Cow<'s, Selector>, ElementContentHandlers<'h>)>,
) -> Result<(), Problem> {
    let settings = Settings::new()
        .with_strict(false)
        .with_memory_settings(MemorySettings::new().with_max_allowed_memory_usage(MOST_MEMORY));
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
pub(super) fn attribute(element: &Element, name: &str) -> Option<String> {
    element.get_attribute(name).map(|value| htmlize::unescape_attribute(value).into_owned())
}

/// What the page's links are relative to, if it says.
pub(super) fn base(page: &str) -> Result<Option<String>, Problem> {
    let begins_tag = |at: usize| {
        page.as_bytes().get(at + 1..at + 5).is_some_and(|name| name.eq_ignore_ascii_case(b"base"))
    };
    if !memchr::memchr_iter(b'<', page.as_bytes()).any(begins_tag) {
        return Ok(None);
    }
    Ok(attributes(page, &"base".parse().expect("it is a selector"), "href", 1)?.pop())
}

/// That attribute of the first `most` matching elements that have it.
pub(super) fn attributes(
    page: &str,
    selector: &Selector,
    name: &str,
    most: usize,
) -> Result<Vec<String>, Problem> {
    let mut found = Vec::new();
    let handlers = ElementContentHandlers::default().element(|element: &mut Element| {
        found.extend(attribute(element, name));
        if found.len() < most.min(MOST_MATCHES + 1) { Ok(()) } else { enough() }
    });
    scan(page, [(Cow::Borrowed(selector), handlers)])?;
    let mut quota = Quota::default();
    found.iter().try_for_each(|value| quota.take(value.len()))?;
    Ok(found)
}

/// The text inside the matching elements, which may hold each other.
#[derive(Default)]
struct Texts {
    all: String,
    /// The text node that is being read, since a character reference may span its chunks.
    node: String,
    /// Each element's part of `all`.
    elements: Vec<Range<usize>>,
    open: usize,
}

/// The text of the first `most` matching elements.
pub(super) fn texts(page: &str, selector: &Selector, most: usize) -> Result<Vec<String>, Problem> {
    let (shared, most) = (Rc::new(RefCell::new(Texts::default())), most.min(MOST_MATCHES + 1));
    let go_on =
        move |texts: &Texts| if texts.elements.len() == most && texts.open == 0 { enough() } else { Ok(()) };
    let on_element = |element: &mut Element| {
        let texts = &mut *shared.borrow_mut();
        let (index, start) = (texts.elements.len(), texts.all.len());
        if index < most && element.can_have_content() {
            texts.elements.push(start..usize::MAX);
            texts.open += 1;
            let shared = shared.clone();
            element.on_end_tag(end_tag!(move |_| {
                let texts = &mut *shared.borrow_mut();
                texts.elements[index].end = texts.all.len();
                texts.open -= 1;
                go_on(texts)
            }))?;
        } else if index < most {
            texts.elements.push(start..start);
        }
        go_on(texts)
    };
    let on_text = |chunk: &mut TextChunk| {
        let Texts { all, node, .. } = &mut *shared.borrow_mut();
        // A script's text, which is often JSON, has no character references.
        if chunk.text_type().allows_html_entities() { &mut *node } else { &mut *all }
            .push_str(chunk.as_str());
        if chunk.last_in_text_node() {
            all.push_str(&htmlize::unescape(std::mem::take(node)));
        }
        Ok(())
    };
    scan(
        page,
        [(Cow::Borrowed(selector), ElementContentHandlers::default().element(on_element).text(on_text))],
    )?;
    let (Texts { all, elements, .. }, mut quota) = (shared.take(), Quota::default());
    let texts = elements.into_iter().map(|Range { start, end }| &all[start..end.min(all.len())]);
    texts.map(|text| quota.take(text.len()).map(|()| text.trim().to_owned())).collect()
}
