//! What each class of element is.

use super::http;
use super::replies::{assertion, extractor, json_extractors};
use super::xml::Properties;
use crate::Remarks;
use crate::jmeter::tree::{
    Action, Clearing, Controller, Cookie, Counter, Csv, Group, Kind, Login, Pace, Paced, Pairs, Role, Shape,
    Timer,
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
