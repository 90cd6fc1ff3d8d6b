//! Thread groups, including those of the common plugins.

use plimsoll_model::plan::script::OnError;

use super::node::Node;
use crate::jmeter::tree::{GroupType, Phase, ThreadGroup};

pub(super) fn read(node: Node) -> Option<ThreadGroup> {
    let text = |name: &str| node.text(name);
    let dynamic = |limit| GroupType::Dynamic {
        target: text("TargetLevel"),
        ramp: text("RampUp"),
        steps: text("Steps"),
        hold: text("Hold"),
        unit: node.choice("Unit", &[("S", 1.0), ("M", 60.0)]),
        limit,
    };
    let scheduled =
        |name| Some(text(name)).filter(|_| node.flag("ThreadGroup.scheduler")).unwrap_or_default();
    let loops = || node.get("ThreadGroup.main_controller").map(|main| main.text("LoopController.loops"));
    let (kind, loops) = match node.class() {
        "ThreadGroup" | "SetupThreadGroup" | "PostThreadGroup" => {
            let (users, ramp) = (text("ThreadGroup.num_threads"), text("ThreadGroup.ramp_time"));
            (
                GroupType::Standard {
                    users,
                    ramp,
                    delay: scheduled("ThreadGroup.delay"),
                    duration: scheduled("ThreadGroup.duration"),
                },
                loops().unwrap_or("1".to_owned()),
            )
        }
        "ConcurrencyThreadGroup" => (dynamic(None), text("Iterations")),
        "ArrivalsThreadGroup" => (dynamic(Some(text("ConcurrencyLimit"))), String::new()),
        "UltimateThreadGroup" => {
            (GroupType::Ultimate(node.rows("ultimatethreadgroupdata")), loops().unwrap_or_default())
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
            (GroupType::Stepping(names.map(text)), loops().unwrap_or_default())
        }
        "OpenModelThreadGroup" => {
            (GroupType::OpenModel(text("OpenModelThreadGroup.schedule")), String::new())
        }
        _ => return None,
    };
    Some(ThreadGroup {
        phase: match node.class() {
            "SetupThreadGroup" => Phase::SetUp,
            "PostThreadGroup" => Phase::TearDown,
            _ => Phase::Main,
        },
        on_error: node.choice(
            "ThreadGroup.on_sample_error",
            &[
                ("continue", OnError::Continue),
                ("startnextloop", OnError::StopIteration),
                ("stopthread", OnError::StopUser),
                ("stoptest", OnError::StopTest),
                ("stoptestnow", OnError::StopTest),
            ],
        ),
        same_user: node.flag_or(
            "same_user_on_next_iteration",
            node.flag_or("ThreadGroup.same_user_on_next_iteration", true),
        ),
        kind,
        loops,
    })
}
