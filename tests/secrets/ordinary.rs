//! Values from the environment that look like any other number or word.

use plimsoll_model::result::CompareResult;

use crate::fixture::Fixture;

#[test]
fn a_short_value_becomes_its_template_and_garbles_nothing_else() {
    let fixture = Fixture::new();
    let experiment = "
target: http://127.0.0.1:${env.P}/login/bot${env.WORD}/${env.KIND}?n=${n}&v=${env.ONE}
matrix: {n: [1, 2]}
parameters: {secret_key_base: x}
options: {connections: '${env.ONE}', requests: 11}
repeats: 2
cooldown: 0
";
    fixture.write("e.yaml", experiment);
    let command = fixture.saving("compare e.yaml").env("P", &fixture.server.address.port().to_string());
    let exit = command.env("ONE", "1").env("WORD", "secret").env("KIND", "compare").exit();
    let result: CompareResult = serde_json::from_str(&fixture.outputs.read("json")).unwrap();
    let run = &result.variants[0].typical.as_ref().unwrap().measurement;
    assert_eq!(
        run.setup.steps[0].url,
        "http://127.0.0.1:${env.P}/login/bot${env.WORD}/${env.KIND}?n=1&v=${env.ONE}"
    );
    assert_eq!((&result.variants[0].name[..], run.requests.ok), ("n=1", 11));
    assert!(fixture.outputs.read("json").contains("secret_key_base") && !exit.stdout.contains("${env.ONE}"));
    assert_eq!(fixture.server.finish().requests[0].target, "/login/botsecret/compare?n=1&v=1");
}

#[test]
fn variants_keep_their_names_when_those_are_sent_as_credentials_are() {
    let fixture = Fixture::new();
    let options = "options: {connections: 1, requests: 2, header: 'X-Build: ${build}'}";
    fixture.write(
        "e.yaml",
        &format!("target: ORIGIN/login\nmatrix: {{build: [3f9a1c2e, 77b0d4aa]}}\n{options}"),
    );
    let exit = fixture.check("compare e.yaml --repeats 2 --cooldown 0");
    assert!(exit.stdout.contains(r#""build=77b0d4aa" against "build=3f9a1c2e""#));
    assert!(fixture.outputs.read("json").contains(r#""build": "77b0d4aa""#));
}
