//! What each class of element is.

use super::http;
use super::xml::Properties;
use crate::Remarks;
use crate::jmeter::tree::{
    Action, Assertion, Clearing, Controller, Cookie, Counter, Csv, Extractor, Group, Kind, Login, Pace,
    Paced, Pairs, Role, Rule, Search, Shape, Subject, Timer,
};

/// Besides the listeners, these have no bearing on the load.
const WITHOUT_BEARING: [&str; 8] = [
    "Summariser",
    "ResultSaver",
    "DebugPostProcessor",
    "ProxyControl",
    "HttpMirrorControl",
    "FlexibleFileWriter",
    "MailerResultCollector",
    "Visualizer",
];

pub(super) fn variables(items: Vec<Properties>) -> Pairs {
    let pairs = items
        .into_iter()
        .map(|one| (one.text("Argument.name").trim().to_owned(), one.text("Argument.value")));
    pairs.filter(|(name, _)| !name.is_empty()).collect()
}

/// None for one that has no bearing on the load, and several for an extractor of several variables.
pub(super) fn read(own: Properties, place: &str, remarks: &mut Remarks) -> Vec<Kind> {
    let class = own.class();
    let mut warn = |cause: &str| remarks.warn(place, cause);
    if WITHOUT_BEARING.contains(&class)
        || class.ends_with("Collector")
        || class.ends_with("Listener")
        || (class == "DNSCacheManager" && own.list(&["DNSCacheManager.hosts"]).is_empty())
    {
        return Vec::new();
    }
    if class == "JSONPostProcessor" {
        return json_extractors(own);
    }
    let kind = group(own)
        .map(Kind::Group)
        .or_else(|| controller(own, &mut warn).map(Kind::Controller))
        .or_else(|| setting(own, &mut warn))
        .or_else(|| timer(own))
        .or_else(|| extractor(own).map(Kind::Extractor))
        .or_else(|| assertion(own, &mut warn).map(Kind::Assertion))
        .or_else(|| sampler(own));
    vec![kind.unwrap_or_else(|| {
        let language = Some(own.text("scriptLanguage"))
            .filter(|language| !language.is_empty())
            .or(class.starts_with("JSR223").then(|| "groovy".to_owned()));
        let cause = format!(
            "the {class} {:?}{} cannot be run",
            own.title(),
            language.map_or(String::new(), |language| format!(" ({language})"))
        );
        Kind::Unsupported { cause, samples: class.contains("Sampler") }
    })]
}

fn sampler(own: Properties) -> Option<Kind> {
    Some(match own.class() {
        "HTTPSamplerProxy" | "HTTPSampler" | "HTTPSampler2" => Kind::Sampler(http::read(own)),
        "DebugSampler" => Kind::Action(Action::Pause(String::new())),
        "TestAction" => Kind::Action(
            match (own.text("ActionProcessor.action").trim(), own.text("ActionProcessor.target").trim()) {
                ("1", _) => Action::Pause(own.text("ActionProcessor.duration")),
                ("0" | "2" | "", "2") => Action::Stop("test"),
                ("3", _) => Action::Stop("iteration"),
                ("4", _) => Action::Stop("round"),
                ("5", _) => Action::Stop("loop"),
                _ => Action::Stop("user"),
            },
        ),
        "SetVariablesAction" => {
            Kind::Assignment(variables(own.list(&["SetVariablesAction", "Arguments.arguments"])))
        }
        _ => return None,
    })
}

