//! Each command, with each way that a secret can enter it.

use std::fs::{self, File};
use std::io::{Read as _, Write as _};
use std::net::TcpStream;

use plimsoll_model::result::CompareResult;
use rustix::process::Signal;
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{Winsize, tcsetwinsize};

use crate::fixture::{Fixture, assert_clean, files_in};
use crate::support::{Port, wait_until};

const TYPED: &str = "-H X-Tenant:Zq7MarkHeader -H Cookie:s=Zq7MarkCookie -b password=Zq7MarkBody \
                     http://ann:Zq7MarkLogin@ADDRESS/a?api_key=Zq7MarkQuery";

const PLAN: &str = r#"
base: ORIGIN
variables: {mine: "${env.TOK}", given: none, api_token: Zq7MarkVariable}
data: {accounts: {file: accounts.csv}}
on_error: continue
steps:
  - get: /login?token=Zq7MarkQuery&access_token=${env.TOK}
    extract: {h: {json: $.handle}, item: {json: $.item}}
  - post: /bot${env.ODD}/${mine}/${given}/${h}/${accounts.word}?item=${item}&v=${base64(env.TOK)}&u=${upper(env.TOK)}
    json: {handle: "${h}", note: Zq7MarkBody, pin: 1, odd: "${env.ODD}"}
    auth: {bearer: "${h}"}
    expect: {contains: "${env.TOK}!"}
  - post: /form
    form: {user: "${accounts.user}", password: "${accounts.password}", odd: "${env.ODD}"}
    auth: {user: ann, password: "${env.ODD}"}
  - get: /loop/${env.TOK}/${h}/${api_token}?v=${accounts.word}
    auth: {user: ann, password: Zq7MarkAuth}
    headers: {X-Tenant: Zq7MarkHeader, Cookie: s=Zq7MarkCookie}
  - page: /page/${env.TOK}/${h}?v=${accounts.word}
"#;

fn with_plan() -> Fixture {
    let fixture = Fixture::new();
    fixture.write("plan.yaml", PLAN);
    fixture.write("accounts.csv", "user,password,word\nann,Zq7MarkPassword,Zq7MarkCell\n");
    fixture
}

#[test]
fn a_url_and_its_options() {
    let fixture = Fixture::new();
    for command in ["run -n 2", "run -n 1 --debug", "run -n 2 --on local", "sweep -c 1,2 -n 2"] {
        fixture.check(&format!("{command} {TYPED}"));
    }
    fixture.check(&format!("capacity --trial 200ms --max-rate 10 {TYPED}"));
    fixture.check(&format!("compare -c 1 -n 2 --repeats 2 --cooldown 0 {TYPED} ORIGIN/${{env.TOK}}"));
    fixture.check("run -n 1 --base http://ann:Zq7MarkBase@ADDRESS /a?token=Zq7MarkPath");
    fixture.check("run -n 1 curl~-u~ann:Zq7MarkCurl~ORIGIN/$TOK");
    fixture.assert_sent("Header Cookie Body Login Query Environment Base Path Curl");
}

#[test]
fn the_events_of_verbose() {
    let fixture = with_plan();
    fixture.write("Zq7MarkEnvironment.yaml", "base: ORIGIN\nsteps: [{get: /login}]");
    fixture.write("e.yaml", "target: ${env.TOK}.yaml\nmatrix: {api_token: [Zq7MarkFirst, Zq7MarkSecond]}");
    let exit = fixture.check("compare e.yaml --verbose -c 1 -n 2 --repeats 2 --cooldown 0");
    assert!(exit.stderr.lines().any(|line| line.contains("DEBUG") && line.contains("${env.TOK}.yaml")));
    for target in [TYPED, "plan.yaml --var given=Zq7MarkVar", "plan.yaml --on local"] {
        assert!(fixture.check(&format!("run --verbose -c 1 -n 2 {target}")).stderr.contains("DEBUG"));
    }
}

