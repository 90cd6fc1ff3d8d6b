//! Rules about `once` steps.

use plimsoll_model::result::{FindingId, Measurement};
use plimsoll_model::show;

use crate::diagnosis::Alarm;

/// Logins that take less of the waiting than this move the figures less than two runs differ.
const NOTABLE_SHARE: f64 = 0.05;

/// A user whose `once` steps fail sends nothing else of its scenario, so the mix is not the planned one.
pub fn failed(run: &Measurement) -> Option<Alarm> {
    let once = run.once.as_ref().filter(|_| run.failed_once() > 0)?;
    let example =
        once.error_examples.values().next().map(|example| format!(" ({example})")).unwrap_or_default();
    let (failed, sent) = (show::count(once.requests.failed), show::counted(once.requests.sent, "request"));
    let evidence = format!(
        "{failed} of the {sent} of once steps failed{example}, and the iterations that needed them were not sent."
    );
    Some(Alarm::doubt(FindingId::OnceFailed, evidence, "See each exchange with --debug."))
}

pub fn under_load(run: &Measurement) -> Option<Alarm> {
    let (logins, share) = (run.logins?, run.login_share().filter(|share| *share >= NOTABLE_SHARE)?);
    let evidence = format!(
        "{} ran in the measured time and waited {} for the server in all, which is {} of all waiting. \
         They may have slowed the other requests.",
        show::counted(logins.during, "login"),
        show::seconds(logins.during_seconds),
        show::percent(share),
    );
    let advice = match logins.before {
        before @ 1.. if run.setup.load.rate.is_some() => format!(
            "Add --warmup, so that these users log in before the measured time. If the server cannot keep this \
             rate, give -c {before}: iterations then wait for a user who is logged in."
        ),
        _ => "Add --warmup, or run for longer.".to_owned(),
    };
    // Where logins fail, that is the finding.
    (run.failed_once() == 0).then(|| Alarm::doubt(FindingId::LoginsUnderLoad, evidence, advice))
}
