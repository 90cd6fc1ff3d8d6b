use plimsoll_model::Invalid;
use proptest::prelude::*;

use super::*;

const SAMPLE: &str = r#"name: Wie viele Arbeiter – und wofür?
target: http://127.0.0.1:8080/${page}
start: ./server --workers "$workers"
parameters: {page: home}
options:
  timeout: 2s
  body: 1.10
  header: ["Authorization: Bearer ${env.TOKEN}", "X-Cost: $${5}"]
matrix:
  workers: [1, 04]
variants:
  kept:
  closed:
    options: {no-keepalive: true, timeout: 5}
    parameters: {page: "a;b $(c)", db_password: hunter2}
    measure: sweep
repeats: 4
require: [p99<200ms]
"#;

fn read_bytes(bytes: &[u8]) -> Result<Experiment, Invalid> {
    read("e.yaml", bytes, &|name| (name == "TOKEN").then(|| "t0ken".to_owned()))
}

fn error(from: &str, to: &str) -> String {
    assert!(SAMPLE.contains(from));
    read_bytes(SAMPLE.replace(from, to).as_bytes()).unwrap_err().to_string()
}

#[test]
fn variants_are_multiplied_by_the_matrix_and_inherit() {
    let experiment = read_bytes(SAMPLE.as_bytes()).unwrap();
    let names: Vec<_> = experiment.variants.iter().map(|variant| variant.name.as_str()).collect();
    assert_eq!(names, ["kept workers=1", "kept workers=04", "closed workers=1", "closed workers=04"]);

    let last = &experiment.variants[3];
    assert_eq!(
        (last.target.value.as_str(), last.target.place.as_str()),
        ("http://127.0.0.1:8080/a;b $(c)", "e.yaml:2:9")
    );
    let options: Vec<_> =
        last.options.iter().map(|(name, values)| format!("{name} {}", values.value.join("|"))).collect();
    assert_eq!(
        options,
        ["body 1.10", "header Authorization: Bearer t0ken|X-Cost: ${5}", "no-keepalive true", "timeout 5"]
    );
    assert_eq!(
        (last.measure, experiment.variants[0].measure, experiment.repeats),
        (Some(Measure::Sweep), None, Some(4))
    );
}

#[test]
fn commands_keep_their_text_and_results_lose_secrets() {
    let commands = &read_bytes(SAMPLE.as_bytes()).unwrap().variants[3].commands;
    assert_eq!(commands.start.as_deref(), Some(r#"./server --workers "$workers""#));
    assert_eq!([&commands.parameters["workers"], &commands.parameters["db_password"]], ["04", "hunter2"]);
    assert_eq!(commands.shown_parameters()["db_password"], "***");
}

#[test]
fn reads_the_same_however_it_was_saved() {
    let windows = format!("\u{feff}{}", SAMPLE.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [windows.as_bytes(), &utf16, SAMPLE.trim_end().as_bytes()] {
        assert_eq!(read_bytes(bytes), read_bytes(SAMPLE.as_bytes()));
    }
    assert!(
        read_bytes(b"name: a\ntarget: caf\xe9").unwrap_err().cause.starts_with("e.yaml:2: this is not UTF-8")
    );
}

#[test]
fn errors_name_the_place_and_the_remedy() {
    for (from, to, expected) in [
        (
            "repeats:",
            "repaets:",
            "e.yaml:17:1: \"repaets\" is not a key that belongs here; did you mean repeats?",
        ),
        ("    measure:", "    mesure:", "e.yaml:16:5: \"mesure\""),
        ("${page}", "${pgae}", "e.yaml:2:9: \"pgae\" is not a parameter; did you mean page?"),
        ("env.TOKEN", "env.NONE", "e.yaml:8:11: the environment variable \"NONE\" is not set"),
        ("repeats: 4", "repeats: 0", "e.yaml:17:10: 0 is out of range"),
        ("workers: [1, 04]", "PATH: [a, b]", "e.yaml:10:9: \"PATH\" cannot name a parameter"),
        ("[1, 04]", "[]", "e.yaml:10:12: workers has no values"),
        ("[1, 04]", "[1, 1]", "e.yaml: two variants are called"),
        ("workers: [1, 04]", "page: [a, b]", "e.yaml:10:9: page is in the matrix and in parameters too"),
        ("  kept:", "  closed:", "e.yaml:13:3:"),
        ("measure: sweep", "measure: speed", "e.yaml:16:14:"),
        ("timeout: 2s", "timeout:", "e.yaml:6:"),
        ("target: ", "#", "e.yaml: kept workers=1 has no target"),
    ] {
        assert!(error(from, to).starts_with(expected), "{}", error(from, to));
    }
    assert!(read_bytes(b"target: http://a.test/").unwrap_err().cause.contains("nothing to compare"));
    assert!(read_bytes(b"# nothing\n").unwrap_err().cause.contains("empty"));
}

#[test]
fn refuses_what_would_multiply_without_bound() {
    let matrix: String = ('a'..='z').map(|name| format!("{name}: [1, 2, 3]\n  ")).collect();
    assert!(error("workers: [1, 04]", &matrix).contains("over 256 variants"));

    let values = vec!["x"; 2_000].join(",");
    let aliases: String = (0..2_000).map(|index| format!("  o{index}: *many\n")).collect();
    let refused = error("  timeout: 2s\n", &format!("  o: &many [{values}]\n{aliases}"));
    assert!(refused.contains("too large") || refused.contains("limit"), "{refused}");
}

proptest! {
    #[test]
    fn damage_gives_an_experiment_or_an_error_with_a_place(at in 0..SAMPLE.len(), cut in 0..9usize, with in "[ -~\n\t]{0,4}") {
        let mut bytes = SAMPLE.as_bytes().to_vec();
        bytes.splice(at..(at + cut).min(SAMPLE.len()), with.bytes());
        match read_bytes(&bytes) {
            Ok(experiment) => prop_assert!(experiment.variants.len() >= 2),
            Err(invalid) => prop_assert!(invalid.cause.starts_with("e.yaml")),
        }
    }
}