#[test]
fn a_plan() {
    let fixture = with_plan();
    for command in ["run -c 1 -n 2", "run -c 1 -n 2 --on local", "sweep -c 1,2 -n 2"] {
        fixture.check(&format!("{command} plan.yaml --var given=Zq7MarkVar"));
        assert!(fixture.outputs.read("json").contains("/bot${env.ODD}/") || command.starts_with("sweep"));
    }
    let exit = fixture.check("run --debug plan.yaml --var given=Zq7MarkVar");
    for shown in
        ["access_token=${env.TOK}", "/bot${env.ODD}/", "\"handle\":\"${h}\"", "item = 42", "\"pin\":1"]
    {
        assert!(exit.stderr.contains(shown), "{shown}");
    }
    fixture.assert_sent(
        "Query Environment Var Extracted Cell Password Body Auth Header Cookie SetCookie %20a%2Fb",
    );
}

const EXPERIMENT: &str = r#"
target: ORIGIN/bot${env.TOK}/${api_token}?n=${n}&v=${env.ODD}
matrix: {n: [1], api_token: [Zq7MarkFirst, Zq7MarkSecond]}
parameters:
  secret_key_base: Zq7Mark1
  db_passwd: Zq7Mark2
  pgpassword: Zq7Mark3
  api_token_prod: Zq7Mark4
  who: Zq7MarkSentAsBearer
  dsn: host=db password=Zq7Mark5
  url: postgres://ann:Zq7Mark6@db/shop
options: {connections: 1, requests: 2, header: ["Accept: ${env.TOK}", "X-Key: Zq7MarkOption", "Authorization: Bearer ${who}"], body: "${env.TOK}"}
repeats: 2
cooldown: 0
"#;

#[test]
fn an_experiment() {
    let fixture = Fixture::new();
    fixture.write("e.yaml", EXPERIMENT);
    assert_eq!(fixture.check("compare e.yaml").code, Some(0));
    let result: CompareResult = serde_json::from_str(&fixture.outputs.read("json")).unwrap();
    let names: Vec<_> = result.variants.iter().map(|variant| &variant.name[..]).collect();
    assert_eq!(names, ["n=1 api_token=*** (1)", "n=1 api_token=*** (2)"]);
    let setup = &result.variants[0].typical.as_ref().unwrap().measurement.setup;
    assert!(setup.steps[0].url.ends_with("/bot${env.TOK}/${api_token}?n=1&v=${env.ODD}"), "{setup:?}");
    assert!(fixture.outputs.read("json").contains("host=db password=***"));

    // What was saved can be compared, and made into reports.
    for name in ["a.json", "b.json"] {
        fixture.write(name, &fixture.outputs.read("json"));
    }
    fixture.check("compare a.json b.json");
    fixture.check("report a.json");
    fixture.assert_sent("Environment First Second Option");
}

#[test]
fn a_long_secret_is_masked_before_a_name_is_shortened() {
    let fixture = Fixture::new();
    let options = "options: {connections: 1, requests: 1, follow: true}\nrepeats: 2\ncooldown: 0";
    fixture.write("e.yaml", &format!("target: ORIGIN/${{env.LONG}}\nmatrix: {{n: [1, 2]}}\n{options}"));
    let exit =
        fixture.saving("compare e.yaml").env("LONG", &format!("Zq7MarkLong{}", "x1".repeat(200))).exit();
    fixture.assert_clean(&exit);
    fixture.assert_sent("Long");
}

#[test]
fn the_output_and_the_text_of_commands() {
    let fixture = Fixture::new();
    let commands = r#"
target: ORIGIN/login
options: {connections: 1, requests: 2}
repeats: 2
cooldown: 0
variants:
  a: {reset: echo Zq7MarkQuiet}
  b: {reset: 'echo "mysql -pZq7MarkSaid Bearer $TOK"; false'}
  c: {start: nosuchcommand-Zq7MarkText, ready: "false"}
"#;
    fixture.write("e.yaml", commands);
    let exit = fixture.check("compare e.yaml");
    let crash = "crash: {at: 100ms, run: 'echo Zq7MarkCrash ${env.TOK}; false', read_back: [{get: /login}]}";
    let steps = "steps: [{set: {id: a}}, {get: /login, remember: [id]}]";
    fixture
        .write("crash.yaml", &format!("base: ORIGIN\nload: {{rate: 20, duration: 1s}}\n{crash}\n{steps}\n"));
    let messages = exit.stdout.clone() + &fixture.check("run crash.yaml").stderr;

    let mut kept = files_in(fixture.outputs.root().as_ref());
    kept.retain(|file| file.extension().is_some_and(|extension| extension == "log"));
    assert!(kept.iter().all(|file| messages.contains(file.to_str().unwrap())));
    let printed: String = kept.iter().map(|file| fs::read_to_string(file).unwrap()).collect();
    assert!(
        ["Said Bearer Zq7MarkEnv", "MarkText", "MarkCrash Zq7MarkEnv"]
            .iter()
            .all(|words| printed.contains(words))
    );
    assert_eq!(kept.len(), 3, "the output of a command that succeeded is not kept");

    fixture.check("watch --target PORT -- sh -c true Zq7MarkArgument");
}

