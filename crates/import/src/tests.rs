//! What holds for every reader. What their plans send is tested against a server, in tests/tools.

use plimsoll_formats::plan::{self, Context, Overrides};
use proptest::prelude::*;

use super::*;

const SAMPLES: [(Kind, &str); 5] = [
    (
        Kind::Jmx,
        r#"<jmeterTestPlan><hashTree><TestPlan/><hashTree>
<ThreadGroup><stringProp name="ThreadGroup.num_threads">${__P(users,2)}</stringProp></ThreadGroup><hashTree>
<HTTPSamplerProxy testname="a"><stringProp name="HTTPSampler.domain">a.test</stringProp>
<stringProp name="HTTPSampler.path">/é/${__Random(1,${__P(most,9)})}</stringProp></HTTPSamplerProxy><hashTree/>
</hashTree></hashTree></hashTree></jmeterTestPlan>"#,
    ),
    (
        Kind::Taurus,
        "execution:\n- {concurrency: 2, ramp-up: 1m, steps: 2, scenario: a}\nscenarios:\n  a:\n    variables: {n: 007}\n    \
         requests:\n    - if: '${n} > 1'\n      then: ['http://a.test/é/${n}']\n",
    ),
    (
        Kind::Har,
        "{\"log\": {\"entries\": [\n{\"request\": {\"method\": \"GET\", \"url\": \"http://a.test/é\"}}]}}",
    ),
    (Kind::Curl, "curl -sXPUT \"http://a.test/é\" \\\n -H 'A: b' -d $'x\\ty'\n"),
    (Kind::UrlList, "H=a.test\n$H/é\n${H}/p POST -T text/plain; $5\n"),
];

fn no_files(path: &str, _: u64) -> Result<Vec<u8>, Invalid> {
    Err(Invalid::new(format!("there is no {path}"), "add it"))
}

pub(crate) const SOURCES: Sources = Sources {
    files: &no_files,
    environment: &|_| None,
    properties: &[],
    variables: &[],
    hosts: &[],
    has_base: false,
    page: false,
};

fn translated(kind: Kind, text: &str) -> Result<Translation, Invalid> {
    translate(kind, "file", text.as_bytes(), SOURCES)
}

#[test]
fn each_makes_a_plan_that_reads_and_is_the_same_as_windows_saves_it() {
    for (kind, text) in SAMPLES {
        let Translation { plan, places, .. } = translated(kind, text).unwrap();
        assert_eq!(places.len(), plan.lines().count());
        let context = Context { environment: &|_| None, files: &no_files, overrides: &Overrides::default() };
        assert_eq!(plan::read("plan", plan.as_bytes(), &context).err(), None, "{plan}");
        assert_eq!(translated(kind, &format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap().plan, plan);
    }
}

#[test]
fn a_missing_file_is_warned_of_and_still_named() {
    let Translation { plan, remarks, .. } = translated(Kind::UrlList, "a.test/ POST <body.json").unwrap();
    assert!(plan.contains("file: body.json"));
    assert_eq!(Vec::from_iter(remarks.iter().map(|remark| remark.severity)), [Severity::MissingFile]);
}

#[test]
fn assets_that_would_come_twice_are_warned_of() {
    let plan = "execution:\n- scenario:\n    requests: [http://a.test/, http://a.test/site.css]";
    assert!(
        translated(Kind::Taurus, plan).unwrap().remarks.iter().any(|remark| remark.cause.contains("twice"))
    );
}

proptest! {
    #[test]
    fn a_damaged_file_is_refused_with_its_name_or_gives_sound_yaml(
        (kind, text) in prop::sample::select(&SAMPLES[..]),
        at in any::<prop::sample::Index>(),
        cut in 0..4_usize,
        put in r#"[-$%{}()\[\]<>'"\\,:;#&*= \n09aé]{0,3}"#,
    ) {
        let mut letters: Vec<char> = text.chars().collect();
        let at = at.index(letters.len() - cut);
        letters.splice(at..at + cut, put.chars());
        match translated(kind, &String::from_iter(letters)) {
            Ok(Translation { plan, .. }) => {
                prop_assert!(plimsoll_formats::yaml::read::<serde_json::Value>("plan", &plan).is_ok(), "{plan}");
            }
            Err(invalid) => prop_assert!(invalid.to_string().contains("file"), "{invalid}"),
        }
    }
}

#[test]
fn a_file_that_jmeter_reads_into_a_text_is_decoded_as_it_says() {
    let jmx = SAMPLES[0].1.replace("${__Random(1,${__P(most,9)})}", "${__FileToString(name.txt,ISO-8859-1)}");
    let sources = Sources { files: &|_, _| Ok(b"ren\xe9e".to_vec()), ..SOURCES };
    let plan = translate(Kind::Jmx, "file", jmx.as_bytes(), sources).unwrap().plan;
    assert!(plan.contains("renée") || plan.contains("ren%C3%A9e"), "{plan}");
}