fn group(own: Properties) -> Option<Group> {
    let text = |name: &str| own.text(name);
    let stepped = |limit| Shape::Stepped {
        target: text("TargetLevel"),
        ramp: text("RampUp"),
        steps: text("Steps"),
        hold: text("Hold"),
        unit: if text("Unit") == "M" { 60.0 } else { 1.0 },
        limit,
    };
    let scheduled = |name| if own.switch("ThreadGroup.scheduler") { text(name) } else { String::new() };
    let (shape, loops) = match own.class() {
        "ThreadGroup" | "SetupThreadGroup" | "PostThreadGroup" => {
            let (users, ramp) = (text("ThreadGroup.num_threads"), text("ThreadGroup.ramp_time"));
            let loops = own.get("ThreadGroup.main_controller").map(|main| main.text("LoopController.loops"));
            (
                Shape::Plain {
                    users,
                    ramp,
                    delay: scheduled("ThreadGroup.delay"),
                    duration: scheduled("ThreadGroup.duration"),
                },
                loops.unwrap_or("1".to_owned()),
            )
        }
        "ConcurrencyThreadGroup" => (stepped(None), text("Iterations")),
        "ArrivalsThreadGroup" => (stepped(Some(text("ConcurrencyLimit"))), String::new()),
        "UltimateThreadGroup" => (Shape::Waves(own.rows("ultimatethreadgroupdata")), String::new()),
        "SteppingThreadGroup" => {
            let names = [
                "ThreadGroup.num_threads",
                "Threads initial delay",
                "Start users count burst",
                "Start users count",
                "Start users period",
                "rampUp",
                "flighttime",
                "Stop users count",
                "Stop users period",
            ];
            (Shape::Stairs(names.map(text)), String::new())
        }
        "OpenModelThreadGroup" => (Shape::Schedule(text("OpenModelThreadGroup.schedule")), String::new()),
        _ => return None,
    };
    Some(Group {
        role: match own.class() {
            "SetupThreadGroup" => Role::SetUp,
            "PostThreadGroup" => Role::TearDown,
            _ => Role::Main,
        },
        on_error: match text("ThreadGroup.on_sample_error").trim() {
            "startnextloop" => "stop-iteration",
            "stopthread" => "stop-user",
            "stoptest" | "stoptestnow" => "stop-test",
            _ => "continue",
        },
        same_user: own.switch_or("ThreadGroup.same_user_on_next_iteration", true),
        shape,
        loops,
    })
}

fn controller(own: Properties, warn: &mut dyn FnMut(&str)) -> Option<Controller> {
    let text = |name: &str| own.text(&format!("{}.{name}", own.class()));
    let switch = |name: &str| text(name).trim() == "true";
    Some(match own.class() {
        "GenericController" | "RecordingController" | "RecordController" => Controller::Simple,
        "TransactionController" => Controller::Transaction,
        "LoopController" => Controller::Loop(text("loops")),
        "IfController" => {
            Controller::If { condition: text("condition"), is_script: !switch("useExpression") }
        }
        "WhileController" => Controller::While(text("condition")),
        "ForeachController"
            if ["", "0"].contains(&text("startIndex").trim())
                && (text("endIndex").trim().is_empty() || text("endIndex").ends_with("_matchNr}")) =>
        {
            Controller::ForEach {
                list: text("inputVal"),
                item: text("returnVal"),
                separator: own.switch_or("ForeachController.useSeparator", true),
            }
        }
        "OnceOnlyController" => Controller::Once,
        "RandomController" => Controller::Random,
        "InterleaveControl" => Controller::Interleave { shared: switch("accrossThreads") },
        "SwitchController" => Controller::Switch(text("value")),
        "ThroughputController" if text("style").trim() == "1" => {
            Controller::Percent(text("percentThroughput"))
        }
        "ThroughputController" => Controller::Times {
            times: text("maxThroughput"),
            per_user: own.switch_or("ThroughputController.perThread", true),
        },
        "RunTime" => Controller::Runtime(text("seconds")),
        "RandomOrderController" => {
            warn("its children are taken in the order in which they are written, and not at random");
            Controller::Simple
        }
        _ => return None,
    })
}

