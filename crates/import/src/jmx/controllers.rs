//! Logic controllers.

use super::node::Node;
use crate::jmeter::tree::{Controller, ForEach};

pub(super) fn read(node: Node) -> Option<Controller> {
    let named = |name: &str| format!("{}.{name}", node.class());
    let (text, flag) = (|name| node.text(&named(name)), |name, default| node.flag_or(&named(name), default));
    let by_sampler = || node.choice("InterleaveControl.style", &[("0", true), ("1", false)]);
    Some(match node.class() {
        "GenericController" | "RecordingController" | "RecordController" => Controller::Simple,
        "TransactionController" => Controller::Transaction {
            includes_timers: flag("includeTimers", true),
            is_parent: flag("parent", false),
        },
        "LoopController" if flag("continue_forever", true) => Controller::Loop(text("loops")),
        "LoopController" => Controller::SingleLoop(text("loops")),
        "IfController" => Controller::If {
            condition: text("condition"),
            is_script: !flag("useExpression", false),
            evaluate_all: flag("evaluateAll", false),
        },
        "WhileController" => Controller::While(text("condition")),
        "ForeachController" => Controller::ForEach(ForEach {
            list: text("inputVal"),
            item: text("returnVal"),
            has_separator: flag("useSeparator", true),
            start: text("startIndex"),
            end: text("endIndex"),
        }),
        "OnceOnlyController" => Controller::Once,
        "RandomController" => Controller::Random { by_sampler: by_sampler() },
        "RandomOrderController" => Controller::RandomOrder,
        "InterleaveControl" => {
            Controller::Interleave { by_sampler: by_sampler(), across_threads: flag("accrossThreads", false) }
        }
        "SwitchController" => Controller::Switch(text("value")),
        "ThroughputController" => {
            let or = |name, default: &str| node.get(&named(name)).map_or(default.to_owned(), Node::value);
            let (times, percent) = (or("maxThroughput", "1"), or("percentThroughput", "100"));
            let per_user = flag("perThread", true);
            match node.choice(&named("style"), &[("0", false), ("1", true)]) {
                true => Controller::Percent { percent, per_user },
                false => Controller::Total { times, per_user },
            }
        }
        "RunTime" => Controller::Runtime(text("seconds")),
        _ => return None,
    })
}
