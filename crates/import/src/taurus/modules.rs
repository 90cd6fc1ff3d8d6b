//! The parts of a configuration outside its executions: settings, modules, services and reporters.

use plimsoll_model::Invalid;

use super::config::Config;
use super::keys::{self, Section};
use super::value;
use crate::remarks::Remarks;

/// Whether the executions run one after another.
pub(super) fn is_sequential(
    config: &Config,
    remarks: &mut Remarks,
    executions: usize,
) -> Result<bool, Invalid> {
    let Some(local) = config.module("local") else { return Ok(false) };
    let capacity = config.amount(local, "capacity", value::count)?;
    if local.flag("sequential") == Some(true) || capacity == Some(1.0) {
        return Ok(true);
    }
    if let Some(capacity) = capacity.filter(|capacity| (2.0..executions as f64).contains(capacity)) {
        let cause = format!(
            "a capacity of {capacity} is not supported (executions run all at once, or one at a time)"
        );
        remarks.unsupported(&local.place, cause);
    }
    Ok(false)
}

/// Reports all that the executions have not read. The settings of the other modules are for reports, or for
/// executors and services that are rejected where they are used.
pub(super) fn report_the_rest(config: &Config, remarks: &mut Remarks) {
    for (name, service) in
        config.local_modules("services").filter(|(name, _)| !keys::PASSIVE_SERVICES.contains(&&name[..]))
    {
        remarks.unsupported(&service.place, format!("the service {name} cannot be run"));
    }
    for (_, reporter) in config.local_modules("reporting").filter(|(name, _)| name == "junit-xml") {
        remarks.warn(&reporter.place, "the reporter junit-xml writes no file here; give --junit FILE");
    }
    if let Some(value) = config.root.get("provisioning").filter(|value| value.to_string() != "local") {
        remarks.warn(&value.place, "all the load is sent from this machine; --on sends it from others");
    }
    if let Some(settings) = config.root.get("settings") {
        // These are read only when they are needed.
        settings.mark_read(&["aggregator", "default-executor"]);
        keys::report_unread(settings, Section::Settings, remarks);
    }
    if let Some(local) = config.module("local") {
        keys::report_unread(local, Section::LocalModule, remarks);
    }
    config.root.mark_read(&["scenarios"]);
    keys::report_unread(config.root, Section::Top, remarks);
}
