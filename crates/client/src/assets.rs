//! Finds the assets that a browser would fetch to show a page.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::rc::Rc;
use std::sync::Arc;

use cssparser::{Parser, ParserInput, Token};
use encoding_rs::{Encoding, UTF_8};
use lol_html::html_content::Element;
use lol_html::{element, end_tag, text};
use plimsoll_model::plan::Target;

use crate::body::Body;
use crate::problem::Problem;
use crate::{html, link};

/// The most assets that one page may have, those of its style sheets included.
pub(crate) const MAX_ASSETS: usize = 2_000;
/// The most that one body may link to, before any are filtered out.
const MAX_LINKS: usize = 100_000;
const MAX_MEMOIZED: usize = 20_000;
const MAX_CSS_DEPTH: u32 = 64;

/// How a response is parsed for links to assets.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum ParseAs {
    Nothing,
    Html,
    Css,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Asset {
    pub target: Target,
    pub parse_as: ParseAs,
}

/// Memoizes its results: under load the same page arrives again and again, and hashing it costs far less than decoding and parsing it.
#[derive(Default)]
pub(crate) struct AssetFinder {
    hasher: RandomState,
    known: HashMap<u64, Arc<[Asset]>>,
    /// This thread's empty list. `Arc::default` gives a global one, whose reference count threads would contend for.
    none: Option<Arc<[Asset]>>,
    memoized: usize,
}

impl AssetFinder {
    pub fn find(&mut self, parse_as: ParseAs, at: &Target, body: &Body) -> Result<Arc<[Asset]>, Problem> {
        if parse_as == ParseAs::Nothing || (parse_as == ParseAs::Html && !body.response.may_have_type("html"))
        {
            return Ok(self.none.get_or_insert_with(|| Arc::from([])).clone());
        }
        let labels = ["content-type", "content-encoding"].map(|name| body.response.values(name).last());
        let key = self.hasher.hash_one((parse_as, at, labels, body.response.raw_body()));
        if let Some(assets) = self.known.get(&key) {
            return Ok(assets.clone());
        }
        let read = if parse_as == ParseAs::Html { in_html } else { in_css };
        let assets: Arc<[Asset]> = read(body.text()?, at, body.encoding().unwrap_or(UTF_8))?.into();
        if self.memoized > MAX_MEMOIZED {
            (self.known, self.memoized) = (HashMap::new(), 0);
        }
        self.memoized += assets.len() + 20;
        self.known.insert(key, assets.clone());
        Ok(assets)
    }
}

type Link = (String, ParseAs);

fn resolve(links: Vec<Link>, base: &Target, encoding: &'static Encoding) -> Result<Vec<Asset>, Problem> {
    let mut seen = std::collections::HashSet::new();
    let named =
        links.into_iter().filter(|(link, _)| !link.trim().is_empty() && !link.trim().starts_with('#'));
    let asset = |(link, parse_as): Link| {
        Some(Asset { target: base.join(&link::from_document(&link, encoding))?, parse_as })
    };
    let distinct = named.filter_map(asset).filter(|asset| seen.insert(asset.target.clone()));
    let assets: Vec<Asset> = distinct.take(MAX_LINKS + 1).collect();
    if assets.len() > MAX_LINKS {
        return Err(Problem::check(format!("the body names more than {MAX_LINKS} assets")));
    }
    Ok(assets)
}

fn in_html(page: &str, at: &Target, encoding: &'static Encoding) -> Result<Vec<Asset>, Problem> {
    let (links, base, css) = (RefCell::new(Vec::new()), RefCell::new(None), RefCell::new(String::new()));
    let (templates, css_problem) = (Rc::new(Cell::new(0_u32)), Cell::new(None));
    let read_css = |css: &str| match css_links(css) {
        Ok(found) => links.borrow_mut().extend(found),
        Err(problem) => css_problem.set(Some(problem)),
    };
    let on_element = element!("*", |element| {
        let name = element.tag_name();
        if name == "template" && element.can_have_content() {
            templates.set(templates.get() + 1);
            let templates = templates.clone();
            element.on_end_tag(end_tag!(move |_| {
                templates.set(templates.get() - 1);
                Ok(())
            }))?;
        } else if name == "base" && base.borrow().is_none() {
            *base.borrow_mut() = html::attribute(element, "href").and_then(|href| at.join(&href));
        } else if templates.get() == 0 {
            links.borrow_mut().extend(link_of(&name, element));
            html::attribute(element, "style").into_iter().for_each(|style| read_css(&style));
        }
        Ok(())
    });
    let on_style = text!("style", |chunk| {
        css.borrow_mut().push_str(chunk.as_str());
        if chunk.last_in_text_node() {
            read_css(&css.take());
        }
        Ok(())
    });
    html::scan(page, [on_element, on_style])?;
    css_problem.take().map_or(Ok(()), Err)?;
    resolve(links.into_inner(), base.into_inner().as_ref().unwrap_or(at), encoding)
}

fn link_of(name: &str, element: &Element) -> Option<Link> {
    let get = |name| html::attribute(element, name);
    let has_token = |name, words: &[&str]| {
        get(name).is_some_and(|value| {
            value.to_ascii_lowercase().split_whitespace().any(|word| words.contains(&word))
        })
    };
    let link = match name {
        "link" if has_token("rel", &["stylesheet"]) => return Some((get("href")?, ParseAs::Css)),
        "link" if has_token("rel", &["preload"]) && has_token("as", &["style"]) => {
            return Some((get("href")?, ParseAs::Css));
        }
        "link" if has_token("rel", &["icon", "preload", "modulepreload"]) => get("href"),
        "script" if element.has_attribute("nomodule") => None,
        "script" | "iframe" | "frame" | "embed" => get("src"),
        "img" => get("src")
            .or_else(|| Some(get("srcset")?.split_whitespace().next()?.trim_end_matches(',').to_owned())),
        "input" if has_token("type", &["image"]) => get("src"),
        "video" => get("poster"),
        "object" => get("data"),
        _ => None,
    };
    link.map(|link| (link, ParseAs::Nothing))
}

