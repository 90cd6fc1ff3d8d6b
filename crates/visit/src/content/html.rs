//! Streams HTML past handlers.

use std::borrow::Cow;

use lol_html::html_content::Element;
use lol_html::{ElementContentHandlers, HtmlRewriter, MemorySettings, Selector, Settings};

/// Room for some 300,000 elements that are open at once. A body of nothing but `<div>` would take a gigabyte.
const MOST_MEMORY: usize = 64 << 20;

pub(super) fn scan<'s, 'h>(
    html: &str,
    handlers: impl IntoIterator<Item = (Cow<'s, Selector>, ElementContentHandlers<'h>)>,
) {
    let settings = Settings::new()
        .with_strict(false)
        .with_memory_settings(MemorySettings::new().with_max_allowed_memory_usage(MOST_MEMORY));
    let mut reader = HtmlRewriter::new(
        handlers.into_iter().fold(settings, Settings::append_element_content_handler),
        |_: &[u8]| (),
    );
    // A handler has seen enough, or the memory is used up. Either way the reading ends there.
    let _ = reader.write(html.as_bytes()).and_then(|()| reader.end());
}

/// The attribute with its character references resolved.
pub(super) fn attribute(element: &Element, name: &str) -> Option<String> {
    element.get_attribute(name).map(|value| html_escape::decode_html_entities(&value).into_owned())
}

#[cfg(test)]
mod tests {
    use lol_html::element;

    use super::*;

    #[test]
    fn endless_nesting_is_read_only_so_far() {
        let mut elements = 0;
        let count = element!("*", |_| {
            elements += 1;
            Ok(())
        });
        scan(&"<b>".repeat(2_000_000), [count]);
        assert!((300_000..1_000_000).contains(&elements), "{elements}");
    }
}
