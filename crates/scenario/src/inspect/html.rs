//! The attributes and text of the elements that a CSS selector matches.

use std::borrow::Cow;
use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use lol_html::html_content::{Element, TextChunk};
use lol_html::{ElementContentHandlers, Selector, end_tag};
use plimsoll_client::Problem;
use plimsoll_client::html::{attribute, scan, stop_scan};

use super::quota::{MAX_MATCHES, Quota};

/// The attribute `name` of the first `limit` matching elements that have it.
pub(super) fn attributes(
    page: &str,
    selector: &Selector,
    name: &str,
    limit: usize,
) -> Result<Vec<String>, Problem> {
    let mut found = Vec::new();
    let handlers = ElementContentHandlers::default().element(|element: &mut Element| {
        found.extend(attribute(element, name));
        if found.len() < limit.min(MAX_MATCHES + 1) { Ok(()) } else { stop_scan() }
    });
    scan(page, [(Cow::Borrowed(selector), handlers)])?;
    let mut quota = Quota::default();
    found.iter().try_for_each(|value| quota.take(value.len()))?;
    Ok(found)
}

/// The text inside the matching elements, which may be nested.
#[derive(Default)]
struct Texts {
    all: String,
    /// The text node that is being read, since a character reference may span its chunks.
    node: String,
    /// Each element's part of `all`.
    elements: Vec<Range<usize>>,
    open: usize,
}

/// The text of the first `limit` matching elements.
pub(super) fn texts(page: &str, selector: &Selector, limit: usize) -> Result<Vec<String>, Problem> {
    let (shared, limit) = (Rc::new(RefCell::new(Texts::default())), limit.min(MAX_MATCHES + 1));
    let stop_if_done = move |texts: &Texts| {
        if texts.elements.len() == limit && texts.open == 0 { stop_scan() } else { Ok(()) }
    };
    let on_element = |element: &mut Element| {
        let texts = &mut *shared.borrow_mut();
        let (index, start) = (texts.elements.len(), texts.all.len());
        if index < limit && element.can_have_content() {
            texts.elements.push(start..usize::MAX);
            texts.open += 1;
            let shared = shared.clone();
            element.on_end_tag(end_tag!(move |_| {
                let texts = &mut *shared.borrow_mut();
                texts.elements[index].end = texts.all.len();
                texts.open -= 1;
                stop_if_done(texts)
            }))?;
        } else if index < limit {
            texts.elements.push(start..start);
        }
        stop_if_done(texts)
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