fn setting(own: Properties, warn: &mut dyn FnMut(&str)) -> Option<Kind> {
    let clearing = |each_iteration: &str| match (
        own.switch(&format!("{}.controlledByThread", own.class()))
            || own.switch("CookieManager.controlledByThreadGroup"),
        own.switch(each_iteration),
    ) {
        (true, _) => Clearing::ForEachNewUser,
        (_, true) => Clearing::EachIteration,
        _ => Clearing::Never,
    };
    Some(match own.class() {
        "ConfigTestElement"
            if own
                .items()
                .any(|item| item.attribute("name").is_some_and(|name| name.starts_with("HTTP"))) =>
        {
            Kind::Defaults(http::read(own))
        }
        "Arguments" => Kind::Variables(variables(own.list(&["Arguments.arguments"]))),
        "HeaderManager" => Kind::Headers(
            own.list(&["HeaderManager.headers"])
                .into_iter()
                .map(|one| (one.text("Header.name"), one.text("Header.value")))
                .collect(),
        ),
        "CookieManager" => {
            let cookie = |one: Properties| Cookie {
                name: one.attribute("name").unwrap_or_default(),
                value: one.text("Cookie.value"),
                domain: one.text("Cookie.domain"),
            };
            Kind::Cookies {
                clearing: clearing("CookieManager.clearEachIteration"),
                given: own.list(&["CookieManager.cookies"]).into_iter().map(cookie).collect(),
            }
        }
        "CacheManager" => {
            Kind::Cache { clearing: clearing("clearEachIteration"), uses_expiry: own.switch("useExpires") }
        }
        "AuthManager" => {
            let login = |one: Properties| {
                let is_basic =
                    ["", "BASIC", "BASIC_DIGEST"].contains(&one.text("Authorization.mechanism").trim());
                is_basic.then(|| Login {
                    url: one.text("Authorization.url"),
                    user: one.text("Authorization.username"),
                    password: one.text("Authorization.password"),
                })
            };
            Kind::Logins(own.list(&["AuthManager.auth_list"]).into_iter().map(login).collect::<Option<_>>()?)
        }
        "CSVDataSet" | "RandomCSVDataSetConfig" => Kind::Csv(csv(own, warn)),
        "CounterConfig" => Kind::Counter(Counter {
            name: own.text("CounterConfig.name"),
            first: own.text("CounterConfig.start"),
            last: own.text("CounterConfig.end"),
            step: Some(own.text("CounterConfig.incr")),
            format: own.text("CounterConfig.format"),
            per_user: own.switch("CounterConfig.per_user"),
            restarts_each_iteration: own.switch("CounterConfig.per_user")
                && own.switch("CounterConfig.reset_on_tg_iteration"),
        }),
        "RandomVariableConfig" => {
            let [name, first, last, format] =
                ["variableName", "minimumValue", "maximumValue", "outputFormat"].map(|name| own.text(name));
            Kind::Counter(Counter {
                name,
                first,
                last,
                step: None,
                format,
                per_user: false,
                restarts_each_iteration: false,
            })
        }
        "UserParameters" => {
            let users = own.list(&["UserParameters.thread_values"]);
            let row = |(index, name): (usize, Properties)| {
                (
                    name.value(),
                    users
                        .iter()
                        .map(|user| user.items().nth(index).map(Properties::value).unwrap_or_default())
                        .collect(),
                )
            };
            Kind::Parameters {
                values: own.list(&["UserParameters.names"]).into_iter().enumerate().map(row).collect(),
                each_iteration: own.switch("UserParameters.per_iteration"),
            }
        }
        _ => return None,
    })
}

fn csv(own: Properties, warn: &mut dyn FnMut(&str)) -> Csv {
    let (sharing, recycles) = (
        own.text("shareMode"),
        own.switch_or("recycle", true) && own.switch_or("rewindOnTheEndOfList", true),
    );
    let is_own = sharing.ends_with("thread") || own.switch("independentListPerThread");
    if !recycles && (is_own || own.switch("randomOrder")) {
        warn("its rows are used again when they run out");
    } else if !recycles && !own.switch_or("stopThread", true) {
        warn("its users stop when the rows run out, where JMeter would send <EOF>");
    }
    Csv {
        file: own.text("filename"),
        names: own.text("variableNames"),
        skips_first: own.switch("ignoreFirstLine"),
        separator: Some(own.text("delimiter"))
            .filter(|separator| !separator.is_empty())
            .unwrap_or(",".to_owned()),
        quoted: own.switch("quotedData"),
        order: match () {
            () if own.switch("randomOrder") => "random",
            () if is_own => "per-user",
            () if recycles => "sequential",
            () => "unique",
        },
        for_each_group: sharing.ends_with("group"),
    }
}