#[test]
fn a_journal_and_the_study_that_is_resumed_from_it() {
    let fixture = Fixture::new();
    let variants = "variants: {a: {}, b: {reset: 'test -e go || { touch waits; sleep 60; }'}}";
    fixture.write("e.yaml", &format!("{}\n{variants}", EXPERIMENT.replace(", Zq7MarkSecond", "")));
    let running = fixture.saving("compare e.yaml").start();
    wait_until("the first trial has ended", || fixture.inputs.names().contains(&"waits".to_owned()));
    running.signal(Signal::INT);
    let exit = running.wait();
    let journal = &files_in(fixture.outputs.path("plimsoll").as_ref())[0];
    assert!(fs::read_to_string(journal).unwrap().contains("/bot${env.TOK}/"));
    fixture.assert_clean(&exit);

    fixture.write("go", "");
    let exit = fixture.check("compare e.yaml --resume");
    assert!(exit.code == Some(0) && exit.stderr.contains("(saved)"));
}

#[test]
fn a_saved_trial_meets_a_requirement_on_a_step_whose_name_is_masked() {
    let fixture = Fixture::new();
    let step = "{get: '/login?v=${env.TOK}', name: as Zq7MarkEnvironment, require: [errors=0]}";
    fixture.write("plan.yaml", &format!("base: ORIGIN\nsteps: [{step}, {{get: /login/other}}]"));
    let variants = "variants: {a: {}, b: {reset: 'test -e go || { touch waits; sleep 60; }'}}";
    let options = "options: {connections: 1, requests: 2}\nrepeats: 2\ncooldown: 0";
    fixture.write("e.yaml", &format!("target: plan.yaml\n{options}\n{variants}"));
    let running = fixture.saving("compare e.yaml").start();
    wait_until("the first trial has ended", || fixture.inputs.names().contains(&"waits".to_owned()));
    running.signal(Signal::INT);
    running.wait();

    fixture.write("go", "");
    let exit = fixture.check("compare e.yaml --resume");
    assert!(exit.code == Some(0) && exit.stderr.contains("(saved)"));
    assert!(exit.stdout.contains("as ${env.TOK}: errors=0"));
}

#[test]
fn what_a_script_reads_from_a_workers_environment() {
    let fixture = Fixture::new();
    fixture.write("a.lua", "function response() error('refused ' .. os.getenv('TOK')) end");
    let exit = fixture.check("run ORIGIN/login -s a.lua -n 2 -c 1 --on local");
    assert!(exit.stderr.contains("refused ${env.TOK}"));
}

const JMX: &str = r#"<jmeterTestPlan><hashTree><TestPlan/><hashTree>
<Arguments><collectionProp name="Arguments.arguments"><elementProp name="mine" elementType="Argument">
<stringProp name="Argument.name">mine</stringProp><stringProp name="Argument.value">${__env(TOK)}</stringProp>
</elementProp></collectionProp></Arguments><hashTree/>
<ThreadGroup><stringProp name="ThreadGroup.num_threads">1</stringProp></ThreadGroup><hashTree>
<HTTPSamplerProxy testname="get ${__env(TOK)}"><stringProp name="HTTPSampler.domain">127.0.0.1</stringProp>
<stringProp name="HTTPSampler.port">PORT</stringProp>
<stringProp name="HTTPSampler.path">/${__env(TOK)}/${mine}/${__P(word,none)}</stringProp></HTTPSamplerProxy><hashTree/>
</hashTree></hashTree></hashTree></jmeterTestPlan>"#;

