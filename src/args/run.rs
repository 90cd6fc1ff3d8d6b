//! The arguments of `run`.

use clap::Args;
use plimsoll_model::Invalid;
use plimsoll_runner::{Context, reduce_for_debugging};

use super::fleet::FleetArgs;
use super::load::LoadArgs;
use super::output::LoadOutputArgs;
use super::replay::ReplayArgs;
use super::settings::SettingsArgs;
use super::target::{Test, TrafficArgs};
use crate::console;

#[derive(Args)]
pub struct RunArgs {
    /// An http:// or https:// URL; a plimsoll, Taurus or JMeter plan; a .har file, a list of URLs or a curl command;
    /// - to read such a file from standard input; or an access log for --replay
    pub target: String,
    #[command(flatten)]
    pub load: LoadArgs,
    #[command(flatten)]
    pub traffic: TrafficArgs,
    #[command(flatten)]
    replay: ReplayArgs,
    /// Run one iteration of each scenario, and show each request, response and variable
    #[arg(long, conflicts_with_all = ["replay", "on"], help_heading = "Virtual users")]
    pub debug: bool,
    #[command(flatten)]
    pub settings: SettingsArgs,
    #[command(flatten)]
    pub fleet: FleetArgs,
    #[command(flatten)]
    pub output: LoadOutputArgs,
}

impl RunArgs {
    /// The target, under the load of the command line, or else of its own.
    pub fn test(&self, context: &Context) -> Result<Test, Invalid> {
        if self.replay.is_asked_for()? {
            let format = self.settings.watch.log_format.as_ref();
            return self.replay.test(&context.files, &self.target, format, &self.traffic, &self.load);
        }
        let mut test = self.traffic.read(&context.files, &self.target, self.debug)?;
        if self.debug {
            if !self.load.is_empty() {
                console::note("--debug runs each scenario once, whatever the load options say");
            }
            reduce_for_debugging(context, &mut test.plan);
        } else if test.gives_load && !self.load.sets_level() {
            self.load.change()?.apply_to(&mut test.plan).map_err(|invalid| invalid.at(test.plan.title()))?;
        } else if !self.load.is_empty() {
            test.plan = test.plan.with_load(self.load.load()?);
        }
        test.gives_load |= self.debug || !self.load.is_empty();
        Ok(test)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use clap::{Command, FromArgMatches as _};
    use plimsoll_model::plan::Load;

    use super::*;

    fn load(options: &str) -> Result<Load, String> {
        let parser = RunArgs::augment_args(Command::new("run")).allow_negative_numbers(true);
        let matches = parser.try_get_matches_from(format!("run http://a.test/ {options}").split_whitespace());
        let args = matches
            .and_then(|matches| RunArgs::from_arg_matches(&matches))
            .map_err(|error| error.to_string())?;
        args.test(&Context::new(console::Messages))
            .map(|test| test.plan.load)
            .map_err(|invalid| invalid.to_string())
    }

    fn shape(options: &str) -> (Vec<(u64, f64, f64)>, Option<u64>) {
        let load = load(options).unwrap();
        let stages = load.stages.iter().map(|stage| (stage.duration.as_secs(), stage.from, stage.to));
        (stages.collect(), load.duration.map(|duration| duration.as_secs()))
    }

    #[test]
    fn defaults_fill_in_only_what_is_missing() {
        assert_eq!(load(""), Ok(Load::rate(50.0, 1_000, Duration::from_secs(5))));
        assert_eq!(load("-d 3"), Ok(Load::users(10, Duration::from_secs(3))));
        assert_eq!(load("-r 30/min -c 2"), Ok(Load::rate(0.5, 2, Duration::from_secs(10))));
        assert_eq!(shape("-n 7"), (vec![(0, 10.0, 10.0)], None));
    }

    #[test]
    fn ramps_and_stages_span_the_warmup() {
        assert_eq!(shape("-c 8 --ramp 5 --warmup 2"), (vec![(5, 0.0, 8.0)], Some(13)));
        assert_eq!(
            shape("--stage 4:9/s --stage 6:0 --warmup 1"),
            (vec![(4, 0.0, 9.0), (6, 9.0, 0.0)], Some(9))
        );
        assert_eq!(shape("-c 2 --stage 4:6 -d 20"), (vec![(4, 2.0, 6.0)], Some(20)));
    }

    #[test]
    fn refuses_options_that_would_be_ignored_or_misread() {
        let contradictions =
            ["--arrivals poisson", "-r 5 --seed 1", "--ramp 9 -d 5", "--stage 1:5 --stage 1:5/s"];
        for options in contradictions.into_iter().chain([
            "--stage 1:0",
            "--stage 1:2.5",
            "--stage 1:5 --warmup 1",
            "-c -1",
        ]) {
            assert!(load(options).is_err(), "{options}");
        }
    }
}
