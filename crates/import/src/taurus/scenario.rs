//! A scenario's settings, with Taurus's defaults, and its blocks of logic.

use plimsoll_model::Invalid;

use super::Reader;
use super::value::Value;
use crate::draft;
use crate::jmeter::tree::{
    Action, AtEnd, Clearing, Controller, Cookie, Csv, Element, Http, Kind, Login, Sharing,
};

const MOST_STEPS: usize = 200_000;
const MOST_INCLUDING: usize = 10;
/// Those that requests look up for themselves, or that change nothing here.
const READ_ELSEWHERE: [&str; 7] = [
    "think-time",
    "keepalive",
    "follow-redirects",
    "force-parent-sample",
    "use-dns-cache-mgr",
    "properties",
    "variables",
];

impl<'a> Reader<'a> {
    pub(super) fn scenario(&mut self, scenario: &'a Value) -> Result<Vec<Element>, Invalid> {
        let on = |key: &str| scenario.switch(key).unwrap_or(true);
        let of = |cookie: &Value, key: &str| cookie.text(key).unwrap_or_default();
        let given = scenario.list("cookies").iter().map(|one| Cookie {
            name: of(one, "name"),
            value: of(one, "value"),
            domain: of(one, "domain"),
            path: of(one, "path"),
            is_secure: one.switch("secure") == Some(true),
        });
        let (given, uses_expiry) = (given.collect(), true);
        let mut kinds = vec![
            Kind::Variables(scenario.pairs("variables")),
            Kind::Headers(scenario.pairs("headers")),
            Kind::Defaults(self.defaults(scenario)?),
        ];
        kinds.extend(
            on("store-cache").then_some(Kind::Cache { clearing: Clearing::EachIteration, uses_expiry }),
        );
        kinds.extend(on("store-cookie").then_some(Kind::Cookies {
            clearing: Clearing::Never,
            given,
            is_off: false,
        }));
        kinds.extend(scenario.get("authorization").map(logins));
        for key in ["jsr223", "keystore-config", "certificate"] {
            kinds.extend(scenario.get(key).map(|_| Kind::Unsupported {
                cause: format!("the scenario's {key} cannot be run"),
                samples: false,
            }));
        }
        let mut elements: Vec<Element> =
            kinds.into_iter().map(|kind| Element::new("", &scenario.place, kind, Vec::new())).collect();
        for source in scenario.list("data-sources") {
            elements.push(Element::new("", &source.place, Kind::Csv(self.data_source(source)?), Vec::new()));
        }
        if scenario.get("requests").is_none() {
            return Err(
                scenario.refuse("the scenario has neither requests nor a script", "give it `requests`")
            );
        }
        elements.extend(self.requests(scenario.list("requests"), scenario)?);
        READ_ELSEWHERE.iter().for_each(|key| _ = scenario.get(key));
        self.note_unread(scenario);
        Ok(elements)
    }

    fn defaults(&self, scenario: &Value) -> Result<Http, Invalid> {
        let address = scenario.get("default-address").map(|address| self.filled(address)).unwrap_or_default();
        let (origin, _) =
            draft::split_url(&if address.contains("://") { address } else { format!("://{address}") });
        let (protocol, host) = origin.split_once("://").unwrap_or_default();
        let (domain, port) =
            host.rsplit_once(':').filter(|(_, port)| !port.contains([']', ')'])).unwrap_or((host, ""));
        Ok(Http {
            protocol: protocol.to_owned(),
            domain: domain.to_owned(),
            port: port.to_owned(),
            encoding: scenario.text("content-encoding").unwrap_or_default(),
            timeout: scenario
                .get("timeout")
                .map_or(Ok("30000".to_owned()), |time| self.milliseconds(time))?,
            embedded: scenario.switch("retrieve-resources").or(Some(true)),
            is_parallel: Some(true),
            pool: scenario.text("concurrent-pool-size").unwrap_or("4".to_owned()),
            only: scenario.text("retrieve-resources-regex").unwrap_or_default(),
            beyond: (scenario.switch("random-source-ip") == Some(true))
                .then_some("random-source-ip (--source gives addresses to all)"),
            ..Http::default()
        })
    }

    fn data_source(&mut self, source: &Value) -> Result<Csv, Invalid> {
        let file = source
            .get_or_self("path")
            .ok_or_else(|| source.refuse("the data source has no path", "give it one"))?
            .to_string();
        let separator = source.text("delimiter").unwrap_or_default();
        let csv = Csv {
            file,
            names: source.text("variable-names").unwrap_or_default(),
            skips_first: false,
            separator: if separator.eq_ignore_ascii_case("tab") { "\t".to_owned() } else { separator },
            quoted: source.switch("quoted").unwrap_or(true),
            encoding: source.text("encoding").unwrap_or_default(),
            at_random: source.switch("random-order") == Some(true) && source.switch("loop") != Some(false),
            at_end: if source.switch("loop") == Some(false) { AtEnd::StopThread } else { AtEnd::Recycle },
            sharing: Sharing::All,
        };
        self.note_unread(source);
        Ok(csv)
    }

