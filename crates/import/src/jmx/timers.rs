//! Timers.

use super::node::Node;
use crate::jmeter::tree::{Kind, ThroughputMode, ThroughputTimer, Timer};

/// A Constant Throughput Timer's mode as a number, and as the keys and the labels that other versions saved.
const MODES: [([&str; 3], ThroughputMode); 5] = [
    (["0", "calcMode.1", "this thread only"], ThroughputMode::ThisThread),
    (["1", "calcMode.2", "all active threads"], ThroughputMode::AllThreads),
    (["2", "calcMode.3", "all active threads in current thread group"], ThroughputMode::GroupThreads),
    (["3", "calcMode.4", "all active threads (shared)"], ThroughputMode::SharedByAll),
    (
        ["4", "calcMode.5", "all active threads in current thread group (shared)"],
        ThroughputMode::SharedByGroup,
    ),
];

pub(super) fn read(node: Node) -> Option<Kind> {
    let (delay, range) = (|| node.text("ConstantTimer.delay"), || node.text("RandomTimer.range"));
    Some(match node.class() {
        "ConstantTimer" => Kind::Timer(Timer::constant(delay())),
        "UniformRandomTimer" => Kind::Timer(Timer::Uniform { offset: delay(), range: range() }),
        "GaussianRandomTimer" => Kind::Timer(Timer::Gaussian { mean: delay(), deviation: range() }),
        "PoissonRandomTimer" => Kind::Timer(Timer::Poisson { offset: delay(), mean: range() }),
        "ConstantThroughputTimer" => {
            let modes =
                Vec::from_iter(MODES.iter().flat_map(|(names, mode)| names.map(|name| (name, *mode))));
            Kind::ThroughputTimer(ThroughputTimer::Constant {
                count: node.text("throughput") + &node.text("ConstantThroughputTimer.throughput"),
                seconds: "60".to_owned(),
                mode: node.choice("calcMode", &modes),
                is_random: false,
            })
        }
        "PreciseThroughputTimer" => Kind::ThroughputTimer(ThroughputTimer::Constant {
            count: node.text("throughput"),
            seconds: node.text("throughputPeriod"),
            mode: ThroughputMode::SharedByGroup,
            is_random: true,
        }),
        "VariableThroughputTimer" => {
            Kind::ThroughputTimer(ThroughputTimer::Shaping(node.rows("load_profile")))
        }
        _ => return None,
    })
}
