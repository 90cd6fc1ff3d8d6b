//! Single requests, for the few outputs that list them.

use std::time::Duration;

use plimsoll_model::sample::{Detail, Sample, Sampling};
use plimsoll_proto::session::{Exchange, Outgoing, Responses};

use crate::clock::Nanos;
use crate::report::Report;

pub(crate) struct Samples {
    sampling: Sampling,
    unreported: Vec<Sample>,
}

impl Samples {
    pub fn new(sampling: Sampling) -> Self {
        Self { sampling, unreported: Vec::new() }
    }

    #[inline]
    pub fn are_wanted(&self) -> bool {
        self.sampling != Sampling::Off
    }

    /// Adds the `responses` of an exchange, or else all the requests that it still awaits.
    #[cold]
    pub fn add<'p>(
        &mut self,
        exchange: &Exchange<impl Outgoing<'p>>,
        responses: Option<&Responses>,
        detail: impl FnOnce() -> Detail,
        now: Nanos,
    ) {
        let (between, request) = (|from, to| Duration::from_nanos(to - from), exchange.request.encoded());
        let count = responses.map_or(exchange.pending, |responses| responses.count);
        let detail = (self.sampling > Sampling::Times).then(|| {
            let sent = if self.sampling == Sampling::Transcripts { request.to_bytes() } else { Vec::new() };
            Box::new(Detail { sent, ..detail() })
        });
        let sample = Sample {
            begun: between(0, exchange.started),
            connecting: between(exchange.started, exchange.written),
            waiting: between(exchange.written, exchange.first_byte.unwrap_or(now)),
            total: between(exchange.started, now),
            status: responses.map(|responses| responses.head.status),
            body_bytes: responses.map_or(0, |responses| responses.body_bytes / u64::from(count)),
            kept_alive: responses.is_some_and(|responses| !responses.head.closes && request.keeps_alive()),
            detail,
        };
        self.unreported.extend(std::iter::repeat_n(sample, count as usize));
    }

    pub fn take_report(&mut self) -> Option<Report> {
        (!self.unreported.is_empty()).then(|| Report::Samples(std::mem::take(&mut self.unreported)))
    }
}
