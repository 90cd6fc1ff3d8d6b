//! Writes a plan with a log's mix of requests.
//!
//! A plan of only the most common URLs would test the cache. So those keep their own counts, and an even sample of
//! the rest carries the weight of all the rest.

use std::collections::{BTreeMap, HashSet};

use plimsoll_model::plan::Target;
use plimsoll_model::result::{LeftOut, Traffic, WrittenPlan};
use plimsoll_model::{Invalid, secrets, show};

use super::frequent::Frequent;
use crate::access_log::entry::Entry;
use crate::access_log::target;
use crate::plan::Document;
use crate::plan::schema::{Load, Plan, Scenario, Step};
use crate::template::escape;

const SAMPLE: usize = 20_000;
const MAX_URL_LENGTH: usize = 2_000;

pub struct PlanOptions {
    /// Where the plan will be saved.
    pub file: String,
    /// Its origin becomes the plan's base.
    pub base: Option<Target>,
    /// At least 2.
    pub max_urls: usize,
    pub keep_secrets: bool,
}

/// A request is kept as its method and its target, with a space between.
pub struct Planner {
    options: PlanOptions,
    common: Frequent,
    /// Every request so far has had the same chance of being here.
    sample: Vec<Box<str>>,
    /// Seeded, so that one log always gives one plan.
    random: fastrand::Rng,
    requests: u64,
    left_out: LeftOut,
    request: String,
}

impl Planner {
    pub fn new(options: PlanOptions) -> Self {
        Self {
            options,
            common: Frequent::default(),
            sample: Vec::new(),
            random: fastrand::Rng::with_seed(0),
            requests: 0,
            left_out: LeftOut::default(),
            request: String::new(),
        }
    }

    pub fn add(&mut self, entry: &Entry, target: Option<&str>) {
        // In a plan, two slashes would begin the name of another host.
        let target = target.filter(|target| target.len() <= MAX_URL_LENGTH && !target.starts_with("//"));
        // Requests that timed out (408, 499) or were shed (429, 5xx) were still wanted.
        let was_refused = matches!(entry.status, 101 | 400..500) && !matches!(entry.status, 408 | 429 | 499);
        match entry.method.as_deref().zip(target) {
            None => self.left_out.unusable += 1,
            Some(("GET" | "HEAD", _)) if was_refused => self.left_out.status += 1,
            Some((method @ ("GET" | "HEAD"), target)) => self.keep(method, target),
            Some(_) => self.left_out.method += 1,
        }
    }

    fn keep(&mut self, method: &str, target: &str) {
        self.request.clear();
        self.request.extend([method, " ", target]);
        self.common.add(&self.request);
        self.requests += 1;
        if self.sample.len() < SAMPLE {
            self.sample.push(self.request.as_str().into());
        } else if let Some(slot) = self.sample.get_mut(self.random.u64(..self.requests) as usize) {
            *slot = self.request.as_str().into();
        }
    }

    pub fn write(self, traffic: &Traffic) -> Result<(String, WrittenPlan), Invalid> {
        let Self { options, common, sample, mut random, requests, left_out, .. } = self;
        if requests == 0 {
            let cause = "no plan can be written: the log has no GET or HEAD request that the server accepted";
            return Err(Invalid::new(cause, "leave out --plan, or give another log"));
        }
        let mut chosen = most_common(common, requests, options.max_urls);
        let sampled = requests - chosen.iter().map(|(_, weight)| weight).sum::<u64>();
        chosen.extend(representatives(sample, &chosen, sampled, options.max_urls - chosen.len()));

        // URLs that differ only in their secrets become one.
        let mut weights = BTreeMap::<String, u64>::new();
        for (request, weight) in chosen {
            *weights
                .entry(if options.keep_secrets { request.into() } else { masked(&request) })
                .or_default() += weight;
        }
        let masked_urls = weights.keys().filter(|request| request.contains(secrets::MASK)).count() as u64;
        let mut weights: Vec<_> = weights.into_iter().collect();
        // Scenarios of equal weight run in turn, so in their sorted order each route would come as a burst.
        random.shuffle(&mut weights);
        weights.sort_by_key(|(_, weight)| std::cmp::Reverse(*weight));
        let urls = weights.len() as u64;
        let written = WrittenPlan { file: options.file, urls, requests, sampled, masked_urls, left_out };
        Ok((text(&weights, options.base.as_ref(), traffic)?, written))
    }
}

