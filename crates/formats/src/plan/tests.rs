use std::time::Duration;

use plimsoll_model::Invalid;
use plimsoll_model::plan::Load;
use plimsoll_model::plan::script::{Condition, Fetch, Step, Think};
use plimsoll_model::plan::template::{Escape, Part, Template};
use proptest::prelude::*;

use super::*;

fn read_with(text: &str, overrides: &Overrides) -> Result<PlanFile, String> {
    let files = |path: &str, _| match path {
        "accounts.csv" => Ok(b"user,password\nann,x\n".to_vec()),
        "a.png" => Ok(b"PNG".to_vec()),
        _ => Err(Invalid::new("there is no such file", "check the path").at(path)),
    };
    let environment = |name: &str| (name == "ODD").then(|| "a&\"b/".to_owned());
    read("p.yaml", text.as_bytes(), &Context { environment: &environment, files: &files, overrides })
        .map_err(|e| e.to_string())
}

fn plan(text: &str) -> Result<PlanFile, String> {
    read_with(&format!("base: http://a.test\n{text}"), &Overrides::default())
}

fn fetch(step: &str) -> Fetch {
    plan(&format!("steps:\n- {step}")).unwrap().script.fetches()[0].clone()
}

fn text(template: &Template) -> String {
    let of_part = |part: &Part| match part {
        Part::Bytes(bytes) => String::from_utf8_lossy(bytes).into_owned(),
        Part::Slot(_, escape) => format!("<{escape:?}>"),
    };
    template.parts().iter().map(of_part).collect()
}

#[test]
fn a_plan_of_the_first_format_is_read_whole() {
    let PlanFile { script, load, requirements, .. } =
        read_with(include_str!("format-1.yaml"), &Overrides::default()).unwrap();
    assert_eq!(load, Some(Load::rate(200.0, 1_000, Duration::from_secs(30))));
    let weights: Vec<_> =
        script.scenarios.iter().map(|scenario| (&scenario.name[..], scenario.weight)).collect();
    assert_eq!(weights, [("visitor", 9.0), ("member", 1.0), ("editor", 0.1)]);
    assert_eq!(
        script.scenarios[0].steps[1],
        Step::Think(Think::Uniform(Duration::from_secs(1)..=Duration::from_secs(3)))
    );
    assert_eq!(
        (script.fetches().len(), &script.variables[..]),
        (7, &["token".to_owned(), "state".to_owned()][..])
    );
    assert_eq!(
        requirements.iter().map(ToString::to_string).collect::<Vec<_>>(),
        ["p95<200ms", "vote: errors=0", "editor/upload: p99<2s", "editor: max<9s"]
    );
}

#[test]
fn the_synonyms_of_the_first_format_mean_the_same() {
    let with = |users: &str, order: &str, steps: &str| {
        let PlanFile { script, load, .. } = plan(&format!(
            "load: {{{users}: 3}}\ndata: {{a: {{file: accounts.csv, order: {order}}}}}\n\
             steps:\n- if: 50%\n  {steps}:\n  - get: /"
        ))
        .unwrap();
        (script, load)
    };
    assert_eq!(with("connections", "in-order", "then"), with("users", "sequential", "steps"));
}

