//! A plan's crash test.

use std::time::Duration;

use plimsoll_model::plan::script::{
    Caching, Check, Crash, Fetch, OnError, Scenario, UserOptions, UserState, fetches_in,
};
use plimsoll_model::{Invalid, units};

use super::script::ScriptBuilder;
use super::shell;
use super::steps::StepReader;
use crate::plan::schema::{self, Located};

const DEFAULT_PATIENCE: Duration = Duration::from_secs(30);

/// `user_options` are the plan's.
pub(super) fn read(
    builder: &mut ScriptBuilder,
    crash: Option<&Located<schema::Crash>>,
    scenarios: &[Scenario],
    user_options: UserOptions,
) -> Result<Option<Crash>, Invalid> {
    let scope = &builder.scope;
    let lists = scenarios.iter().flat_map(|scenario| [&scenario.once, &scenario.steps]);
    let mut writes = lists.flat_map(|steps| fetches_in(steps)).filter(|fetch| !fetch.remember.is_empty());
    let (crash, first) = match (crash, writes.next()) {
        (None, None) => return Ok(None),
        (Some(crash), Some(first)) => (crash, first),
        (None, Some(write)) => {
            let remedy = "add `crash` to the plan, or drop `remember`";
            return Err(Invalid::new("only a crash test remembers writes", remedy).at(&write.place));
        }
        (Some(crash), None) => {
            let remedy = "add `remember: [NAME]` to the step that writes";
            return Err(scope.source.error(crash, "the crash test has no writes to read back", remedy));
        }
    };
    if let Some(other) = writes.find(|write| write.remember != first.remember) {
        let cause = format!("this step remembers other variables than {} does", first.name);
        let remedy = "remember the same ones in each, since one `read_back` looks for all writes";
        return Err(Invalid::new(cause, remedy).at(&other.place));
    }
    let (command, environment) = scope.source.at(&crash.run, |text| {
        if scope.constant(text)?.trim().is_empty() {
            return Err(Invalid::new(
                "there is no command",
                "give one that kills the server and starts it again",
            ));
        }
        shell::command(text, |placeholder| scope.constant(placeholder))
    })?;
    Ok(Some(Crash {
        patience: scope
            .optional_setting(&crash.patience, units::positive_duration)?
            .unwrap_or(DEFAULT_PATIENCE),
        at: scope.setting(&crash.at, units::duration)?,
        command,
        environment,
        folder: Default::default(),
        remembered: first.remember.clone(),
        read_back: read_back(builder, crash, &first.remember, user_options)?,
    }))
}

fn read_back(
    ScriptBuilder { scope, requests, .. }: &mut ScriptBuilder,
    crash: &Located<schema::Crash>,
    remembered: &[usize],
    user_options: UserOptions,
) -> Result<Scenario, Invalid> {
    let source = scope.source;
    scope.symbols.variables.reset(remembered);
    let mut reader = StepReader::new(scope, requests, String::new());
    let steps = reader.read(&crash.read_back)?;
    let fetches = fetches_in(&steps);
    if fetches.is_empty() {
        return Err(source.error(
            crash,
            "read_back sends no request",
            "add one such as `- get: /item/${id}`",
        ));
    }
    let is_timed = |fetch: &Fetch| fetch.checks.iter().any(|check| matches!(check, Check::Within(_)));
    if !reader.requirements.is_empty()
        || fetches.iter().any(|fetch| !fetch.remember.is_empty() || is_timed(fetch))
    {
        let remedy = "drop `require`, `remember` and `within` from its steps";
        return Err(source.error(crash, "read_back only looks for writes", remedy));
    }
    // Each write must be found on the server, and not in what the previous read-back left behind.
    let forgets = vec![UserState::Cache, UserState::Cookies];
    let user_options =
        UserOptions { cache: Caching::Nothing, on_error: OnError::StopIteration, forgets, ..user_options };
    Ok(Scenario { user_options, ..Scenario::alone("read_back", steps) })
}