/// All the requests if they fit; else those that would each fill at least one of the slots that remain.
fn most_common(common: Frequent, requests: u64, max_urls: usize) -> Vec<(Box<str>, u64)> {
    let mut ranked: Vec<_> =
        common.ranked().into_iter().map(|(request, count)| (request, count.seen)).collect();
    if ranked.len() > max_urls || ranked.iter().map(|(_, seen)| seen).sum::<u64>() < requests {
        let (mut rest, mut listed) = (requests, 0);
        while let Some((_, seen)) = ranked.get(listed)
            && seen * (max_urls - listed) as u64 >= rest
        {
            (rest, listed) = (rest - seen, listed + 1);
        }
        ranked.truncate(listed);
    }
    ranked
}

/// Shares `weight` among at most `slots` of the sampled requests that are not listed already.
fn representatives(
    mut sample: Vec<Box<str>>,
    listed: &[(Box<str>, u64)],
    weight: u64,
    slots: usize,
) -> Vec<(Box<str>, u64)> {
    let listed: HashSet<&str> = listed.iter().map(|(request, _)| &**request).collect();
    sample.retain(|request| !listed.contains(&**request));
    // Even steps through the sorted sample give each route its share, where a random choice would only come near.
    sample.sort_by_cached_key(|request| (route(request), request.clone()));
    let slots = slots.min(sample.len()) as u64;
    let representative = |slot: u64| {
        let request = &sample[((2 * slot + 1) * sample.len() as u64 / (2 * slots)) as usize];
        (request.clone(), weight * (slot + 1) / slots - weight * slot / slots)
    };
    (0..slots).map(representative).collect()
}

fn route(request: &str) -> String {
    let (method, target) = request.split_once(' ').unwrap_or_default();
    let mut route = format!("{method} ");
    target::write_pattern(target, &mut route);
    route
}

fn masked(request: &str) -> String {
    let (method, target) = request.split_once(' ').unwrap_or_default();
    format!("{method} {}", secrets::mask_url(target))
}

fn text(weights: &[(String, u64)], base: Option<&Target>, traffic: &Traffic) -> Result<String, Invalid> {
    let rates = &traffic.rates;
    let mut comments = vec![
        format!("The mix of requests in an access log, from {} to {}.", rates.first_at, rates.last_at),
        "A weight is the number of logged requests that its URL stands for.".to_owned(),
        "Redirects are not followed, because the log has a line of its own for where each one led."
            .to_owned(),
        format!(
            "The rate is that of the busiest second. The mean was {}/s.",
            show::number(rates.mean_per_second)
        ),
    ];
    if base.is_none() {
        comments.push(
            "A log does not say where to send the load: add `base: URL`, or run this with --base URL."
                .to_owned(),
        );
    }
    let scenario = |(number, (request, weight)): (u64, &(String, u64))| {
        let (method, target) = request.split_once(' ').unwrap_or_default();
        let mut step = Step { follow: Some(false), ..Step::default() };
        *(if method == "HEAD" { &mut step.head } else { &mut step.get }) = Some(escape(target).into());
        let weight = Some((*weight as f64).into());
        (format!("url-{number}"), Scenario { weight, steps: vec![step.into()], ..Scenario::default() }.into())
    };
    let rate = Some(format!("{}/s", rates.peak_per_second).into());
    let plan = Plan {
        base: base.map(|base| escape(&base.origin()).into()),
        load: Some(Load { rate, duration: Some("30s".into()), ..Load::default() }.into()),
        scenarios: (1..).zip(weights).map(scenario).collect(),
        ..Plan::default()
    };
    Ok(Document::new(&plan)?.write(&comments, "").text)
}
