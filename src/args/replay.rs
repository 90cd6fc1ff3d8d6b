//! Sending the requests of an access log again, at their own times.

use std::time::Duration;

use clap::Args;
use plimsoll_files::Files;
use plimsoll_formats::access_log::{Format, Replay, Source};
use plimsoll_model::plan::{Load, Method};
use plimsoll_model::{Invalid, show};

use super::load::LoadArgs;
use super::logs::{LOG_OPTIONS, WindowArgs};
use super::target::{Test, TrafficArgs};
use crate::console;

#[derive(Args)]
#[command(next_help_heading = "Replay")]
pub struct ReplayArgs {
    /// The target is an access log: send its requests to --base, at the times that they were logged
    #[arg(long, group = LOG_OPTIONS)]
    replay: bool,

    /// Replay this many times as fast: 10, 0.5 [default: 1]
    #[arg(long, value_name = "FACTOR", requires = "replay", value_parser = speed)]
    speed: Option<f64>,

    /// The methods to replay. A log holds no bodies, so none is sent [default: GET,HEAD]
    #[arg(long, value_name = "METHODS", requires = "replay", value_delimiter = ',')]
    replay_methods: Vec<Method>,

    #[command(flatten)]
    window: WindowArgs,
}

fn speed(text: &str) -> Result<f64, Invalid> {
    let factor =
        text.trim().trim_end_matches('x').parse().ok().filter(|factor| (1e-3..=1e9).contains(factor));
    factor.ok_or_else(|| Invalid::new(format!("{text:?} is not a speed"), "write it like 10 or 0.5"))
}

impl ReplayArgs {
    pub fn is_asked_for(&self) -> Result<bool, Invalid> {
        let window = self.window.window()?;
        if !self.replay && (window.from.is_some() || window.until.is_some()) {
            return Err(Invalid::new(
                "--from and --until choose part of a log",
                "add --replay, or leave them out",
            ));
        }
        Ok(self.replay)
    }

    pub fn test(
        &self,
        files: &Files,
        log: &str,
        format: Option<&Format>,
        traffic: &TrafficArgs,
        load: &LoadArgs,
    ) -> Result<Test, Invalid> {
        let (connections, duration, limit) = load.limits().ok_or_else(|| {
            Invalid::new(
                "a replay takes its timing from the log",
                "change that with --speed; only -c, -d and -n apply",
            )
        })?;
        files.add_input(log.as_ref());
        let source = Source { paths: &[log.into()], window: self.window.window()?, format };
        let replay = Replay::read(source, &self.replay_methods)?;
        let speed = self.speed.unwrap_or(1.0);
        let (count, span) =
            (replay.count() as u64, replay.span().div_f64(speed).max(Duration::from_millis(1)));
        if duration.is_none() && span > plimsoll_model::units::LONGEST_TIME {
            return Err(Invalid::new(
                "the replay would take more than 366 days",
                "give --speed, --from or --until",
            )
            .at(log));
        }
        let connections = connections.map_or(Load::DEFAULT_MAX_CONNECTIONS, |limit| limit as u32);
        let iterations = Some(limit.map_or(count, |limit| limit.min(count)));
        let load =
            Load { duration, iterations, ..Load::rate(count as f64 / span.as_secs_f64(), connections, span) };
        let requests = replay.iter().map(|one| (one.offset.div_f64(speed), one.method.as_str(), one.target));
        let test = traffic.of_replay(files, log, load, requests)?;
        print_notes(&replay, span);
        Ok(test)
    }
}

fn print_notes(replay: &Replay, span: Duration) {
    let unreadable = replay.files.iter().map(|file| file.unreadable_lines).sum();
    let others = replay.files.iter().map(|file| file.other_lines).sum();
    let errors = replay.iter().filter(|one| one.status >= 400).count() as u64;
    console::note(&format!("the whole replay takes {}", show::seconds(span.as_secs_f64())));
    for (count, noun, what) in [
        (
            replay.left_out.method,
            "request",
            "left out because of their method; --replay-methods includes them",
        ),
        (replay.left_out.unusable, "request", "left out because their path cannot be sent"),
        (unreadable, "line", "could not be read; plimsoll traffic shows them"),
        (others, "line", "skipped as headers or the server's own messages"),
        (
            errors,
            "request",
            "had a status of 400 or more in the log, and will count as failed if they get one again",
        ),
    ] {
        if count > 0 {
            console::note(&format!("{} {what}", show::counted(count, noun)));
        }
    }
    replay.files.iter().filter_map(|file| file.damage.as_deref()).for_each(console::note);
}
