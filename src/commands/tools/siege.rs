//! `plimsoll siege`.

use std::fs::File;
use std::io::Write as _;

use plimsoll_files::FileKind;
use plimsoll_import::siege::{Config, Reps};
use plimsoll_model::result::EndedBy;
use plimsoll_model::sample::{Sample, Sampling};
use plimsoll_model::{Invalid, secrets, show};
use plimsoll_report::classic::siege::{self, Verbose};
use plimsoll_runner::{Context, Run};

use super::common::{OnSamples, conclude};
use crate::args::SiegeArgs;
use crate::console::{self, Console};
use crate::outcome::Outcome;
use crate::output::Outputs;
use crate::signals;

const LOG: FileKind = FileKind::with_head("a siege log", is_log).appended_to();

pub fn siege(context: &Context, args: &SiegeArgs) -> Result<Outcome, Invalid> {
    if args.debug {
        let remedy =
            "use -g to see the headers of one request and its response, or -v for a line for each request";
        return Err(
            Invalid::new("it traces the internals of siege, which plimsoll does not have", remedy).at("-D")
        );
    }
    let config = args.config(&context.files)?;
    if args.show_config {
        Console::Stdout.print(&describe_config(args, &config));
        return Ok(Outcome::Passed);
    }
    let (plan, mut settings, outputs) = (
        args.plan(&context.files, &config)?,
        args.ours.settings.settings(&context.files, Vec::new()),
        Outputs::open(context, &args.ours.output)?,
    );
    settings.engine.sampling = match (args.is_single_request(), config.verbose) {
        (true, _) => Sampling::Transcripts,
        (_, true) => Sampling::Requests,
        _ => Sampling::Times,
    };
    if config.logging {
        context.files.add_output(LOG, "--log", config.log_file.as_ref())?;
    }
    signals::catch(context);
    let run = Run::prepare(context, &plan, &settings)?;
    let log = config.logging.then(|| open_log(&config.log_file)).transpose()?;

    // Without a siegerc it is not known which a script expects, so it gets both: text on one stream, JSON on the other.
    let has_text = !config.quiet || (args.siegerc().is_none() && !args.silent);
    let stderr = if has_text && !args.is_single_request() && !outputs.is_quiet() {
        Console::Stderr
    } else {
        Console::Quiet
    };
    stderr.print(&siege::heading(Config::VERSION, plan.load.max_users().into()));
    let Config { color, csv, full_url, display_id: user, timestamp, .. } = config;
    let (verbose, mut failures) = (Verbose { color, csv, full_url, user, timestamp }, 0);
    let result = run
        .measure(&mut OnSamples::new(|samples: &[Sample]| {
            let line = |sample| {
                if args.is_single_request() {
                    siege::transcript(sample, args.print)
                } else {
                    verbose.line(sample)
                }
            };
            if !args.silent {
                outputs.print(&samples.iter().map(line).collect::<String>());
            }
            failures +=
                samples.iter().filter(|sample| sample.status.is_none_or(|status| status >= 500)).count()
                    as u64;
            config.failures > 0 && failures >= config.failures
        }))
        .result;

    let run = &result.measurement;
    let is_aborted = run.ended_by == EndedBy::Rule && run.stopped_by().is_none();
    stderr.print(match run.ended_by {
        _ if is_aborted => {
            "siege aborted due to excessive socket failure; raise `failures` in the siegerc to continue\n"
        }
        EndedBy::Time | EndedBy::Signal => "Lifting the server siege...\n",
        _ => "",
    });
    let saved = outputs.deliver_classic(&result, |_| {
        if config.json && !args.is_single_request() { siege::json(run) } else { String::new() }
    });
    stderr.print(&siege::report(run));
    let entry =
        args.mark.iter().map(|mark| format!("**** {} ****\n", show::printable(mark))).collect::<String>()
            + &siege::log_line(run);
    let logged = log
        .map_or(Ok(()), |mut log| log.write_all(entry.as_bytes()))
        .map_err(|error| console::error(&unwritable(&config.log_file, &error)));
    if args.is_single_request() {
        return Ok(Outcome::of_tool(&result, saved));
    }
    Ok(conclude(&result, &outputs, saved && logged.is_ok() && !is_aborted))
}

fn is_log(head: &str) -> bool {
    // siege writes no heading into a log that already exists, even an empty one.
    let commas = |line: &str| line.matches(',').count();
    let first = head.lines().find(|line| !line.starts_with("**** ")).unwrap_or_default();
    let is_dated = first.get(..20).is_some_and(|date| date.ends_with(',') && date.matches(':').count() == 2);
    first.trim_start().starts_with("Date & Time,") || (is_dated && commas(first) == commas(siege::LOG_HEADER))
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

fn describe_config(args: &SiegeArgs, config: &Config) -> String {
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