const TAURUS: &str = "
settings: {env: {MINE: '${TOK}'}}
execution: [{iterations: 1, scenario: a}]
scenarios: {a: {variables: {own: '${TOK}'}, requests: ['ORIGIN/${TOK}/${MINE}/${own}']}}
";

#[test]
fn other_tools_files() {
    let list = "OWN=${TOK}\nORIGIN/bot${TOK}/send?v=${OWN}\nORIGIN/a POST p=${TOK}\n";
    for (name, text) in
        [("a.jmx", JMX), ("a.yml", TAURUS), ("a.txt", list), ("a.curl", "curl -u ann:$TOK ORIGIN/$TOK")]
    {
        let fixture = Fixture::new();
        fixture.write(name, text);
        let imported = fixture.command(&format!("import {name}")).exit();
        fixture.assert_clean(&imported);
        fixture.write("imported.yaml", &imported.stdout);
        let property = if name == "a.jmx" { "-Jword=Zq7MarkProperty" } else { "" };
        fixture.check(&format!("run -c 1 -n 2 {name} {property}"));
        fixture.check(&format!("run --debug {name} {property}"));
        fixture.assert_sent(if name == "a.jmx" { "Environment Property" } else { "Environment" });

        let again = Fixture::new();
        again.write("imported.yaml", &imported.stdout);
        again.check("run -c 1 -n 2 imported.yaml --base ORIGIN");
        again.assert_sent("Environment");
    }
}

#[test]
fn a_short_value_that_jmeter_evaluates_stays_a_template() {
    let fixture = Fixture::new();
    let variables = "variables: {own: '${__env(PIN)}', link: '${__eval(${own})}'}";
    let request = "ORIGIN/${link}/${__eval(${__env(PIN)})}/${__evalVar(own)}";
    let execution = "execution: [{iterations: 1, scenario: a}]";
    fixture
        .write("a.yml", &format!("{execution}\nscenarios: {{a: {{{variables}, requests: ['{request}']}}}}"));
    let imported = fixture.command("import a.yml").env("PIN", "q7z").exit();
    assert!(imported.code == Some(0) && !imported.stdout.contains("q7z"));
    fixture.write("imported.yaml", &imported.stdout);
    fixture.command("run imported.yaml").env("PIN", "k2w").exit();
    assert_eq!(fixture.server.finish().requests[0].target, "/k2w/k2w/k2w");
}

#[test]
fn the_command_lines_of_ab_siege_and_wrk() {
    let fixture = Fixture::new();
    let url = "ORIGIN/a?token=Zq7MarkQuery";
    let credentials = "-A ann:Zq7MarkLogin -P ann:Zq7MarkProxy -C s=Zq7MarkCookie -H X-Tenant:Zq7MarkHeader";
    fixture.check(&format!("ab -n 2 -v 2 {credentials} {url}"));
    fixture.check("ab -n 1 -v 2 ORIGIN/a?password=Zq7MarkQuery");

    fixture.write("urls.txt", "ORIGIN/bot${TOK}?v=$TOK\nORIGIN/a POST password=Zq7MarkBody\n");
    fixture.write("siegerc", "header = X-Key: ${TOK}\nuser-agent = ${TOK}\nlogin = ann:Zq7MarkSiegerc\n");
    fixture.check("siege -R siegerc -v -c 1 -r 2 -f urls.txt");
    for option in ["-g", "-p"] {
        fixture.check(&format!(
            "siege -R siegerc {option} -H X-Tenant:Zq7MarkHeader ORIGIN/echo?key=Zq7MarkQuery"
        ));
    }
    fixture.assert_clean(&fixture.command("siege -R siegerc -C").exit());

    fixture.write(
        "a.lua",
        "function init(args) wrk.headers.A = args[1] end\nfunction done() error(os.getenv('TOK')) end",
    );
    fixture.check(&format!(
        "wrk -t 1 -c 1 -d 1 -R 5 -s a.lua -H X-Tenant:~Zq7MarkHeader {url} -- Zq7MarkArgument"
    ));
    fixture.assert_sent("Query Login Proxy Cookie Header Environment Body Argument");
}

