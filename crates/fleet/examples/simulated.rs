//! A worker that sends no load, and reports what it would have if it had. `bench/fleet` measures the controller with
//! it, by starting it in the place of `ssh`.

use std::io::{self, Write as _};
use std::sync::Mutex;
use std::time::Duration;

use plimsoll_engine::{Ending, Interval, Report, monotonic_time};
use plimsoll_fleet::wire::{Clocks, Hello, News, Order, Task, frame, greeting};
use plimsoll_model::result::Generator;

const CORES: u32 = 4;

fn main() -> io::Result<()> {
    let output = Mutex::new(io::stdout());
    let say = |news: News| {
        let mut output = output.lock().expect("no writer panics");
        output.write_all(&frame::encode(&news)).and_then(|()| output.flush())
    };
    println!("{}\n{}", greeting::of_this_build(), greeting::BEGIN);
    say(News::Hello(Hello { cores: CORES, network: None }))?;
    std::thread::scope(|scope| {
        let mut prepared = None;
        while let Ok(order) = frame::read(&mut io::stdin(), u64::MAX) {
            match order {
                Order::Ping(sent) => say(News::Pong(sent, Clocks::now()))?,
                Order::Prepare(task) => {
                    let threads = task.portion.own().len() as u32;
                    let generator =
                        Generator { io: "none".into(), threads, cores: CORES, ..Generator::default() };
                    // Pings must be answered meanwhile.
                    prepared = Some(scope.spawn(move || {
                        let second = a_second(&task);
                        say(News::Ready(Box::new(generator), Vec::new())).map(|()| (second, task))
                    }));
                }
                Order::Start(at) if let Some(prepared) = prepared.take() => {
                    let (second, task) = prepared.join().expect("drawing samples does not panic")?;
                    scope.spawn(move || report(&second, &task, at, say));
                }
                Order::HangUp => say(News::Done(Default::default(), Vec::new()))?,
                _ => {}
            }
        }
        Ok(())
    })
}

/// Its part of an open load, with latencies from under a millisecond to about a second, so that the histograms are wide.
fn a_second(task: &Task) -> Interval {
    let count =
        (task.load.peak() * task.portion.own().len() as f64 / f64::from(task.portion.threads())) as u64;
    let log_normal = |median_ms: f64, spread: f64| {
        let normal =
            (-2.0 * (1.0 - fastrand::f64()).ln()).sqrt() * (std::f64::consts::TAU * fastrand::f64()).cos();
        (median_ms * 1e6 * (spread * normal).exp()) as u64
    };
    let mut second = Interval::default();
    (second.tally.requests.sent, second.tally.requests.ok) = (count, count);
    second.tally.count_status(200, count);
    let histograms = &mut second.tally.histograms;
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
    task: &Task,
    start: Duration,
    say: impl Fn(News) -> io::Result<()>,
) -> io::Result<()> {
    let seconds = task.load.duration.unwrap_or_default().as_secs();
    for index in 0..seconds {
        let at = Duration::from_secs(index + 1);
        std::thread::sleep((start + at).saturating_sub(monotonic_time()));
        // As a real worker does, it puts all its threads' figures under the first.
        let of_thread = |(place, thread): (usize, &u32)| {
            let tally = if place == 0 { second.tally.clone() } else { Default::default() };
            let last = Interval { thread: *thread as usize, index, tally, ..Interval::default() };
            match index + 1 < seconds {
                true => Report::Second(Box::new(last)),
                false => {
                    Report::Ended(Box::new(Ending { at: at.as_nanos() as u64, last, ..Ending::default() }))
                }
            }
        };
        say(News::Reports(frame::pack(&Vec::from_iter(
            task.portion.own().iter().enumerate().map(of_thread),
        ))))?;
    }
    say(News::Ended)
}
