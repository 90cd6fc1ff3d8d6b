//! The summary of a load that another tool sent.

use plimsoll_model::result::WatchResult;
use plimsoll_model::show;

use super::page::{Page, STRONG, WARNING};
use super::{logs, stack, verdict};
use crate::words::join;

pub fn watch(result: &WatchResult) -> String {
    let (mut page, run, requests) = (Page::default(), result.measurement(), &result.requests);
    let target = result.target.as_ref().map_or(String::new(), |target| format!(" against {target}"));
    page.gap();
    page.line(STRONG, &format!("Watched {}{target} for {}", result.tool.name, show::seconds(result.seconds)));
    page.gap();
    match result.tool.exit_status {
        _ if result.interrupted => page.styled_row("Ended early", WARNING, "interrupted"),
        Some(0) => {}
        Some(status) => page.styled_row("Tool", WARNING, &format!("exited with status {status}")),
        None => page.styled_row("Tool", WARNING, "was ended by a signal"),
    }
    if let (Some(rate), Some(sent)) = (requests.ok_per_second, requests.sent) {
        page.styled_row(
            "Rate",
            STRONG,
            &format!("{} successes a second, by the access log", show::number(rate)),
        );
        let given_up = requests.unfinished.filter(|count| *count > 0);
        let outcomes = [(requests.ok, "ok"), (requests.failed, "failed"), (given_up, "given up by the tool")]
            .map(|(count, what)| Some(format!("{} {what}", show::count(count?))));
        page.row("Requests", &format!("{} logged: {}", show::count(sent), join(outcomes, ", ")));
    } else {
        page.row(
            "Requests",
            "not counted: add --access-log for the rate, the statuses and the cost of a request",
        );
    }
    stack::write(&mut page, &run, &result.tool.name);
    logs::write(&mut page, &run);
    verdict::requirements(&mut page, &result.requirements);
    verdict::verdict(&mut page, &result.verdict);
    page.finish()
}
