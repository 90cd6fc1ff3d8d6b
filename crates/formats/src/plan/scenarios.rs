//! A plan's scenarios: their habits, their order, and their parts of the load.

use plimsoll_model::Invalid;
use plimsoll_model::plan::Load;
use plimsoll_model::plan::script::{Belonging, Crash, OnError, Scenario, UserOptions, fetches_in};

use super::Reader;
use super::file::{self, Browser, File};
use super::headers::Inherited;

impl Reader<'_> {
    pub(super) fn scenarios(
        &mut self,
        file: File,
        load: Option<&Load>,
    ) -> Result<(Vec<Scenario>, Option<Crash>), Invalid> {
        let File { headers, auth, scenarios, once, steps, visitors, cookies, browser, on_error, .. } = file;
        let forgets = visitors.unwrap_or_default().forgets();
        let mut user_options =
            UserOptions { cookies: cookies.unwrap_or(true), forgets, ..UserOptions::default() };
        adopt(&mut user_options, &browser, on_error);
        let written: Vec<_> = match (scenarios.is_empty(), steps.is_empty() && once.is_empty()) {
            (false, true) => {
                scenarios.into_iter().map(|(name, one)| (name, self.place(&one), one.value)).collect()
            }
            (true, false) => vec![(
                "main".to_owned(),
                self.name.to_owned(),
                file::Scenario { once, steps, ..Default::default() },
            )],
            (true, true) => {
                return Err(
                    Invalid::new("the plan has no steps", "give it `steps` or `scenarios`").at(self.name)
                );
            }
            (false, false) => {
                return Err(Invalid::new(
                    "the plan has scenarios and steps outside them",
                    "move those into a scenario",
                )
                .at(self.name));
            }
        };
        self.inherited =
            self.written_headers(Some(&headers), auth.as_ref())?.into_iter().map(Inherited::from).collect();
        let mut scenarios = Vec::new();
        for (name, place, scenario) in &written {
            self.prefix = if written.len() > 1 { format!("{name}/") } else { String::new() };
            let mut read = Scenario {
                user_options: user_options.clone(),
                ..self.scenario(name, place, scenario, load)?
            };
            adopt(&mut read.user_options, &scenario.browser, scenario.on_error);
            if read.user_options.forgets.contains(&Belonging::Variables) && !read.once.is_empty() {
                let cause = "users who forget their variables would lose what their once steps gave them";
                return Err(Invalid::new(cause, "move those steps to the top of `steps`").at(place));
            }
            read.after = self.waits_for(&read, scenario, &scenarios)?;
            scenarios.push(read);
        }
        let crash = self.crash(file.crash.as_ref(), &scenarios, user_options)?;
        self.drop_inherited(0)?;
        share_out(&mut scenarios, load).map_err(|invalid| invalid.at(self.name))?;
        Ok((scenarios, crash))
    }

    fn scenario(
        &mut self,
        name: &str,
        place: &str,
        written: &file::Scenario,
        plan: Option<&Load>,
    ) -> Result<Scenario, Invalid> {
        let weight = match (&written.weight, &written.load) {
            (Some(weight), Some(_)) if weight.value != 0.0 => {
                return Err(Invalid::new("the scenario has a weight and a load", "keep one").at(place));
            }
            (Some(weight), None) if !(0.0..1e12).contains(&weight.value) => {
                return Err(Invalid::new("this is not a weight", "give 0 or more").at(self.place(weight)));
            }
            (weight, _) => weight.as_ref().map_or(1.0, |weight| weight.value),
        };
        let (from_plan, own) =
            (self.inherited.len(), self.written_headers(Some(&written.headers), written.auth.as_ref())?);
        self.inherited.extend(own.into_iter().map(Inherited::from));
        self.names.given = (0..self.names.initial.len()).collect();
        let (once, steps) = (self.steps(&written.once)?, self.steps(&written.steps)?);
        if fetches_in(&steps).is_empty() {
            return Err(Invalid::new(
                format!("the steps of {name} send no request"),
                "add one such as `- get: /`",
            )
            .at(place));
        }
        self.drop_inherited(from_plan)?;
        self.prefix = name.to_owned();
        self.require(None, &written.require)?;
        let load = written.load.as_ref().map(|load| self.load(load, Some(plan))).transpose()?;
        Ok(Scenario { weight, load, once, ..Scenario::alone(name, steps) })
    }

    /// Only those above it can be waited for, so that none can wait for itself.
    fn waits_for(
        &self,
        read: &Scenario,
        written: &file::Scenario,
        above: &[Scenario],
    ) -> Result<Vec<usize>, Invalid> {
        let index = |name: &String| {
            if read.load.is_none() {
                return Err(Invalid::new("only a load can wait", "give this scenario a `load` of its own"));
            }
            let unknown =
                || Invalid::new(format!("no scenario above is named {name:?}"), "put that one first");
            above.iter().position(|scenario| scenario.name == *name).ok_or_else(unknown)
        };
        written.after.iter().map(|name| self.at(name, index)).collect()
    }

    /// Ends the inherited headers from this index on, and refuses any that no step could have.
    fn drop_inherited(&mut self, from: usize) -> Result<(), Invalid> {
        self.inherited.drain(from..).filter_map(|header| header.outcome).collect()
    }
}

fn adopt(user_options: &mut UserOptions, browser: &Browser, on_error: Option<OnError>) {
    let UserOptions { cookies, cache, cache_rules, forgets, assets, .. } = user_options;
    *cookies = browser.cookies.unwrap_or(*cookies);
    *cache = browser.cache.unwrap_or(*cache);
    *cache_rules = browser.cache_rules.unwrap_or(*cache_rules);
    browser.forget.iter().for_each(|forget| forgets.clone_from(forget));
    assets.at_once = browser.assets_at_once.map(Into::into).or(assets.at_once);
    assets.only = browser.only_assets.clone().or(assets.only.take());
    assets.except = browser.skip_assets.clone().or(assets.except.take());
    assets.of_css = browser.css_assets.unwrap_or(assets.of_css);
    user_options.on_error = on_error.unwrap_or(user_options.on_error);
}

/// Gives each scenario with a load of its own the weight that would keep the mix, should one load replace them all.
fn share_out(scenarios: &mut [Scenario], plan: Option<&Load>) -> Result<(), Invalid> {
    let sharing = || scenarios.iter().filter(|scenario| scenario.load.is_none());
    let weights: f64 = sharing().map(|scenario| scenario.weight).sum();
    let scale = match (sharing().count(), plan) {
        (0, _) => 1.0,
        _ if weights == 0.0 => {
            return Err(Invalid::new("every weight is zero", "give a scenario a weight above zero"));
        }
        (_, Some(plan)) => weights / plan.peak(),
        (count, None) if count == scenarios.len() => 1.0,
        (_, None) => {
            return Err(Invalid::new(
                "some scenarios have a load and some have none",
                "give the plan a `load` for the rest",
            ));
        }
    };
    for scenario in scenarios.iter_mut().filter(|scenario| scenario.weight > 0.0) {
        scenario.weight = scenario.load.as_ref().map_or(scenario.weight, |load| load.peak() * scale);
    }
    Ok(())
}
