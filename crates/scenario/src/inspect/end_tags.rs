//! Writes out the end tags that HTML lets a page leave out. The streaming parser does not imply them, and would take
//! each `<li>` of `<li>a<li>b` to be inside the one before.

use std::borrow::Cow;
use std::cell::RefCell;
use std::rc::Rc;

use lol_html::{element, end_tag};
use plimsoll_client::{Problem, html};

/// The elements that a later start tag can end.
const OPTIONAL: [&str; 12] =
    ["p", "li", "dt", "dd", "option", "optgroup", "td", "th", "tr", "thead", "tbody", "tfoot"];
/// How many open elements are looked back through. Chromium nests no deeper.
const MAX_DEPTH: usize = 512;

/// The open elements that this start tag ends, and those beyond which it ends none.
fn rule(name: &str) -> Option<(&'static [&'static str], &'static [&'static str])> {
    Some(match name {
        "li" => (&["li", "p"], &["ul", "ol", "menu", "table", "template"]),
        "dt" | "dd" => (&["dt", "dd", "p"], &["dl", "table", "template"]),
        "option" => (&["option"], &["select", "datalist"]),
        "optgroup" => (&["option", "optgroup"], &["select"]),
        "td" | "th" => (&["td", "th"], &["table", "template"]),
        "tr" => (&["td", "th", "tr"], &["table", "template"]),
        "thead" | "tbody" | "tfoot" => {
            (&["td", "th", "tr", "thead", "tbody", "tfoot"], &["table", "template"])
        }
        "address" | "article" | "aside" | "blockquote" | "details" | "div" | "dl" | "fieldset" | "figure"
        | "footer" | "form" | "h1" | "h2" | "h3" | "h4" | "h5" | "h6" | "header" | "hr" | "main" | "menu"
        | "nav" | "ol" | "p" | "pre" | "section" | "table" | "ul" => {
            (&["p"], &["button", "div", "object", "table", "template"])
        }
        _ => return None,
    })
}

/// A quick count, which saves most pages a second pass.
fn has_more_starts_than_ends(page: &[u8]) -> bool {
    let mut open = [0_isize; OPTIONAL.len()];
    for at in memchr::memchr_iter(b'<', page) {
        let (rest, change) =
            page[at + 1..].strip_prefix(b"/").map_or((&page[at + 1..], 1), |rest| (rest, -1));
        let name = &rest[..rest.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count()];
        if let Some(index) = OPTIONAL.iter().position(|known| name.eq_ignore_ascii_case(known.as_bytes())) {
            open[index] += change;
        }
    }
    open.iter().any(|count| *count > 0)
}

pub(super) fn completed(page: &str) -> Result<Cow<'_, str>, Problem> {
    if !has_more_starts_than_ends(page.as_bytes()) {
        return Ok(page.into());
    }
    // Where each open element begins, and its name.
    let open = Rc::new(RefCell::new(Vec::<(usize, String)>::new()));
    let (mut whole, mut copied) = (String::with_capacity(page.len()), 0);
    let on_element = element!("*", |element| {
        let (at, name, mut stack) =
            (element.source_location().bytes().start, element.tag_name(), open.borrow_mut());
        if let Some((ends, bounds)) = rule(&name) {
            let back = stack.iter().enumerate().rev().take(MAX_DEPTH);
            let within = back.take_while(|(_, (_, name))| !bounds.contains(&&name[..]));
            if let Some((index, (_, ended))) =
                within.filter(|(_, (_, name))| ends.contains(&&name[..])).last()
            {
                whole.extend([&page[std::mem::replace(&mut copied, at)..at], "</", ended, ">"]);
                stack.truncate(index);
            }
        }
        if element.can_have_content() {
            stack.push((at, name));
            let open = open.clone();
            element.on_end_tag(end_tag!(move |_| {
                let mut stack = open.borrow_mut();
                if let Ok(index) = stack.binary_search_by_key(&at, |(start, _)| *start) {
                    stack.truncate(index);
                }
                Ok(())
            }))?;
        }
        Ok(())
    });
    html::scan(page, [on_element])?;
    Ok((whole + &page[copied..]).into())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_start_tag_ends_its_open_sibling() {
        for (page, whole) in [
            ("<ul><li>é<ol><li>b<LI>c</ol><li>d</ul>", "<ul><li>é<ol><li>b</li><LI>c</ol></li><li>d</ul>"),
            (
                "<table><tr><td><b>a<td>b<tr><th>c</table>",
                "<table><tr><td><b>a</td><td>b</tr><tr><th>c</table>",
            ),
            ("<p>a<br>b<div><p>c</div><hr>", "<p>a<br>b</p><div><p>c</div><hr>"),
            ("<p>a<script>'<p>'</script><!-- <p> -->", "<p>a<script>'<p>'</script><!-- <p> -->"),
        ] {
            assert_eq!(completed(page).unwrap(), whole);
        }
    }

    proptest! {
        #[test]
        fn nothing_is_added_but_end_tags(page in "(\u{feff}|é|<|</?(p|li|ul|td|tr|table|svg|script)>){0,20}") {
            let bare = |text: &str| OPTIONAL.iter().fold(text.to_owned(), |text, name| text.replace(&format!("</{name}>"), ""));
            prop_assert_eq!(bare(&completed(&page).unwrap()), bare(&page));
        }
    }
}