fn timer(own: Properties) -> Option<Kind> {
    let (delay, range) = (own.text("ConstantTimer.delay"), own.text("RandomTimer.range"));
    Some(match own.class() {
        "ConstantTimer" | "UniformRandomTimer" => Kind::Timer(Timer::Even { least: delay, range }),
        "GaussianRandomTimer" => Kind::Timer(Timer::Normal { mean: delay, deviation: range }),
        "PoissonRandomTimer" => Kind::Timer(Timer::Poisson { least: delay, mean: range }),
        "ConstantThroughputTimer" => {
            let mode = own.text("calcMode").to_ascii_lowercase();
            let of = match mode.trim() {
                "1"
                | "3"
                | "calcmode.2"
                | "calcmode.4"
                | "all active threads"
                | "all active threads (shared)" => Paced::All,
                "" | "0" | "calcmode.1" | "this thread only" => Paced::EachUser,
                _ => Paced::EachGroup,
            };
            Kind::Pace(Pace::Steady {
                count: own.text("throughput") + &own.text("ConstantThroughputTimer.throughput"),
                seconds: "60".to_owned(),
                of,
                at_random: false,
            })
        }
        "PreciseThroughputTimer" => Kind::Pace(Pace::Steady {
            count: own.text("throughput"),
            seconds: own.text("throughputPeriod"),
            of: Paced::EachGroup,
            at_random: true,
        }),
        "VariableThroughputTimer" => Kind::Pace(Pace::Shaped(own.rows("load_profile"))),
        _ => return None,
    })
}

/// `field` is an extractor's word for what it searches.
fn subject(own: Properties, field: &str) -> Option<Subject> {
    Some(match field.trim() {
        _ if own.text("Sample.scope") == "variable" || own.text("Assertion.scope") == "variable" => {
            Subject::Variable(own.text("Scope.variable"))
        }
        ""
        | "false"
        | "unescaped"
        | "as_document"
        | "Assertion.response_data"
        | "Assertion.response_data_as_document" => Subject::Body,
        "true" | "Assertion.response_headers" => Subject::Headers,
        "code" | "Assertion.response_code" => Subject::Status,
        "URL" | "Assertion.sample_label" => Subject::Url,
        _ => return None,
    })
}

fn extractor(own: Properties) -> Option<Extractor> {
    let text = |name: &str| own.text(&format!("{}.{name}", own.class()));
    let (search, number) = match own.class() {
        "RegexExtractor" => {
            (Search::Regex { pattern: text("regex"), template: text("template") }, text("match_number"))
        }
        "BoundaryExtractor" => (Search::Between(text("lboundary"), text("rboundary")), text("match_number")),
        "HtmlExtractor" => {
            (Search::Css { selector: text("expr"), attribute: text("attribute") }, text("match_number"))
        }
        // Unless it is told which, it keeps all, and the first under the plain name.
        "XPathExtractor" | "XPathExtractor2" | "XPath2Extractor" => {
            let text = |name: &str| {
                own.text(&format!("XPathExtractor.{name}")) + &own.text(&format!("XPathExtractor2.{name}"))
            };
            let number = Some(text("matchNumber"))
                .filter(|number| !number.trim().is_empty())
                .unwrap_or("1".to_owned());
            return Some(Extractor {
                name: text("refname"),
                subject: subject(own, "")?,
                search: Search::Xpath(text("xpathQuery")),
                number,
                default: Some(text("default")),
            });
        }
        "JSONPathExtractor" => {
            let subject = if own.text("SUBJECT") == "VAR" {
                Subject::Variable(own.text("VARIABLE"))
            } else {
                Subject::Body
            };
            return Some(Extractor {
                name: own.text("VAR"),
                subject,
                search: Search::Json(own.text("JSONPATH")),
                number: "1".to_owned(),
                default: Some(own.text("DEFAULT")),
            });
        }
        _ => return None,
    };
    let default =
        Some(text("default")).filter(|default| !default.is_empty() || text("default_empty_value") == "true");
    Some(Extractor {
        name: text("refname"),
        subject: subject(own, &text("useHeaders"))?,
        search,
        number,
        default,
    })
}

