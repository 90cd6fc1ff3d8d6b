//! What each class of element is.

use super::properties::Properties;
use super::responses::{assertion, extractor, json_extractors};
use super::{config, http};
use crate::jmeter::tree::{Action, Controller, Group, Kind, Pace, Paced, Role, Shape, Timer};

pub(super) type Warn<'a> = &'a mut dyn FnMut(&str);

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

/// None for one that has no bearing on the load, and several for an extractor of several variables.
pub(super) fn read(own: Properties, warn: Warn) -> Vec<Kind> {
    let class = own.class();
    if ["JSR223Listener", "BeanShellListener", "BSFListener"].contains(&class) {
        warn("the listener's script is not run");
    }
    if class == "DNSCacheManager"
        && own.switch("DNSCacheManager.isCustomResolver")
        && !own.list(&["DNSCacheManager.servers"]).is_empty()
    {
        warn("names are resolved by this machine's resolver, and not by DNSCacheManager.servers");
    }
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
        .or_else(|| controller(own).map(Kind::Controller))
        .or_else(|| config::read(own, warn))
        .or_else(|| timer(own))
        .or_else(|| extractor(own, warn).map(Kind::Extractor))
        .or_else(|| assertion(own, warn).map(Kind::Assertion))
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
        "DebugSampler" => Kind::Action(Action::Debug),
        "TestAction" => {
            let target = own.choice("ActionProcessor.target", &[("0", "user"), ("2", "test")]);
            let stops =
                [("0", target), ("1", ""), ("2", target), ("3", "iteration"), ("4", "round"), ("5", "loop")];
            Kind::Action(
                match (own.choice("ActionProcessor.action", &stops), own.text("ActionProcessor.duration")) {
                    ("", time) => Action::Pause(time),
                    (what, _) => Action::Stop(what),
                },
            )
        }
        "SetVariablesAction" => {
            Kind::Assignment(config::variables(own.list(&["SetVariablesAction", "Arguments.arguments"])))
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
        unit: own.choice("Unit", &[("S", 1.0), ("M", 60.0)]),
        limit,
    };
    let scheduled =
        |name| Some(text(name)).filter(|_| own.switch("ThreadGroup.scheduler")).unwrap_or_default();
    let loops = || own.get("ThreadGroup.main_controller").map(|main| main.text("LoopController.loops"));
    let (shape, loops) = match own.class() {
        "ThreadGroup" | "SetupThreadGroup" | "PostThreadGroup" => {
            let (users, ramp) = (text("ThreadGroup.num_threads"), text("ThreadGroup.ramp_time"));
            (
                Shape::Plain {
                    users,
                    ramp,
                    delay: scheduled("ThreadGroup.delay"),
                    duration: scheduled("ThreadGroup.duration"),
                },
                loops().unwrap_or("1".to_owned()),
            )
        }
        "ConcurrencyThreadGroup" => (stepped(None), text("Iterations")),
        "ArrivalsThreadGroup" => (stepped(Some(text("ConcurrencyLimit"))), String::new()),
        "UltimateThreadGroup" => {
            (Shape::Waves(own.rows("ultimatethreadgroupdata")), loops().unwrap_or_default())
        }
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
            (Shape::Stairs(names.map(text)), loops().unwrap_or_default())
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
        on_error: own.choice(
            "ThreadGroup.on_sample_error",
            &[
                ("continue", "continue"),
                ("startnextloop", "stop-iteration"),
                ("stopthread", "stop-user"),
                ("stoptest", "stop-test"),
                ("stoptestnow", "stop-test"),
            ],
        ),
        same_user: own.switch_or(
            "same_user_on_next_iteration",
            own.switch_or("ThreadGroup.same_user_on_next_iteration", true),
        ),
        shape,
        loops,
    })
}

