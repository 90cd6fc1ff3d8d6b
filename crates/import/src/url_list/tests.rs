use super::*;
use crate::tests::SOURCES;

fn urls(text: &str, sources: Sources) -> Result<Vec<String>, String> {
    let mut plan = read("f", text, sources, &mut Remarks::default()).map_err(|invalid| invalid.cause)?;
    let requests = builder::requests_in(&mut plan.scenarios[0].steps);
    Ok(requests.iter().map(|request| format!("{}{}", request.origin, request.path)).collect())
}

#[test]
fn with_a_base_a_line_that_names_no_host_is_a_path() {
    let text = "docs/start\nhome.html?a=http://b\n./x.png\n?page=2\na.test/y\n\"/z?a,b\"";
    assert_eq!(
        urls(text, Sources { has_base: true, ..SOURCES }).unwrap(),
        ["/docs/start", "/home.html?a=http://b", "/x.png", "/?page=2", "http://a.test/y", "/z?a,b"]
    );
}

#[test]
fn a_line_that_is_not_a_url_is_named() {
    for line in [
        "FIXME",
        "docs/start",
        "notes.md",
        "$SITE/a",
        "POST",
        "/a post b=1",
        "PUT /a {}",
        "/a /b HTTP/1.1",
        "/a\t200",
    ] {
        assert!(urls(&format!("/\n{line}"), SOURCES).unwrap_err().starts_with("f:2: "), "{line}");
    }
    assert!(urls("/\nTODO", SOURCES).unwrap_err().starts_with("f:2: a lone word is no host"));
    assert!(urls("add more here", Sources { has_base: true, ..SOURCES }).is_err());
}

#[test]
fn the_environment_is_used_only_in_brackets_and_stays_a_template() {
    let environment = &|name: &str| Some(if name == "SITE" { "http://a.test" } else { "secret" }.to_owned());
    let given = [("n".to_owned(), "7".to_owned())];
    let text = "K=${KEY}\nn=1\n/a?$top=1&p=$PATH&k=$K&n=$n\n$(SITE)/\\${b}";
    assert_eq!(
        urls(text, Sources { environment, variables: &given, ..SOURCES }).unwrap(),
        ["/a?$top=1&p=$PATH&k=${env.KEY}&n=${n}", "${raw(env.SITE)}/$${b}"]
    );
}
