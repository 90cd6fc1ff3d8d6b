//! `plimsoll ab`.

use plimsoll_files::FileKind;
use plimsoll_model::result::EndedBy;
use plimsoll_model::sample::{Sample, Sampling};
use plimsoll_model::{Invalid, show};
use plimsoll_report::classic::ab::{self, Recorder};
use plimsoll_runner::{Context, Run};

use super::common::{OnSamples, conclude};
use crate::args::AbArgs;
use crate::console::{self, Console};
use crate::outcome::Outcome;
use crate::output::{self, Outputs};
use crate::signals;

const GNUPLOT: FileKind =
    FileKind::with_head("a gnuplot file", |head| head.starts_with("starttime\tseconds\tctime\t"));
const PERCENTAGES: FileKind =
    FileKind::with_head("a table of percentages", |head| head.starts_with("Percentage served,Time in ms"));

/// ab prints its progress only when there are more requests than this.
const FEW_REQUESTS: u64 = 150;

pub fn ab(context: &Context, args: &AbArgs) -> Result<Outcome, Invalid> {
    let (plan, mut settings, mut outputs) = (
        args.plan(&context.files)?,
        args.ours.settings.settings(&context.files, Vec::new()),
        Outputs::open(context, &args.ours.output)?,
    );
    settings.engine.sampling = if args.verbosity >= 2 { Sampling::Transcripts } else { Sampling::Times };
    let gnuplot = args.gnuplot.as_ref().map(|path| outputs.add_file(GNUPLOT, "-g", path)).transpose()?;
    let percentages =
        args.percentages.as_ref().map(|path| outputs.add_file(PERCENTAGES, "-e", path)).transpose()?;
    let layout = args.layout(&plan.targets()[0]);
    signals::catch(context);
    let run = Run::prepare(context, &plan, &settings)?;

    let count = plan.load.iterations.unwrap_or(0);
    let interval = (count > FEW_REQUESTS && !args.no_progress).then(|| (count / 10).max(100));
    outputs.print(&ab::banner(layout.html.is_some()));
    if layout.html.is_none() {
        let through = plan
            .transport
            .proxy
            .as_ref()
            .map_or(String::new(), |(host, port)| format!("[through {host}:{port}] "));
        outputs.print(&format!(
            "Benchmarking {} {through}(be patient){}",
            layout.target.host(),
            if interval.is_some() { "\n" } else { "..." }
        ));
    }
    let mut recorder = Recorder::new(plan.transport.timeout, gnuplot.is_some());
    let result = run
        .measure(&mut OnSamples::new(|samples: &[Sample]| {
            for sample in samples {
                recorder.add(sample);
                if sample.detail.is_some() {
                    outputs.print(&ab::transcript(sample, recorder.count() == 1));
                }
                if interval.is_some_and(|interval| recorder.count().is_multiple_of(interval)) {
                    Console::Stderr.print(&format!("Completed {} requests\n", recorder.count()));
                }
            }
            false
        }))
        .result;
    match interval {
        Some(_) => Console::Stderr.print(&format!("Finished {} requests\n", recorder.count())),
        None => outputs.print("..done\n"),
    }

    let run = &result.measurement;
    let written = [
        gnuplot.map(|file| output::write(&file, &recorder.gnuplot(run))),
        percentages.map(|file| output::write(&file, &recorder.percentages())),
    ];
    let saved =
        outputs.deliver_classic(&result, |result| ab::report(&result.measurement, &recorder, &layout));
    let failures = written.into_iter().flatten().filter_map(Result::err).inspect(console::error).count();
    if let (Some(time), EndedBy::Count) = (plan.load.duration, run.ended_by) {
        let (count, time) = (show::counted(count, "request"), show::seconds(time.as_secs_f64()));
        console::note(&format!(
            "the run ended at {count}, before its {time}; for more, put a larger -n after -t"
        ));
    }
    Ok(conclude(&result, &outputs, saved && failures == 0))
}
