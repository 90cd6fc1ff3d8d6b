//! A worker that sends no load, and reports metrics as if it had. `bench/fleet` measures the controller with
//! it, by starting it in place of `ssh`.

use std::io::{self, Write as _};
use std::sync::Mutex;
use std::time::Duration;

use plimsoll_engine::{FinalReport, Interval, Report, monotonic_time};
use plimsoll_fleet::wire::{Clocks, FromWorker, Hello, Job, ToWorker, frame, greeting};
use plimsoll_model::result::Generator;

const CORES: u32 = 4;

fn main() -> io::Result<()> {
    let output = Mutex::new(io::stdout());
    let send = |message: FromWorker| {
        let mut output = output.lock().expect("no writer panics");
        output.write_all(&frame::encode(&message)).and_then(|()| output.flush())
    };
    println!("{}\n{}", greeting::of_this_build(), greeting::BEGIN);
    send(FromWorker::Hello(Hello { cores: CORES, network: None }))?;
    std::thread::scope(|scope| {
        let mut prepared = None;
        while let Ok(message) = frame::read(&mut io::stdin(), u64::MAX) {
            match message {
                ToWorker::Ping(sent) => send(FromWorker::Pong(sent, Clocks::now()))?,
                ToWorker::Prepare(job) => {
                    let threads = job.shard.own().len() as u32;
                    let generator =
                        Generator { io: "none".into(), threads, cores: CORES, ..Generator::default() };
                    // Pings must be answered meanwhile.
                    prepared = Some(scope.spawn(move || {
                        let second = simulate_second(&job);
                        send(FromWorker::Ready(Box::new(generator), Vec::new())).map(|()| (second, job))
                    }));
                }
                ToWorker::Start(at) if let Some(prepared) = prepared.take() => {
                    let (second, job) = prepared.join().expect("drawing samples does not panic")?;
                    scope.spawn(move || report(&second, &job, at, send));
                }
                ToWorker::Close => send(FromWorker::Done(Default::default(), Vec::new()))?,
                _ => {}
            }
        }
        Ok(())
    })
}

/// One second of its share of an open load. Latencies range from under a millisecond to about a second, so that the
/// histograms are wide.
fn simulate_second(job: &Job) -> Interval {
    let count = (job.load.peak() * job.shard.own().len() as f64 / f64::from(job.shard.threads())) as u64;
    let log_normal = |median_ms: f64, spread: f64| {
        let normal =
            (-2.0 * (1.0 - fastrand::f64()).ln()).sqrt() * (std::f64::consts::TAU * fastrand::f64()).cos();
        (median_ms * 1e6 * (spread * normal).exp()) as u64
    };
    let mut second = Interval::default();
    (second.stats.requests.sent, second.stats.requests.ok) = (count, count);
    second.stats.count_status(200, count);
    let histograms = &mut second.stats.histograms;
    for _ in 0..count {
        let (lag, first_byte, transfer) = (log_normal(0.05, 1.0), log_normal(5.0, 1.2), log_normal(0.2, 1.0));
        histograms.lag.record(lag, 1);
        histograms.first_byte.record(first_byte, 1);
        histograms.transfer.record(transfer, 1);
        histograms.service.record(first_byte + transfer, 1);
        histograms.latency.record(lag + first_byte + transfer, 1);
    }
    second
}

fn report(
    second: &Interval,
    job: &Job,
    start: Duration,
    send: impl Fn(FromWorker) -> io::Result<()>,
) -> io::Result<()> {
    let seconds = job.load.duration.unwrap_or_default().as_secs();
    for index in 0..seconds {
        let at = Duration::from_secs(index + 1);
        std::thread::sleep((start + at).saturating_sub(monotonic_time()));
        // As a real worker does, it puts all its threads' metrics under the first.
        let of_thread = |(position, thread): (usize, &u32)| {
            let stats = if position == 0 { second.stats.clone() } else { Default::default() };
            let last = Interval { thread: *thread as usize, index, stats, ..Interval::default() };
            match index + 1 < seconds {
                true => Report::Second(Box::new(last)),
                false => Report::Ended(Box::new(FinalReport {
                    at: at.as_nanos() as u64,
                    last,
                    ..FinalReport::default()
                })),
            }
        };
        send(FromWorker::Reports(frame::pack(&Vec::from_iter(
            job.shard.own().iter().enumerate().map(of_thread),
        ))))?;
    }
    send(FromWorker::Ended)
}
