//! Each command, with each way that a secret can enter it.

use std::fs::{self, File};
use std::io::{Read as _, Write as _};
use std::net::TcpStream;

use plimsoll_model::result::CompareResult;
use rustix::process::Signal;
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{Winsize, tcsetwinsize};

use crate::scene::{Scene, assert_clean, files_in};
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

fn with_plan() -> Scene {
    let scene = Scene::new();
    scene.write("plan.yaml", PLAN);
    scene.write("accounts.csv", "user,password,word\nann,Zq7MarkPassword,Zq7MarkCell\n");
    scene
}

#[test]
fn a_url_and_its_options() {
    let scene = Scene::new();
    for command in ["run -n 2", "run -n 1 --debug", "run -n 2 --on local", "sweep -c 1,2 -n 2"] {
        scene.check(&format!("{command} {TYPED}"));
    }
    scene.check(&format!("capacity --trial 200ms --max-rate 10 {TYPED}"));
    scene.check(&format!("compare -c 1 -n 2 --repeats 2 --cooldown 0 {TYPED} ORIGIN/${{env.TOK}}"));
    scene.check("run -n 1 --base http://ann:Zq7MarkBase@ADDRESS /a?token=Zq7MarkPath");
    scene.check("run -n 1 curl~-u~ann:Zq7MarkCurl~ORIGIN/$TOK");
    scene.assert_sent("Header Cookie Body Login Query Environment Base Path Curl");
}