fn controller(own: Properties) -> Option<Controller> {
    let named = |name: &str| format!("{}.{name}", own.class());
    let (text, switch) =
        (|name| own.text(&named(name)), |name, default| own.switch_or(&named(name), default));
    let by_sampler = || own.choice("InterleaveControl.style", &[("0", true), ("1", false)]);
    Some(match own.class() {
        "GenericController" | "RecordingController" | "RecordController" => Controller::Simple,
        "TransactionController" => Controller::Transaction {
            includes_timers: switch("includeTimers", true),
            is_parent: switch("parent", false),
        },
        "LoopController" if switch("continue_forever", true) => Controller::Loop(text("loops")),
        "LoopController" => Controller::SingleLoop(text("loops")),
        "IfController" => Controller::If {
            condition: text("condition"),
            is_script: !switch("useExpression", false),
            before_each: switch("evaluateAll", false),
        },
        "WhileController" => Controller::While(text("condition")),
        "ForeachController" => Controller::ForEach {
            list: text("inputVal"),
            item: text("returnVal"),
            separator: switch("useSeparator", true),
            start: text("startIndex"),
            end: text("endIndex"),
        },
        "OnceOnlyController" => Controller::Once,
        "RandomController" => Controller::Random { by_sampler: by_sampler() },
        "RandomOrderController" => Controller::RandomOrder,
        "InterleaveControl" => {
            Controller::Interleave { by_sampler: by_sampler(), staggered: switch("accrossThreads", false) }
        }
        "SwitchController" => Controller::Switch(text("value")),
        "ThroughputController" => {
            let or =
                |name, default: &str| own.get(&named(name)).map_or(default.to_owned(), Properties::value);
            let (times, percent) = (or("maxThroughput", "1"), or("percentThroughput", "100"));
            let per_user = switch("perThread", true);
            match own.choice(&named("style"), &[("0", false), ("1", true)]) {
                true => Controller::Percent { percent, per_user },
                false => Controller::Times { times, per_user },
            }
        }
        "RunTime" => Controller::Runtime(text("seconds")),
        _ => return None,
    })
}

/// A Constant Throughput Timer's mode as a number, and as the keys and the words that other versions saved.
const MODES: [([&str; 3], Paced); 5] = [
    (["0", "calcMode.1", "this thread only"], Paced::EachUser),
    (["1", "calcMode.2", "all active threads"], Paced::AllThreads),
    (["2", "calcMode.3", "all active threads in current thread group"], Paced::EachGroup),
    (["3", "calcMode.4", "all active threads (shared)"], Paced::SharedByAll),
    (["4", "calcMode.5", "all active threads in current thread group (shared)"], Paced::SharedByGroup),
];

fn timer(own: Properties) -> Option<Kind> {
    let (delay, range) = (|| own.text("ConstantTimer.delay"), || own.text("RandomTimer.range"));
    Some(match own.class() {
        "ConstantTimer" => Kind::Timer(Timer::Even { least: delay(), range: String::new() }),
        "UniformRandomTimer" => Kind::Timer(Timer::Even { least: delay(), range: range() }),
        "GaussianRandomTimer" => Kind::Timer(Timer::Normal { mean: delay(), deviation: range() }),
        "PoissonRandomTimer" => Kind::Timer(Timer::Poisson { least: delay(), mean: range() }),
        "ConstantThroughputTimer" => {
            let modes = Vec::from_iter(MODES.iter().flat_map(|(words, of)| words.map(|word| (word, *of))));
            Kind::Pace(Pace::Steady {
                count: own.text("throughput") + &own.text("ConstantThroughputTimer.throughput"),
                seconds: "60".to_owned(),
                of: own.choice("calcMode", &modes),
                at_random: false,
            })
        }
        "PreciseThroughputTimer" => Kind::Pace(Pace::Steady {
            count: own.text("throughput"),
            seconds: own.text("throughputPeriod"),
            of: Paced::SharedByGroup,
            at_random: true,
        }),
        "VariableThroughputTimer" => Kind::Pace(Pace::Shaped(own.rows("load_profile"))),
        _ => return None,
    })
}
