//! What came of a crash test.

use plimsoll_model::result::{Crash, Measurement};

use super::page::{BAD, GOOD, Page, STRONG, WARNING};
use crate::words::crash::{command, outage, remarks, writes};

pub(super) fn write(page: &mut Page, run: &Measurement) {
    let Some(crash) = &run.crash else { return };
    page.gap();
    match &crash.command_failure {
        Some(failure) => page.styled_row("Crash test", BAD, failure),
        None => page.row("Crash test", &command(crash).unwrap_or_default()),
    }
    let style = match crash {
        Crash { lost: 1.., .. } => BAD,
        Crash { unverified: 1.., .. } | Crash { acknowledged_before: 0, .. } => WARNING,
        _ => GOOD,
    };
    page.styled_row("Writes", style, &writes(crash));
    remarks(crash).iter().for_each(|remark| page.row("", remark));
    if let Some(words) = outage(crash) {
        page.styled_row("Outage", if crash.outage_at_least { WARNING } else { STRONG }, &words);
    }
}