#[test]
fn an_access_log() {
    let fixture = Fixture::new();
    let line = "::1 - - [01/Mar/2026:10:00:00 +0000] \"GET /a?token=Zq7MarkLogged HTTP/1.1\" 200 5\n";
    fixture.write("access.log", &format!("{line}{line}Authorization: Bearer Zq7MarkUnreadable\n"));
    fixture.check("traffic access.log --plan plan.yaml");
    assert_clean("the plan", &fixture.inputs.read("plan.yaml"));
    fixture.check("run access.log --replay --base ORIGIN");
    fixture.assert_sent("Logged");
}

#[test]
fn messages_about_bad_input() {
    let fixture = Fixture::new();
    let step = "steps: [{get: 'ORIGIN/'}]";
    let variants = "matrix: {n: [1, 2]}\ntarget: ORIGIN/";
    for (command, text) in [
        ("run", format!("timeout: ${{env.ODD}}\n{step}")),
        ("run", format!("data: {{a: {{file: '${{env.TOK}}'}}}}\n{step}")),
        ("run", "base: ${env.ODD}\nsteps: [{get: /}]".to_owned()),
        ("run", "steps: [{get: 'ORIGIN/', extract: {a: {regex: '(${env.TOK}'}}}]".to_owned()),
        ("run", format!("auth: {{password: Zq7MarkYaml\n{step}")),
        ("run", format!("auth: Zq7MarkType\n{step}")),
        ("run", format!("headers: 'Authorization: Bearer Zq7MarkType'\n{step}")),
        ("compare", format!("options: {{timeout: '${{env.ODD}}'}}\n{variants}")),
        ("compare", "matrix: {n: [1, 2]}\ntarget: ${env.TOK}".to_owned()),
        ("compare", "matrix: {n: [1, 2]}\ntarget: http://${env.TOK}:x/".to_owned()),
    ] {
        fixture.write("bad.yaml", &text);
        let exit = fixture.command(&format!("{command} bad.yaml")).exit();
        exit.assert_refused(&["bad.yaml"]);
        fixture.assert_clean(&exit);
    }
    for line in [
        "ORIGIN http://ann:Zq7MarkExtra@a.test/",
        "ORIGIN --password=Zq7MarkUnknown",
        "ORIGIN -H Authorization: Zq7MarkUnquoted",
        "http://ann:Zq7Mark/Slash@a.test/",
        "ORIGIN --var Zq7MarkNoName",
        "ab -A Zq7MarkA -n x ORIGIN/",
    ] {
        let exit = fixture.command(line).exit();
        exit.assert_refused(&[]);
        fixture.assert_clean(&exit);
    }
}

#[test]
fn the_live_view_and_the_metrics() {
    let (fixture, port) = (Fixture::new(), Port::reserved());
    fixture.write("e.yaml", "target: ORIGIN/hang/${env.TOK}\nmatrix: {n: [1, 2]}\ncooldown: 0\n");
    let controller = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
    pty::grantpt(&controller).and_then(|()| pty::unlockpt(&controller)).unwrap();
    tcsetwinsize(&controller, Winsize { ws_row: 40, ws_col: 160, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
    let name = pty::ptsname(&controller, Vec::new()).unwrap().into_string().unwrap();
    let command =
        fixture.saving(&format!("compare e.yaml -c 1 --warmup 0 --prometheus {}", port.address.port()));
    let terminal = File::options().write(true).open(name).unwrap();
    let running = command.env("TERM", "xterm").env("NO_COLOR", "").stderr(terminal).start();

    let (mut controller, mut shown, mut bytes) = (File::from(controller), Vec::new(), [0; 4_096]);
    while !String::from_utf8_lossy(&shown).contains("/hang/${env.TOK}") {
        let length = controller.read(&mut bytes).expect("the view shows the target");
        shown.extend(&bytes[..length]);
    }
    let (mut client, mut metrics) = (TcpStream::connect(port.address).unwrap(), String::new());
    client
        .write_all(b"GET /metrics HTTP/1.1\r\n\r\n")
        .and_then(|()| client.read_to_string(&mut metrics))
        .unwrap();
    assert!(metrics.contains("plimsoll_requests_sent_total"));
    assert_clean("the metrics", &metrics);
    running.signal(Signal::INT);
    // A terminal's end of file is an error.
    _ = controller.read_to_end(&mut shown);
    assert_clean("the terminal", &String::from_utf8_lossy(&shown));
    fixture.assert_clean(&running.wait());
}
