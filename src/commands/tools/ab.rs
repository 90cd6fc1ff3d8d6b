//! `plimsoll ab`.

use plimsoll_model::result::EndedBy;
use plimsoll_model::sample::{Sample, Sampling};
use plimsoll_model::{Invalid, show};
use plimsoll_report::classic::ab::{self, Ledger};

use super::{Listener, Outcome};
use crate::args::AbArgs;
use crate::console::{self, Console};
use crate::measure;
use crate::output::Form;

/// ab tells of its progress only when there are more requests than this.
const FEW_REQUESTS: u64 = 150;

pub fn ab(args: &AbArgs) -> Result<Outcome, Invalid> {
    let (plan, mut settings, mut outputs) =
        (args.plan()?, args.ours.settings.settings(), args.ours.output.outputs()?);
    settings.engine.sampling = if args.verbosity >= 2 { Sampling::Transcripts } else { Sampling::Times };
    let gnuplot =
        args.gnuplot.as_ref().map(|path| outputs.beside(Form::AbGnuplot, "-g", path)).transpose()?;
    let percentages =
        args.percentages.as_ref().map(|path| outputs.beside(Form::AbPercentages, "-e", path)).transpose()?;
    let layout = args.layout(&plan.targets()[0]);
    outputs.spare_inputs()?;
    let ready = measure::prepare(&plan, &settings)?;

    let count = plan.load.iterations.unwrap_or(0);
    let beat = (count > FEW_REQUESTS && !args.no_progress).then(|| (count / 10).max(100));
    outputs.console.print(&ab::banner(layout.html.is_some()));
    if layout.html.is_none() {
        let through = plan
            .transport
            .proxy
            .as_ref()
            .map_or(String::new(), |(host, port)| format!("[through {host}:{port}] "));
        outputs.console.print(&format!(
            "Benchmarking {} {through}(be patient){}",
            layout.target.host(),
            if beat.is_some() { "\n" } else { "..." }
        ));
    }
    let mut ledger = Ledger::new(plan.transport.timeout, gnuplot.is_some());
    let result = ready.measure(&mut Listener::new(|samples: &[Sample]| {
        for sample in samples {
            ledger.add(sample);
            if sample.detail.is_some() {
                outputs.console.print(&ab::transcript(sample, ledger.count() == 1));
            }
            if beat.is_some_and(|beat| ledger.count().is_multiple_of(beat)) {
                Console::Stderr.print(&format!("Completed {} requests\n", ledger.count()));
            }
        }
        false
    }));
    match beat {
        Some(_) => Console::Stderr.print(&format!("Finished {} requests\n", ledger.count())),
        None => outputs.console.print("..done\n"),
    }

    let run = &result.measurement;
    let written = [
        gnuplot.map(|file| file.write(ledger.gnuplot(run).as_bytes())),
        percentages.map(|file| file.write(ledger.percentages().as_bytes())),
    ];
    let saved = outputs.deliver(&result, |result| ab::report(&result.measurement, &ledger, &layout));
    let failures = written
        .iter()
        .flatten()
        .filter_map(|outcome| outcome.as_ref().err())
        .inspect(|invalid| console::error(invalid))
        .count();
    if let (Some(time), EndedBy::Count) = (plan.load.duration, run.ended_by) {
        let (count, time) = (show::counted(count, "request"), show::seconds(time.as_secs_f64()));
        console::note(&format!(
            "the run ended at {count}, before its {time}; for more, put a larger -n after -t"
        ));
    }
    Ok(super::conclude(&result, &outputs, saved && failures == 0))
}