fn in_css(sheet: &str, at: &Target, encoding: &'static Encoding) -> Result<Vec<Asset>, Problem> {
    resolve(css_links(sheet)?, at, encoding)
}

fn css_links(css: &str) -> Result<Vec<Link>, Problem> {
    links_in_block(&mut Parser::new(&mut ParserInput::new(css)), 0)
}

fn links_in_block(parser: &mut Parser, depth: u32) -> Result<Vec<Link>, Problem> {
    if depth > MAX_CSS_DEPTH {
        return Err(Problem::check(format!("the CSS is nested more than {MAX_CSS_DEPTH} levels deep")));
    }
    let mut links = Vec::new();
    let mut rule = String::new();
    while let Ok(token) = parser.next().cloned() {
        let link = match token {
            Token::AtKeyword(ref name) => {
                rule = name.to_ascii_lowercase();
                continue;
            }
            Token::UnquotedUrl(link) => Some(link.to_string()),
            Token::QuotedString(link) if rule == "import" => Some(link.to_string()),
            Token::Function(name) if name.eq_ignore_ascii_case("url") => {
                let inner = |parser: &mut Parser| Ok(parser.expect_string().map(ToString::to_string).ok());
                parser.parse_nested_block::<_, _, ()>(|parser| inner(parser)).ok().flatten()
            }
            Token::Function(_) | Token::CurlyBracketBlock => {
                let mut inner = Ok(Vec::new());
                // cssparser's own error has_token only that the walk left some of the block css_problem.
                let _ = parser.parse_nested_block::<_, _, ()>(|parser| {
                    inner = links_in_block(parser, depth + 1);
                    Ok(())
                });
                let inner = inner?;
                links.extend(if rule == "font-face" { best_font(inner) } else { inner });
                None
            }
            _ => None,
        };
        match std::mem::take(&mut rule).as_str() {
            "namespace" => {}
            "import" => links.extend(link.map(|link| (link, ParseAs::Css))),
            _ => links.extend(link.map(|link| (link, ParseAs::Nothing))),
        }
    }
    Ok(links)
}

/// A font is listed in several formats, of which a browser fetches one.
fn best_font(sources: Vec<Link>) -> Vec<Link> {
    let rank =
        |(link, _): &Link| [".woff2", ".woff", ".ttf", ".otf"].iter().position(|kind| link.contains(kind));
    sources.into_iter().min_by_key(|source| rank(source).unwrap_or(usize::MAX)).into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paths(assets: Vec<Asset>) -> Vec<String> {
        assets.iter().map(|asset| asset.target.path_and_query().to_owned()).collect()
    }

    fn here() -> Target {
        "http://a.test/dir/page".parse().unwrap()
    }

    #[test]
    fn only_what_a_browser_fetches_is_an_asset() {
        let page = r#"<!-- <img src=old.png> --><meta name=keywords content="a,b.png"><a href=next>n</a>
            <link rel=canonical href=/c><link rel=dns-prefetch href=//b.test><noscript><img src=n.png></noscript>
            <script src='r.php?js=lib/j.js'></script><script>var s = "<img src=js.png>"</script>
            <template><img src=t.png></template><img src=""><img src="data:image/png;base64,AA">"#;
        assert_eq!(paths(in_html(page, &here(), UTF_8).unwrap()), ["/dir/r.php?js=lib/j.js"]);
    }

    #[test]
    fn each_asset_is_resolved_against_the_base_and_listed_once() {
        let page = r#"<base href=/b/><LINK REL="Shortcut Icon" HREF=i.ico><link rel=stylesheet href="s.css?a=1&amp;b=2">
            <img src=" x.png#1"><img src=x.png><img srcset="y.png 1x, z.png 2x">
            <style>p { background: url(bg.png) }</style><p style="background: url('/p.png')">"#;
        assert_eq!(
            paths(in_html(page, &here(), UTF_8).unwrap()),
            ["/b/i.ico", "/b/s.css?a=1&b=2", "/b/x.png", "/b/y.png", "/b/bg.png", "/p.png"]
        );
    }

    #[test]
    fn a_style_sheet_names_imports_images_and_one_file_of_each_font() {
        let sheet = r#"@import "a.css"; @import url(b.css); @namespace url(http://w3.test/); /* url(no.png) */
            @media print { p::after { content: "url(no.png)"; background: URL( "../c.png" ), url(#m) } }
            @font-face { src: url(f.eot); src: url(f.woff) format("woff"), url(f.woff2) }"#;
        let assets = in_css(sheet, &here(), UTF_8).unwrap();
        assert_eq!(assets.iter().filter(|asset| asset.parse_as == ParseAs::Css).count(), 2);
        assert_eq!(paths(assets), ["/dir/a.css", "/dir/b.css", "/c.png", "/dir/f.woff2"]);
    }

    #[test]
    fn what_cannot_be_read_to_its_end_is_a_failure() {
        let deep = "a{".repeat(100_000);
        assert!(in_css(&deep, &here(), UTF_8).unwrap_err().message.contains("nested"));
        assert!(in_html(&format!("<style>{deep}</style>"), &here(), UTF_8).is_err());
        let many: String = (0..2 * MAX_ASSETS).map(|n| format!("<img src={n}>")).collect();
        assert_eq!(in_html(&many, &here(), UTF_8).unwrap().len(), 2 * MAX_ASSETS);
    }
}
