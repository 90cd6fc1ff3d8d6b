//! What virtual users do. Each kind of work is a [`Workload`](plimsoll_engine::Workload) for the engine:
//!
//! - [`fixed`] sends one request that never changes;
//! - [`plan`] runs a plan's scenarios;
//! - [`lua`] runs a wrk script.

mod capture;
mod encoder;
mod fixed;
mod lua;
mod options;
mod plan;

pub use options::Options;
pub use plimsoll_client::Problem;
use plimsoll_engine::WorkloadFactory;
use plimsoll_model::Invalid;
use plimsoll_model::plan::{Plan, Work};
pub use plimsoll_scenario::{CounterValues, Counters, Sessions, StepObserver};

/// The workload of a plan. Whatever is wrong with its requests is refused here.
pub fn compile(plan: &Plan, options: &Options) -> Result<Box<dyn WorkloadFactory>, Invalid> {
    Ok(match &plan.work {
        Work::Request(request) => Box::new(fixed::FixedFactory::new(request, &plan.transport)?),
        Work::Script(script) => Box::new(plan::PlanFactory::new(plan, script, options)?),
        Work::Lua(script) => Box::new(lua::LuaFactory::new(script, &plan.transport, options)?),
    })
}