#[test]
fn a_plan() {
    let scene = with_plan();
    for command in ["run -c 1 -n 2", "run -c 1 -n 2 --on local", "sweep -c 1,2 -n 2"] {
        scene.check(&format!("{command} plan.yaml --var given=Zq7MarkVar"));
        assert!(scene.outputs.read("json").contains("/bot${env.ODD}/") || command.starts_with("sweep"));
    }
    let exit = scene.check("run --debug plan.yaml --var given=Zq7MarkVar");
    for shown in
        ["access_token=${env.TOK}", "/bot${env.ODD}/", "\"handle\":\"${h}\"", "item = 42", "\"pin\":1"]
    {
        assert!(exit.stderr.contains(shown), "{shown}");
    }
    scene.assert_sent(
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
    let scene = Scene::new();
    scene.write("e.yaml", EXPERIMENT);
    assert_eq!(scene.check("compare e.yaml").code, Some(0));
    let result: CompareResult = serde_json::from_str(&scene.outputs.read("json")).unwrap();
    let names: Vec<_> = result.variants.iter().map(|variant| &variant.name[..]).collect();
    assert_eq!(names, ["n=1 api_token=*** (1)", "n=1 api_token=*** (2)"]);
    let setup = &result.variants[0].typical.as_ref().unwrap().measurement.setup;
    assert!(setup.steps[0].url.ends_with("/bot${env.TOK}/${api_token}?n=1&v=${env.ODD}"), "{setup:?}");
    assert!(scene.outputs.read("json").contains("host=db password=***"));

    // What was saved can be compared, and made into reports.
    for name in ["a.json", "b.json"] {
        scene.write(name, &scene.outputs.read("json"));
    }
    scene.check("compare a.json b.json");
    scene.check("report a.json");
    scene.assert_sent("Environment First Second Option");
}

#[test]
fn a_long_secret_is_masked_before_a_name_is_shortened() {
    let scene = Scene::new();
    let options = "options: {connections: 1, requests: 1, follow: true}\nrepeats: 2\ncooldown: 0";
    scene.write("e.yaml", &format!("target: ORIGIN/${{env.LONG}}\nmatrix: {{n: [1, 2]}}\n{options}"));
    let exit = scene.saving("compare e.yaml").env("LONG", &format!("Zq7MarkLong{}", "x1".repeat(200))).exit();
    scene.assert_clean(&exit);
    scene.assert_sent("Long");
}

#[test]
fn the_output_and_the_text_of_commands() {
    let scene = Scene::new();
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
    scene.write("e.yaml", commands);
    let exit = scene.check("compare e.yaml");
    let crash = "crash: {at: 100ms, run: 'echo Zq7MarkCrash ${env.TOK}; false', read_back: [{get: /login}]}";
    let steps = "steps: [{set: {id: a}}, {get: /login, remember: [id]}]";
    scene.write("crash.yaml", &format!("base: ORIGIN\nload: {{rate: 20, duration: 1s}}\n{crash}\n{steps}\n"));
    let messages = exit.stdout.clone() + &scene.check("run crash.yaml").stderr;

    let mut kept = files_in(scene.outputs.root().as_ref());
    kept.retain(|file| file.extension().is_some_and(|ending| ending == "log"));
    assert!(kept.iter().all(|file| messages.contains(file.to_str().unwrap())));
    let said: String = kept.iter().map(|file| fs::read_to_string(file).unwrap()).collect();
    assert!(
        ["Said Bearer Zq7MarkEnv", "MarkText", "MarkCrash Zq7MarkEnv"]
            .iter()
            .all(|words| said.contains(words))
    );
    assert_eq!(kept.len(), 3, "the output of a command that succeeded is not kept");

    scene.check("watch --target PORT -- sh -c true Zq7MarkArgument");
}

#[test]
fn a_journal_and_the_study_that_is_resumed_from_it() {
    let scene = Scene::new();
    let variants = "variants: {a: {}, b: {reset: 'test -e go || { touch waits; sleep 60; }'}}";
    scene.write("e.yaml", &format!("{}\n{variants}", EXPERIMENT.replace(", Zq7MarkSecond", "")));
    let running = scene.saving("compare e.yaml").start();
    wait_until("the first trial has ended", || scene.inputs.names().contains(&"waits".to_owned()));
    running.signal(Signal::INT);
    let exit = running.wait();
    let journal = &files_in(scene.outputs.path("plimsoll").as_ref())[0];
    assert!(fs::read_to_string(journal).unwrap().contains("/bot${env.TOK}/"));
    scene.assert_clean(&exit);

    scene.write("go", "");
    let exit = scene.check("compare e.yaml --resume");
    assert!(exit.code == Some(0) && exit.stderr.contains("(saved)"));
}

#[test]
fn a_saved_trial_meets_a_requirement_on_a_step_whose_name_is_masked() {
    let scene = Scene::new();
    let step = "{get: '/login?v=${env.TOK}', name: as Zq7MarkEnvironment, require: [errors=0]}";
    scene.write("plan.yaml", &format!("base: ORIGIN\nsteps: [{step}, {{get: /login/other}}]"));
    let variants = "variants: {a: {}, b: {reset: 'test -e go || { touch waits; sleep 60; }'}}";
    let options = "options: {connections: 1, requests: 2}\nrepeats: 2\ncooldown: 0";
    scene.write("e.yaml", &format!("target: plan.yaml\n{options}\n{variants}"));
    let running = scene.saving("compare e.yaml").start();
    wait_until("the first trial has ended", || scene.inputs.names().contains(&"waits".to_owned()));
    running.signal(Signal::INT);
    running.wait();

    scene.write("go", "");
    let exit = scene.check("compare e.yaml --resume");
    assert!(exit.code == Some(0) && exit.stderr.contains("(saved)"));
    assert!(exit.stdout.contains("as ${env.TOK}: errors=0"));
}

#[test]
fn what_a_script_reads_from_a_workers_environment() {
    let scene = Scene::new();
    scene.write("a.lua", "function response() error('refused ' .. os.getenv('TOK')) end");
    let exit = scene.check("run ORIGIN/login -s a.lua -n 2 -c 1 --on local");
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
        let scene = Scene::new();
        scene.write(name, text);
        let imported = scene.command(&format!("import {name}")).exit();
        scene.assert_clean(&imported);
        scene.write("imported.yaml", &imported.stdout);
        let property = if name == "a.jmx" { "-Jword=Zq7MarkProperty" } else { "" };
        scene.check(&format!("run -c 1 -n 2 {name} {property}"));
        scene.check(&format!("run --debug {name} {property}"));
        scene.assert_sent(if name == "a.jmx" { "Environment Property" } else { "Environment" });

        let again = Scene::new();
        again.write("imported.yaml", &imported.stdout);
        again.check("run -c 1 -n 2 imported.yaml --base ORIGIN");
        again.assert_sent("Environment");
    }
}

