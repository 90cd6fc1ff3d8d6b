//! One result of each kind, with every output that its command wrote.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use plimsoll_model::result::SavedResult;
use serde_json::Value;

use crate::support::{Folder, Plimsoll, Port, Response, Server, ms};

/// Each is also the name of its option.
pub const FORMS: [&str; 7] = ["json", "html", "markdown", "csv", "steps-csv", "junit", "hdr-log"];
/// It would be markup in every form, and it reaches each result by way of the server or the command line.
pub const HOSTILE: &str = r#"=</script></style><img src=x onerror=alert(1)>]]>|`*[a](b)&amp;"'"#;
pub const SECRET: &str = "hunter2";

pub struct Sample {
    pub files: BTreeMap<&'static str, String>,
    pub summary: String,
    pub code: Option<i32>,
}

impl Sample {
    /// Runs a command, asking for every form.
    pub fn of(args: &[&str]) -> Self {
        let folder = Folder::new();
        let forms = FORMS.iter().flat_map(|form| [format!("--{form}"), folder.path(form)]);
        let exit = Plimsoll::new()
            .env("XDG_STATE_HOME", folder.root())
            .args(&args[..1])
            .args(forms)
            .args(&args[1..])
            .exit();
        let files = FORMS.into_iter().map(|form| (form, folder.read(form))).collect();
        Self { files, summary: exit.stdout.clone(), code: exit.code }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.files["json"]).unwrap()
    }
}

pub fn read(json: &Value) -> Option<SavedResult> {
    plimsoll_formats::saved::read_whole("result", json.to_string().as_bytes()).ok()
}

pub static SAMPLES: LazyLock<BTreeMap<&str, Sample>> = LazyLock::new(|| {
    let server = Server::http(|request| match request.target.split('?').next() {
        Some("/down") => Response::status(503),
        Some("/hang") => Response::never(),
        Some("/flaky") if request.number % 10 == 0 => Response::status(500),
        Some("/slow") => Response::ok().after(ms(40)),
        _ => Response::ok().after(ms(2)).header("server", HOSTILE),
    });
    let (folder, refusing) = (Folder::new(), Port::new());
    let [fast, slow, flaky, down, hang] =
        ["/", "/slow", "/flaky", "/down", "/hang"].map(|path| server.url_of(path));
    let flaky = flaky.replace("://", &format!("://ann:{SECRET}@")) + "?token=" + SECRET;
    let (cookie, accept) = (format!("Cookie: s={SECRET}"), format!("Accept: {HOSTILE}"));
    let variants = serde_json::json!({HOSTILE: {"target": fast}, "slow": {"target": slow}});
    let experiment =
        folder.write("e.yaml", format!("name: {}\nvariants: {variants}\n", Value::from(HOSTILE)));
    let line = |second| {
        format!(
            "::1 - - [01/Mar/2026:10:{:02}:{:02} +0000] \"GET /<i>?key={SECRET} HTTP/1.1\" 200 5\n",
            second / 60,
            second % 60
        )
    };
    let log = folder.write("access.log", (0..300).chain([7; 20]).map(line).collect::<String>() + HOSTILE);
    let steps = serde_json::json!([{"page": "/"}, {"get": format!("/flaky?token={SECRET}"), "name": HOSTILE}, {"get": "/slow"}]);
    let plan =
        folder.write("plan.yaml", format!("base: {fast}\nscenarios: {{visitor: {{steps: {steps}}}}}\n"));
    let scenarios = serde_json::json!({
        HOSTILE: {"steps": [{"get": format!("/?token={SECRET}")}]},
        "down": {"steps": [{"get": "/down"}]},
    });
    let scenarios = folder.write("scenarios.yaml", format!("base: {fast}\nscenarios: {scenarios}\n"));
    let (refused, target) = (refusing.url(), server.address.port().to_string());
    let commands: [(&str, &str, &[&str]); 11] = [
        ("plan", "run -c 2 -d 2s", &[&plan]),
        (
            "run",
            "run -r 100 -d 3s --require p50<10s --require errors<1% -H",
            &[&cookie, "-H", &accept, "-b", SECRET, &flaky],
        ),
        ("failures", "run -r 50 -d 2s", &[&down]),
        ("unanswered", "run -c 2 -d 300ms", &[&hang]),
        ("refused", "run -n 1", &[&refused]),
        ("capacity", "capacity --trial 300ms --max-rate 100 --require p99<10s --traffic", &[&log, &fast]),
        ("each", "capacity --each -r 250 --max-rate 250 --trial 300ms --cooldown 0", &[&scenarios]),
        ("sweep", "sweep -c 1,2,4 --trial 200ms --repeats 2", &[&fast]),
        ("compare", "compare -c 2 --trial 300ms --repeats 4 --warmup 0 --cooldown 0", &[&experiment]),
        ("watch", "watch --target", &[&target, "--", "sh", "-c", "sleep 2.5", SECRET]),
        ("traffic", "traffic", &[&log]),
    ];
    std::thread::scope(|scope| {
        let running = commands.map(|(name, flags, more)| {
            (
                name,
                scope.spawn(move || {
                    Sample::of(&flags.split(' ').chain(more.iter().copied()).collect::<Vec<_>>())
                }),
            )
        });
        running.into_iter().map(|(name, thread)| (name, thread.join().unwrap())).collect()
    })
});
