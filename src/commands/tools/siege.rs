//! `plimsoll siege`.

use std::fs::File;
use std::io::Write as _;

use plimsoll_import::siege::{Config, Reps};
use plimsoll_model::result::EndedBy;
use plimsoll_model::sample::{Sample, Sampling};
use plimsoll_model::{Invalid, secrets, show};
use plimsoll_report::classic::siege::{self, Verbose};

use super::{Listener, Outcome};
use crate::args::SiegeArgs;
use crate::console::{self, Console};
use crate::measure;
use crate::output::{Form, Output};

pub fn siege(args: &SiegeArgs) -> Result<Outcome, Invalid> {
    if args.debug {
        let remedy = "use -g to see one request's headers and its response's, or -v for a line on each";
        return Err(Invalid::new("it traces siege's own workings, which are not here", remedy).at("-D"));
    }
    let config = args.config()?;
    if args.show_config {
        Console::Stdout.print(&settings(args, &config));
        return Ok(Outcome::Passed);
    }
    let (plan, mut settings, outputs) =
        (args.plan(&config)?, args.ours.settings.settings(), args.ours.output.outputs()?);
    settings.engine.sampling = match (args.only_looks(), config.verbose) {
        (true, _) => Sampling::Transcripts,
        (_, true) => Sampling::Requests,
        _ => Sampling::Times,
    };
    outputs.spare_inputs()?;
    if config.logging {
        Output::new(Form::SiegeLog, "--log", config.log_file.as_ref())?;
    }
    let ready = measure::prepare(&plan, &settings)?;
    let log = config.logging.then(|| open_log(&config.log_file)).transpose()?;

    // With no siegerc to say which a script expects, there is the text on one stream and the JSON on the other.
    let has_text = !config.quiet || (args.siegerc().is_none() && !args.silent);
    let stderr = if has_text && !args.only_looks() && outputs.console != Console::Quiet {
        Console::Stderr
    } else {
        Console::Quiet
    };
    stderr.print(&siege::heading(Config::VERSION, plan.load.most_users().into()));
    let Config { color, csv, full_url, display_id: user, timestamp, .. } = config;
    let (verbose, mut failures) = (Verbose { color, csv, full_url, user, timestamp }, 0);
    let result = ready.measure(&mut Listener::new(|samples: &[Sample]| {
        let line = |sample| {
            if args.only_looks() { siege::transcript(sample, args.print) } else { verbose.line(sample) }
        };
        if !args.silent {
            outputs.console.print(&samples.iter().map(line).collect::<String>());
        }
        failures +=
            samples.iter().filter(|sample| sample.status.is_none_or(|status| status >= 500)).count() as u64;
        config.failures > 0 && failures >= config.failures
    }));

    let run = &result.measurement;
    let is_aborted = run.ended_by == EndedBy::Rule && run.stopped_by().is_none();
    stderr.print(match run.ended_by {
        _ if is_aborted => {
            "siege aborted due to excessive socket failure; raise `failures` in the siegerc to go on\n"
        }
        EndedBy::Time | EndedBy::Signal => "Lifting the server siege...\n",
        _ => "",
    });
    let saved = outputs.deliver(&result, |_| {
        if config.json && !args.only_looks() { siege::json(run) } else { String::new() }
    });
    stderr.print(&siege::report(run));
    let entry =
        args.mark.iter().map(|mark| format!("**** {} ****\n", show::printable(mark))).collect::<String>()
            + &siege::log_line(run);
    let logged = log
        .map_or(Ok(()), |mut log| log.write_all(entry.as_bytes()))
        .map_err(|error| console::error(&unwritable(&config.log_file, &error)));
    if args.only_looks() {
        return Ok(Outcome::of_tool(&result, saved));
    }
    Ok(super::conclude(&result, &outputs, saved && logged.is_ok() && !is_aborted))
}

fn unwritable(path: &str, error: &std::io::Error) -> Invalid {
    Invalid::new(format!("the log cannot be written ({})", error.kind()), "name another with --log=FILE")
        .at(path)
}

fn open_log(path: &str) -> Result<File, Invalid> {
    let open = || {
        let mut log = File::options().append(true).create(true).open(path)?;
        if log.metadata()?.len() == 0 {
            log.write_all(siege::LOG_HEADER.as_bytes())?;
        }
        Ok(log)
    };
    open().map_err(|error| unwritable(path, &error))
}

fn settings(args: &SiegeArgs, config: &Config) -> String {
    let or_none = |value: Option<String>| value.unwrap_or("n/a".to_owned());
    let rows = [
        ("version", Config::VERSION.to_owned()),
        ("verbose", config.verbose.to_string()),
        ("quiet", config.quiet.to_string()),
        ("protocol", if config.http_1_1 { "HTTP/1.1" } else { "HTTP/1.0" }.to_owned()),
        ("HTML parser", if config.parser { "enabled" } else { "disabled" }.to_owned()),
        ("get method", config.get_method.clone()),
        ("connection", if config.keep_alive { "keep-alive" } else { "close" }.to_owned()),
        ("concurrent users", config.concurrent.to_string()),
        ("time to run", or_none(config.time.map(|time| format!("{} seconds", time.as_secs())))),
        (
            "repetitions",
            or_none(config.reps.map(|reps| {
                if let Reps::Each(count) = reps { count.to_string() } else { "once".to_owned() }
            })),
        ),
        ("socket timeout", config.timeout.as_secs().to_string()),
        ("cache enabled", config.cache.to_string()),
        ("accept-encoding", config.accept_encoding.clone()),
        ("delay", format!("{:.3} sec", config.delay)),
        ("internet simulation", config.internet.to_string()),
        ("benchmark mode", config.benchmark.to_string()),
        ("failures until abort", config.failures.to_string()),
        (
            "named URL",
            or_none(config.url.as_deref().and_then(|line| line.split(' ').next()).map(secrets::mask_url)),
        ),
        ("URLs file", or_none(config.file.clone())),
        ("thread limit", config.limit.to_string()),
        ("logging", config.logging.to_string()),
        ("log file", config.log_file.clone()),
        ("resource file", or_none(args.siegerc().map(|path| path.display().to_string()))),
        ("allow redirects", config.follow.to_string()),
        ("json output", config.json.to_string()),
    ];
    let rows: String = rows
        .iter()
        .map(|(name, value)| format!("{:<32}{}\n", format!("{name}:"), show::printable(value)))
        .collect();
    format!(
        "CURRENT  SIEGE  CONFIGURATION\n{}\n{}\n{rows}",
        show::printable(&config.user_agent),
        "-".repeat(46)
    )
}