#[test]
fn a_short_value_that_jmeter_evaluates_stays_a_template() {
    let scene = Scene::new();
    let variables = "variables: {own: '${__env(PIN)}', link: '${__eval(${own})}'}";
    let request = "ORIGIN/${link}/${__eval(${__env(PIN)})}/${__evalVar(own)}";
    let execution = "execution: [{iterations: 1, scenario: a}]";
    scene.write("a.yml", &format!("{execution}\nscenarios: {{a: {{{variables}, requests: ['{request}']}}}}"));
    let imported = scene.command("import a.yml").env("PIN", "q7z").exit();
    assert!(imported.code == Some(0) && !imported.stdout.contains("q7z"));
    scene.write("imported.yaml", &imported.stdout);
    scene.command("run imported.yaml").env("PIN", "k2w").exit();
    assert_eq!(scene.server.finish().requests[0].target, "/k2w/k2w/k2w");
}

#[test]
fn the_command_lines_of_ab_siege_and_wrk() {
    let scene = Scene::new();
    let url = "ORIGIN/a?token=Zq7MarkQuery";
    let credentials = "-A ann:Zq7MarkLogin -P ann:Zq7MarkProxy -C s=Zq7MarkCookie -H X-Tenant:Zq7MarkHeader";
    scene.check(&format!("ab -n 2 -v 2 {credentials} {url}"));
    scene.check("ab -n 1 -v 2 ORIGIN/a?password=Zq7MarkQuery");

    scene.write("urls.txt", "ORIGIN/bot${TOK}?v=$TOK\nORIGIN/a POST password=Zq7MarkBody\n");
    scene.write("siegerc", "header = X-Key: ${TOK}\nuser-agent = ${TOK}\nlogin = ann:Zq7MarkSiegerc\n");
    scene.check("siege -R siegerc -v -c 1 -r 2 -f urls.txt");
    for look in ["-g", "-p"] {
        scene.check(&format!(
            "siege -R siegerc {look} -H X-Tenant:Zq7MarkHeader ORIGIN/echo?key=Zq7MarkQuery"
        ));
    }
    scene.assert_clean(&scene.command("siege -R siegerc -C").exit());

    scene.write(
        "a.lua",
        "function init(args) wrk.headers.A = args[1] end\nfunction done() error(os.getenv('TOK')) end",
    );
    scene.check(&format!(
        "wrk -t 1 -c 1 -d 1 -R 5 -s a.lua -H X-Tenant:~Zq7MarkHeader {url} -- Zq7MarkArgument"
    ));
    scene.assert_sent("Query Login Proxy Cookie Header Environment Body Argument");
}

#[test]
fn an_access_log() {
    let scene = Scene::new();
    let line = "::1 - - [01/Mar/2026:10:00:00 +0000] \"GET /a?token=Zq7MarkLogged HTTP/1.1\" 200 5\n";
    scene.write("access.log", &format!("{line}{line}Authorization: Bearer Zq7MarkUnreadable\n"));
    scene.check("traffic access.log --plan plan.yaml");
    assert_clean("the plan", &scene.inputs.read("plan.yaml"));
    scene.check("run access.log --replay --base ORIGIN");
    scene.assert_sent("Logged");
}

#[test]
fn messages_about_bad_input() {
    let scene = Scene::new();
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
        scene.write("bad.yaml", &text);
        let exit = scene.command(&format!("{command} bad.yaml")).exit();
        exit.assert_refused(&["bad.yaml"]);
        scene.assert_clean(&exit);
    }
    for line in [
        "ORIGIN http://ann:Zq7MarkExtra@a.test/",
        "ORIGIN --password=Zq7MarkUnknown",
        "ORIGIN -H Authorization: Zq7MarkUnquoted",
        "http://ann:Zq7Mark/Slash@a.test/",
        "ORIGIN --var Zq7MarkNoName",
        "ab -A Zq7MarkA -n x ORIGIN/",
    ] {
        let exit = scene.command(line).exit();
        exit.assert_refused(&[]);
        scene.assert_clean(&exit);
    }
}

#[test]
fn the_live_view_and_the_metrics() {
    let (scene, port) = (Scene::new(), Port::reserved());
    scene.write("e.yaml", "target: ORIGIN/hang/${env.TOK}\nmatrix: {n: [1, 2]}\ncooldown: 0\n");
    let controller = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
    pty::grantpt(&controller).and_then(|()| pty::unlockpt(&controller)).unwrap();
    tcsetwinsize(&controller, Winsize { ws_row: 40, ws_col: 160, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
    let name = pty::ptsname(&controller, Vec::new()).unwrap().into_string().unwrap();
    let command =
        scene.saving(&format!("compare e.yaml -c 1 --warmup 0 --prometheus {}", port.address.port()));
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
    scene.assert_clean(&running.wait());
}