#[test]
fn a_value_is_escaped_for_its_context() {
    let body = |step: &str| text(&fetch(&format!("{{post: /, {step}}}")).body.unwrap());
    assert_eq!(
        text(&fetch("get: '/${env.ODD}/${raw(env.ODD)}?q=${uuid()}'").url),
        "http://a.test/a%26%22b%2F/a&\"b/?q=<Percent>"
    );
    assert_eq!(
        body("form: {'a b': '${env.ODD} é', n: 007, l: [1, 2]}"),
        "a%20b=a%26%22b%2F%20%C3%A9&n=007&l=1&l=2"
    );
    assert_eq!(
        body(r#"json: {z: '"${env.ODD}', a: [1.5, true, null, '${raw(sequence())}', '$${x}']}"#),
        r#"{"z":"\"a&\"b/","a":[1.5,true,null,<None>,"${x}"]}"#
    );
    assert_eq!(body(r#"body: '{"a\"": "${user()}", "n": ${user()}}'"#), r#"{"a\"": "<Json>", "n": <None>}"#);
    assert_eq!(body("body: '<a>${env.ODD}</a>'"), "<a>a&amp;&quot;b/</a>");
    assert!(
        body("multipart: {t: '${user()}', f: {file: a.png}}")
            .contains("filename=\"a.png\"\r\nContent-Type: image/png\r\n\r\nPNG\r\n--")
    );
}

#[test]
fn a_placeholder_at_the_start_of_a_url_is_a_link() {
    let script =
        plan("steps:\n- {get: /, extract: {next: {header: Link}}}\n- get: '${next}'").unwrap().script;
    assert!(matches!(script.fetches()[1].url.parts(), [Part::Slot(_, Escape::None)]));
}

#[test]
fn the_command_lines_base_takes_every_request() {
    let overrides = Overrides { base: "http://127.0.0.1:81".parse().ok(), ..Overrides::default() };
    let written = "base: https://a.test/wiki/\nsteps: [{get: /x}, {get: 'http://b.test/y?${uuid()}'}]";
    let script = read_with(written, &overrides).unwrap().script;
    let urls: Vec<_> = script.fetches().iter().map(|fetch| text(&fetch.url)).collect();
    assert_eq!(urls, ["http://127.0.0.1:81/wiki/x", "http://127.0.0.1:81/y?<Percent>"]);
    assert_eq!(
        [script.origins.named.len(), script.origins.allowed.len(), script.origins.moved.len()],
        [1, 0, 2]
    );
}

#[test]
fn an_inherited_header_begins_when_its_variable_has_a_value() {
    let script = plan("auth: {bearer: '${t}'}\nsteps:\n- {post: /in, extract: {t: {json: t}}}\n- get: /")
        .unwrap()
        .script;
    let sent: Vec<_> = script
        .fetches()
        .iter()
        .map(|fetch| fetch.headers.iter().any(|(name, _)| name == "Authorization"))
        .collect();
    assert_eq!(sent, [false, true]);
    assert!(
        plan("auth: {bearer: '${t}'}\nsteps: [{get: /}]")
            .unwrap_err()
            .starts_with("p.yaml:2:7: the variable \"t\"")
    );
}

#[test]
fn a_condition_is_split_where_it_was_written() {
    let script = plan("steps: [{if: '${choose(a<b)} != \"x > y\"', steps: [{get: /}]}]").unwrap().script;
    let Step::If { condition: Condition::Not(inner), .. } = &script.scenarios[0].steps[0] else { panic!() };
    assert!(matches!(&**inner, Condition::Compare(_, _, right) if text(right) == "x > y"));
}

#[test]
fn a_mistake_is_named_with_its_place_and_a_remedy() {
    for (written, expected) in [
        (
            "steps:\n  - get: /\n    expct: {}",
            "p.yaml:4:5: \"expct\" is not a key that belongs here; did you mean expect?",
        ),
        ("steps:\n  - get: /${tokn}", "p.yaml:3:10: the variable \"tokn\" is not known here"),
        ("steps:\n  - set: {token: a}\n  - get: /${tokn}", "did you mean token?"),
        ("steps:\n  - get: /${env.NONE}", "the environment has no NONE"),
        ("steps:\n  - get: /${uid()}", "did you mean uuid?"),
        ("steps:\n  - get: /${random(9, 1)}", "the smaller first"),
        ("steps:\n  - get: /\n    think: 1s", "p.yaml:3:5: get and think are in one step"),
        ("steps:\n  - think: 1s", "send no request"),
        ("steps:\n  - {get: /, headers: {A: \"b\\nc\"}}", "line break"),
        ("steps:\n  - {post: /, file: gone.bin}", "p.yaml:3:21: gone.bin: there is no such file"),
        ("steps:\n  - {post: /, form: {a: b}, json: {}}", "more than one body"),
        ("steps:\n  - {get: /, expect: {status: 20}}", "\"20\" is not a status"),
        ("steps:\n  - get: 'http://${uuid()}.test/'", "the host must be known"),
        (
            "data: {a: {file: accounts.csv}}\nsteps: [{get: '/${a.usr}'}]",
            "no column \"usr\"; did you mean user?",
        ),
        ("load: {users: many}\nsteps: [{get: /}]", "p.yaml:2:15: \"many\" is not a whole number"),
        ("format: 2\nsteps: [{get: /}]", "newer plimsoll"),
        (
            "scenarios: {a: {steps: [{set: {v: 1}}, {get: /}]}, b: {steps: [{get: '/${v}'}]}}",
            "\"v\" is not known here",
        ),
    ] {
        let message = plan(written).unwrap_err();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn aliases_cannot_multiply_without_bound() {
    let levels = (1..12).map(|n| format!("      l{n}: &l{n} [{}]\n", format!("*l{},", n - 1).repeat(9)));
    let bomb = format!("steps:\n  - post: /\n    json:\n      l0: &l0 [x]\n{}", levels.collect::<String>());
    assert!(plan(&bomb).unwrap_err().contains("alias"));
}

proptest! {
    #[test]
    fn any_value_comes_back_out_of_a_json_body(value in "\\PC{0,12}[\"\\\\\n${}]{0,4}") {
        let overrides = Overrides { variables: vec![("v".to_owned(), value.clone())], ..Overrides::default() };
        let script = read_with("steps: [{post: 'http://a.test/', json: {k: '${v}'}}]", &overrides).unwrap().script;
        let sent: serde_json::Value = serde_json::from_slice(script.fetches()[0].body.as_ref().unwrap().beginning()).unwrap();
        prop_assert_eq!(sent["k"].as_str(), Some(&value[..]));
    }

    #[test]
    fn escaped_text_is_sent_as_it_is(written in "[a${}é() ]{0,12}") {
        // As a condition it may be refused, but must not panic.
        let _ = plan(&format!("steps: [{{if: '{written}', steps: [{{get: /}}]}}]"));
        let body = fetch(&format!("{{post: /, body: '{}'}}", crate::template::escape(&written))).body.unwrap();
        prop_assert_eq!(body.fixed(), Some(written.as_bytes()));
    }
}
