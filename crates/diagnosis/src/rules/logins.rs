//! Rules about `once` steps.

use plimsoll_model::result::{FindingId, Measurement};
use plimsoll_model::show;

use crate::alarm::Alarm;

/// Logins that take a smaller share of the response time change the results less than two runs differ.
const MIN_LOGIN_SHARE: f64 = 0.05;

/// A user whose `once` steps fail runs no iteration, so the mix of requests is not the planned one.
pub fn failed(run: &Measurement) -> Option<Alarm> {
    let once = run.once.as_ref().filter(|_| run.failed_once() > 0)?;
    let example =
        once.error_examples.values().next().map(|example| format!(" ({example})")).unwrap_or_default();
    let (failed, sent) = (show::count(once.requests.failed), show::counted(once.requests.sent, "request"));
    let evidence = format!(
        "{failed} of the {sent} in `once` steps failed{example}, so the iterations that needed them were not run."
    );
    let advice = "Run it with --debug to see each request and response.";
    Some(Alarm::doubt(FindingId::OnceFailed, evidence, advice))
}

pub fn under_load(run: &Measurement) -> Option<Alarm> {
    let (logins, share) = (run.logins?, run.login_share().filter(|share| *share >= MIN_LOGIN_SHARE)?);
    let evidence = format!(
        "{} ran during the measured time and took {} in total, which is {} of all the time spent waiting for the \
         server. They may have slowed the other requests.",
        show::counted(logins.during, "login"),
        show::seconds(logins.during_seconds),
        show::percent(share),
    );
    let advice = match logins.before {
        before @ 1.. if run.setup.load.rate.is_some() => format!(
            "Add --warmup, so that these users log in before the measured time. If the server cannot keep up with \
             this rate, add -c {before}: iterations then wait for a user who is already logged in."
        ),
        _ => "Add --warmup, or run for longer.".to_owned(),
    };
    // Logins that fail have their own finding.
    (run.failed_once() == 0).then(|| Alarm::doubt(FindingId::LoginsUnderLoad, evidence, advice))
}
