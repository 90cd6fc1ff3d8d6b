//! How evenly a generator spaces its requests. A stopped generator would wake to a backlog, so contenders take turns
//! as short runs from a fresh start, in random order.

use std::time::Duration;

use anyhow::{Context, Result};

use crate::contender::Contender;
use crate::host::Host;
use crate::rows::Row;
use crate::server::{self, Server};

const WARM_UP_REQUESTS: usize = 1_000;
const MEASURED_REQUESTS: usize = 4_000;
/// Requests are not read in quite the order of their arrival, so a run goes on past the last that is measured.
const TRAILING_REQUESTS: usize = 200;

pub struct PacingResult<'a> {
    pub contender: &'a Contender,
    /// For each run, the time from each request to the next, in µs.
    pub gaps: Vec<Vec<f64>>,
}

pub fn run<'a>(
    host: &Host,
    row: &Row,
    per_second: u32,
    contenders: &[&'a Contender],
    rounds: u32,
) -> Result<Vec<PacingResult<'a>>> {
    let mut results: Vec<_> =
        contenders.iter().map(|contender| PacingResult { contender, gaps: Vec::new() }).collect();
    let mut order: Vec<usize> = (0..results.len()).collect();
    for _ in 0..rounds {
        fastrand::shuffle(&mut order);
        for &index in &order {
            results[index].gaps.push(one_run(host, row, per_second, contenders[index])?);
        }
    }
    Ok(results)
}

fn one_run(host: &Host, row: &Row, per_second: u32, contender: &Contender) -> Result<Vec<f64>> {
    let mut server = Server::start(host, row.workload, server::timing)?;
    let mut generator = contender.start(row, server.address)?;
    let mut serve = |requests: usize| {
        generator.run_until(|| server.require_alive().map(|()| server.requests() >= requests as u64))
    };
    serve(1)?;
    // One long sleep: this thread shares the generator's core, and waking to check would delay it.
    let requests = WARM_UP_REQUESTS + MEASURED_REQUESTS + TRAILING_REQUESTS;
    std::thread::sleep(Duration::from_secs(requests as u64) / per_second);
    serve(requests)?;
    drop(generator);
    measured_gaps(server.finish()?)
}

fn measured_gaps(mut arrivals: Vec<Option<Duration>>) -> Result<Vec<f64>> {
    arrivals.sort_unstable();
    let measured = arrivals.into_iter().skip(WARM_UP_REQUESTS).take(MEASURED_REQUESTS + 1);
    let times: Vec<Duration> =
        measured.collect::<Option<_>>().context("the kernel gave no receive timestamps")?;
    Ok(times.windows(2).map(|pair| (pair[1] - pair[0]).as_nanos() as f64 / 1e3).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gaps_follow_the_order_of_arrival_and_leave_out_the_warm_up() {
        let at = |index: u64| Duration::from_micros(if index < 900 { index } else { index * 100 });
        let mut arrivals: Vec<_> = (0..5_200).map(|index| (index >= 10).then(|| at(index))).collect();
        arrivals.swap(2_000, 2_005);
        assert_eq!(measured_gaps(arrivals).unwrap(), [100.0; MEASURED_REQUESTS]);
    }

    #[test]
    fn missing_timestamps_are_an_error() {
        assert!(measured_gaps(vec![None; 5_200]).is_err());
    }
}
