//! The memory that many virtual users with think time need. Nothing is compared, so each contender runs once and alone.

use std::thread::sleep;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::contender::Contender;
use crate::host::Host;
use crate::nginx::Nginx;
use crate::rows::{MemoryTarget, Row};
use crate::totals::CountingServer;

pub struct MemoryResult<'a> {
    pub contender: &'a Contender,
    pub peak_mebibytes: f64,
    /// This and the rest are measured after the ramp.
    pub per_second: f64,
    pub connections_per_second: f64,
    pub busy: f64,
}

pub fn run<'a>(
    host: &Host,
    row: &Row,
    target: &MemoryTarget,
    contenders: &[&'a Contender],
) -> Result<Vec<MemoryResult<'a>>> {
    let measure = |contender: &&'a Contender| {
        one_run(host, row, target, contender).with_context(|| contender.name.clone())
    };
    contenders.iter().map(measure).collect()
}

fn one_run<'a>(
    host: &Host,
    row: &Row,
    target: &MemoryTarget,
    contender: &'a Contender,
) -> Result<MemoryResult<'a>> {
    let users = u64::from(row.workload.connections);
    let mut nginx = Nginx::start(host, row.workload)?;
    let mut generator = contender.start(row, nginx.address)?;
    generator.run_until(|| Ok(nginx.totals()?.requests > 0))?;
    sleep(target.ramp);

    let (before, began, cpu) = (nginx.totals()?, Instant::now(), generator.cpu()?);
    sleep(target.hold);
    let (after, seconds) = (nginx.totals()?, began.elapsed().as_secs_f64());
    let busy = (generator.cpu()? - cpu).as_secs_f64() / seconds;
    generator.pause()?;

    nginx.require_no_rejections()?;
    let [logins] = nginx.requests_for(["/login"])?;
    ensure!(logins >= users, "only {logins} of {users} users logged in");
    Ok(MemoryResult {
        contender,
        peak_mebibytes: generator.peak_mebibytes()?,
        per_second: (after.requests - before.requests) as f64 / seconds,
        connections_per_second: (after.accepted - before.accepted) as f64 / seconds,
        busy,
    })
}