    fn requests(&mut self, requests: &'a [Value], scenario: &'a Value) -> Result<Vec<Element>, Invalid> {
        let mut elements = Vec::new();
        for request in requests {
            self.steps += 1;
            if self.steps > MOST_STEPS {
                return Err(request.refuse(
                    "there are too many requests",
                    "the limit is 200,000, with included scenarios written out",
                ));
            }
            self.step(request, scenario, &mut elements)?;
            self.note_unread(request);
        }
        Ok(elements)
    }

    fn step(&mut self, step: &'a Value, scenario: &'a Value, out: &mut Vec<Element>) -> Result<(), Invalid> {
        let mut block = |reader: &mut Self, name: &str, controller, key: &str| {
            out.push(Element::new(
                name,
                &step.place,
                Kind::Controller(controller),
                reader.requests(step.list(key), scenario)?,
            ));
            Ok(())
        };
        if let Some(condition) = step.text("if") {
            block(
                self,
                "",
                Controller::If { condition: condition.clone(), is_script: true, before_each: false },
                "then",
            )?;
            block(
                self,
                "",
                Controller::If { condition: format!("!({condition})"), is_script: true, before_each: false },
                "else",
            )
        } else if step.get("once").is_some() {
            block(self, "", Controller::Once, "once")
        } else if let Some(times) = step.text("loop") {
            block(
                self,
                "Loop Controller",
                Controller::Loop(if times == "forever" { "-1".to_owned() } else { times }),
                "do",
            )
        } else if let Some(condition) = step.text("while") {
            // Taurus's manual writes it as a script, though JMeter would not evaluate one.
            let is_script = ["==", "!=", "<", ">"].iter().any(|sign| condition.contains(sign))
                && !condition.trim().starts_with("${__");
            block(
                self,
                "While Controller",
                Controller::While(if is_script {
                    format!("${{__jexl3({})}}", condition.replace(',', "\\,"))
                } else {
                    condition
                }),
                "do",
            )
        } else if let Some(written) = step.get("foreach") {
            let text = written.to_string();
            let (item, list) = text
                .split_once(" in ")
                .ok_or_else(|| written.refuse("this names no list", "write it like: item in items"))?;
            block(
                self,
                "",
                Controller::ForEach {
                    list: list.trim().to_owned(),
                    item: item.trim().to_owned(),
                    separator: true,
                    start: String::new(),
                    end: String::new(),
                },
                "do",
            )
        } else if let Some(name) = step.text("transaction") {
            let [includes_timers, is_parent] =
                ["include-timers", "force-parent-sample"].map(|key| step.switch(key) == Some(true));
            block(self, &name, Controller::Transaction { includes_timers, is_parent }, "do")
        } else {
            out.push(self.single(step, scenario)?);
            Ok(())
        }
    }

    fn single(&mut self, step: &'a Value, scenario: &'a Value) -> Result<Element, Invalid> {
        let element = |kind, children| Ok(Element::new("", &step.place, kind, children));
        if let Some(name) = step.get("include-scenario") {
            if self.including.contains(&name.to_string()) || self.including.len() == MOST_INCLUDING {
                return Err(name.refuse(
                    format!("the scenario {name} includes itself, or is included over {MOST_INCLUDING} deep"),
                    "break the circle",
                ));
            }
            self.including.push(name.to_string());
            let children = self.scenario(self.scenario_named(name)?)?;
            self.including.pop();
            element(Kind::Controller(Controller::Simple), children)
        } else if step.get("set-variables").is_some() {
            element(Kind::Assignment(step.pairs("set-variables")), Vec::new())
        } else if let Some(action) = step.get("action") {
            let action = match (
                &action.to_string()[..],
                step.text("target").is_some_and(|target| target == "all-threads"),
            ) {
                ("pause", _) => Action::Pause(
                    step.get("pause-duration").map_or(Ok(String::new()), |time| self.milliseconds(time))?,
                ),
                ("stop" | "stop-now", all) => Action::Stop(if all { "test" } else { "user" }),
                ("continue", _) => Action::Stop("iteration"),
                (other, _) => {
                    return Err(action.refuse(
                        format!("{other:?} is not an action"),
                        "use pause, stop, stop-now or continue",
                    ));
                }
            };
            element(Kind::Action(action), Vec::from_iter(super::request::scripts(step)))
        } else {
            self.request(step, scenario)
        }
    }
}

fn logins(written: &Value) -> Kind {
    let login = |one: &Value| {
        let [url, user, password] = ["url", "name", "password"].map(|key| one.text(key).unwrap_or_default());
        one.text("mechanism")
            .is_none_or(|mechanism| mechanism.to_lowercase().starts_with("basic"))
            .then_some(Login { url, user, password })
    };
    let all: Option<Vec<Login>> = written.get("list").unwrap_or(written).items().iter().map(login).collect();
    all.map_or(
        Kind::Unsupported { cause: "only Basic authorization is supported".to_owned(), samples: false },
        Kind::Logins,
    )
}