fn json_extractors(own: Properties) -> Vec<Kind> {
    let [names, paths, numbers, defaults] =
        ["referenceNames", "jsonPathExprs", "match_numbers", "defaultValues"]
            .map(|name| own.text(&format!("JSONPostProcessor.{name}")));
    let nth = |all: &str, index| all.split(';').nth(index).unwrap_or_default().to_owned();
    let extractor = |(index, name): (usize, &str)| Extractor {
        name: name.to_owned(),
        subject: subject(own, "").unwrap_or(Subject::Body),
        search: Search::Json(nth(&paths, index)),
        number: nth(&numbers, index),
        default: Some(nth(&defaults, index)),
    };
    names
        .split(';')
        .enumerate()
        .filter(|(_, name)| !name.trim().is_empty())
        .map(extractor)
        .map(Kind::Extractor)
        .collect()
}

fn assertion(own: Properties, warn: &mut dyn FnMut(&str)) -> Option<Assertion> {
    Some(match own.class() {
        "ResponseAssertion" => {
            let bits: u32 = own.text("Assertion.test_type").trim().parse().unwrap_or(2);
            let rules = [(1, Rule::Matches), (8, Rule::Equals), (16, Rule::Substring)];
            // JMeter has always misspelt this one.
            let mut patterns: Vec<String> = ["Asserion", "Assertion"]
                .iter()
                .flat_map(|start| own.list(&[&format!("{start}.test_strings")]))
                .map(Properties::value)
                .collect();
            let subject = subject(own, &own.text("Assertion.test_field")).unwrap_or_else(|| {
                warn("a reply's message and a request's own parts are not checked");
                patterns.clear();
                Subject::Body
            });
            Assertion::Text {
                subject,
                patterns,
                rule: rules
                    .into_iter()
                    .find(|(bit, _)| bits & bit != 0)
                    .map_or(Rule::Contains, |(_, rule)| rule),
                negated: bits & 4 != 0,
                any: bits & 32 != 0,
                ignores_status: own.switch("Assertion.assume_success"),
            }
        }
        "JSONPathAssertion" => {
            let value = if own.switch("EXPECT_NULL") {
                ("null".to_owned(), false)
            } else {
                (own.text("EXPECTED_VALUE"), own.switch_or("ISREGEX", true))
            };
            Assertion::Finds {
                search: Search::Json(own.text("JSON_PATH")),
                value: own.switch("JSONVALIDATION").then_some(value),
                negated: own.switch("INVERT"),
            }
        }
        "XPathAssertion" | "XPath2Assertion" => Assertion::Finds {
            search: Search::Xpath(own.text("XPath.xpath")),
            value: None,
            negated: own.switch("XPath.negate"),
        },
        "DurationAssertion" => Assertion::Duration(own.text("DurationAssertion.duration")),
        "SizeAssertion" => {
            if own.text("Assertion.test_field") != "SizeAssertion.response_data" {
                warn("the size that is checked is the body's alone");
            }
            let sign = own
                .text("SizeAssertion.operator")
                .trim()
                .parse()
                .ok()
                .and_then(|number: usize| ["=", "=", "!=", ">", "<", ">=", "<="].get(number).copied());
            Assertion::Size(sign.unwrap_or("="), own.text("SizeAssertion.size"))
        }
        _ => return None,
    })
}
