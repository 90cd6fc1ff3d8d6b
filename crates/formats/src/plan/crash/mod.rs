//! A plan's crash test, and the steps that remember writes for it.

mod shell;

use std::time::Duration;

use plimsoll_model::plan::script::{
    Belonging, Caching, Check, Crash, Fetch, OnError, Scenario, UserOptions, fetches_in,
};
use plimsoll_model::plan::template::Value;
use plimsoll_model::{Invalid, units};
use serde_saphyr::Spanned;

use super::names::Meaning;
use super::value::Scalars;
use super::{Reader, file};

const DEFAULT_PATIENCE: Duration = Duration::from_secs(30);

impl Reader<'_> {
    /// The variables that a step's `remember` names, in the order of their indices.
    pub(super) fn remembered(&self, written: &Spanned<Scalars>) -> Result<Vec<usize>, Invalid> {
        let variable = |name: &String| match self.names.resolve(name.trim_matches(['$', '{', '}']))? {
            Meaning::Later(Value::Variable(index)) => Ok(index),
            _ => Err(Invalid::new(
                format!("{name} is not a variable that a step sets or extracts"),
                "give its value a name in a `set` step, and remember that",
            )),
        };
        let names = self.texts(written)?;
        self.at(written, |_| {
            let mut variables = names.iter().map(variable).collect::<Result<Vec<_>, _>>()?;
            variables.sort_unstable();
            variables.dedup();
            if variables.is_empty() {
                return Err(Invalid::new(
                    "this remembers nothing",
                    "name the variables that identify the write",
                ));
            }
            Ok(variables)
        })
    }

    /// `habits` are the plan's.
    pub(super) fn crash(
        &mut self,
        written: Option<&Spanned<file::Crash>>,
        scenarios: &[Scenario],
        user_options: UserOptions,
    ) -> Result<Option<Crash>, Invalid> {
        let lists = scenarios.iter().flat_map(|scenario| [&scenario.once, &scenario.steps]);
        let mut writes = lists.flat_map(|steps| fetches_in(steps)).filter(|fetch| !fetch.remember.is_empty());
        let (written, first) = match (written, writes.next()) {
            (None, None) => return Ok(None),
            (Some(written), Some(first)) => (written, first),
            (None, Some(write)) => {
                let remedy = "add `crash` to the plan, or drop `remember`";
                return Err(Invalid::new("only a crash test remembers writes", remedy).at(&write.place));
            }
            (Some(written), None) => {
                let remedy = "add `remember: [NAME]` to the step that writes";
                let invalid = Invalid::new("the crash test has no writes to read back", remedy);
                return Err(invalid.at(self.place(written)));
            }
        };
        if let Some(other) = writes.find(|write| write.remember != first.remember) {
            let cause = format!("this step remembers other variables than {} does", first.name);
            let remedy = "remember the same ones in each, since one `read_back` looks for all writes";
            return Err(Invalid::new(cause, remedy).at(&other.place));
        }
        let (command, environment) = self.at(&written.value.run, |text| {
            if self.constant(text)?.trim().is_empty() {
                let remedy = "give one that kills the server and starts it again";
                return Err(Invalid::new("there is no command", remedy));
            }
            shell::command(text, |slot| self.constant(slot))
        })?;
        let patience = self.setting(written.value.patience.as_ref(), units::positive_duration)?;
        Ok(Some(Crash {
            at: self.at(&written.value.at, |text| units::duration(&self.constant(text)?))?,
            command,
            environment,
            folder: Default::default(),
            patience: patience.unwrap_or(DEFAULT_PATIENCE),
            remembered: first.remember.clone(),
            read_back: self.read_back(written, &first.remember, user_options)?,
        }))
    }

    fn read_back(
        &mut self,
        written: &Spanned<file::Crash>,
        remembered: &[usize],
        user_options: UserOptions,
    ) -> Result<Scenario, Invalid> {
        self.names.given = (0..self.names.initial.len()).chain(remembered.iter().copied()).collect();
        let required = self.requirements.len();
        let steps = self.steps(&written.value.read_back)?;
        let fetches = fetches_in(&steps);
        if fetches.is_empty() {
            let invalid = Invalid::new("read_back sends no request", "add one such as `- get: /item/${id}`");
            return Err(invalid.at(self.place(written)));
        }
        let is_timed = |fetch: &Fetch| fetch.checks.iter().any(|check| matches!(check, Check::Within(_)));
        if self.requirements.len() > required
            || fetches.iter().any(|fetch| !fetch.remember.is_empty() || is_timed(fetch))
        {
            let remedy = "drop `require`, `remember` and `within` from its steps";
            return Err(Invalid::new("read_back only looks for writes", remedy).at(self.place(written)));
        }
        // No write may be found by way of what the search for another left behind.
        let forgets = vec![Belonging::Cache, Belonging::Cookies];
        let user_options = UserOptions {
            cache: Caching::Nothing,
            on_error: OnError::StopIteration,
            forgets,
            ..user_options
        };
        Ok(Scenario { user_options, ..Scenario::alone("read_back", steps) })
    }
}
