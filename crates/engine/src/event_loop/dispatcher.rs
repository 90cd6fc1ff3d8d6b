//! One turn of the loop: the driver's events go to the pool, and the users who are ready do what their workload says.

use plimsoll_proto::session::Exchange;

use super::outcomes::{Outcomes, SHORT_BACKOFF, UserRequest, times_of};
use crate::clock::Nanos;
use crate::config::Config;
use crate::driver::Driver;
use crate::executor::Task;
use crate::pool::Pool;
use crate::recorder::Times;
use crate::workload::{Iteration, Next, SendRequest, Start, Workload};

/// Bounds on one turn, so that responses and timers are handled in between.
const CONNECTS_PER_TURN: u64 = 64;
const ARRIVALS_PER_TURN: u32 = 256;

pub(super) struct Dispatcher<'p, D, W: Workload<'p>> {
    pub config: &'p Config,
    pub pool: Pool<'p, D, UserRequest<W::Request>>,
    pub outcomes: Outcomes<'p, W>,
}

impl<'p, D: Driver<'p>, W: Workload<'p>> Dispatcher<'p, D, W> {
    #[inline]
    pub fn now(&self) -> Nanos {
        self.pool.driver.now()
    }

    /// No user acts after the run `ends`. Returns the time at which the events had been handled.
    #[inline]
    pub fn turn(&mut self, ends: Nanos) -> Nanos {
        while let Some(event) = self.pool.driver.next_event() {
            self.pool.on_event(&mut self.outcomes, event);
        }
        let now = self.now();
        self.pool.run_timers(&mut self.outcomes, now);
        let max_connects = self.pool.connects() + CONNECTS_PER_TURN;
        // Counted first, because a request that fails at once makes its user ready again.
        for _ in 0..self.outcomes.executor.wake_sleepers(now) {
            let now = self.now();
            if now >= ends || self.pool.connects() >= max_connects {
                break;
            }
            self.run_ready_user(now);
        }
        for load in 0..self.outcomes.executor.load_count() {
            if self.outcomes.executor.is_open(load) {
                self.start_arrivals(load, max_connects);
            }
        }
        self.pool.flush(&mut self.outcomes.recorder);
        now
    }

    /// When there is next something to do, if no event comes first.
    #[inline]
    pub fn next_timeout(&self, now: Nanos) -> Nanos {
        self.outcomes.executor.next_timeout(now).min(self.pool.next_timeout())
    }

    #[inline]
    fn run_ready_user(&mut self, now: Nanos) {
        let Outcomes { executor, workload, .. } = &mut self.outcomes;
        match executor.take_ready(|| workload.delay(), now) {
            Some((user, Task::Start(iteration))) => self.start(user, &iteration, now),
            Some((user, Task::Resume)) => self.resume(user, now),
            Some((user, Task::Park)) => self.park(user),
            Some((_, Task::Nothing)) | None => {}
        }
    }

    fn start_arrivals(&mut self, load: usize, max_connects: u64) {
        for _ in 0..ARRIVALS_PER_TURN {
            let (now, Outcomes { executor, workload, recorder, .. }) = (self.now(), &mut self.outcomes);
            let added = &mut |number| workload.add_user(number);
            let Some((user, iteration)) = executor.take_arrival(load, recorder, added, now) else { return };
            self.start(user, &iteration, now);
            if self.pool.connects() >= max_connects {
                return;
            }
        }
    }

    #[inline]
    fn start(&mut self, user: u32, iteration: &Iteration, mut now: Nanos) {
        let Outcomes { executor, workload, .. } = &mut self.outcomes;
        match workload.start(user, iteration, now) {
            Start::Request { request, count } => {
                executor.started(user, iteration, Some(count), now);
                let mut due = Some(iteration.due);
                // The time that it took is ours, unless that would carry the request out of the warm-up.
                if W::STARTS_SLOWLY && now >= self.config.warmup_ends() {
                    now = self.pool.driver.now();
                    due = due.filter(|_| executor.is_in_open_model(user));
                }
                self.send(
                    user,
                    SendRequest { request, origin: 0, timeout: None, due, is_login: false },
                    count,
                    now,
                );
            }
            Start::Steps => {
                executor.started(user, iteration, None, now);
                self.resume(user, now);
            }
            Start::OutOfData => {
                executor.out_of_data(user);
                self.park(user);
            }
            Start::Nothing => self.park(user),
        }
    }

    /// Takes the user as far as it can go without waiting.
    fn resume(&mut self, user: u32, now: Nanos) {
        loop {
            let Outcomes { executor, workload, recorder, .. } = &mut self.outcomes;
            if executor.is_cancelled(user, now) {
                workload.cancel(user);
            }
            match workload.next(user, now) {
                Next::Send(send) => self.send(user, send, 1, now),
                // It counts as an attempt that failed, or a limit on errors would not notice it.
                Next::Fail { kind, message, is_login } => {
                    let times = Times { due: now, started: now, written: now, first_byte: None, is_login };
                    recorder.begin(1, &times);
                    recorder.fail(kind, 1, &times, now, &|| message.clone());
                    executor.request_ended(user, true, SHORT_BACKOFF, now);
                }
                Next::Wait => return executor.wait(user),
                Next::Sleep(time) => {
                    executor.sleep(user, time, now);
                    return self.make_room(user, time, now);
                }
                Next::Done { pause, close_connections } => {
                    executor.steps_ended(user, pause, self.pool.driver.now());
                    if close_connections {
                        self.close_connections(user);
                    }
                    return self.make_room(user, pause, now);
                }
                Next::Exit => {
                    executor.exit(user);
                    return self.park(user);
                }
            }
        }
    }

    #[inline]
    fn send(&mut self, user: u32, send: SendRequest<W::Request>, count: u32, now: Nanos) {
        let SendRequest { request, origin, timeout, due, is_login } = send;
        let request = UserRequest { user, is_login, due: due.unwrap_or(now), request };
        let exchange = Exchange::new(request, count, timeout.unwrap_or(self.config.timeout), now);
        self.outcomes.recorder.begin(count, &times_of(&exchange));
        let owner = self.outcomes.executor.owner_of(user);
        self.pool.send(&mut self.outcomes, (owner, origin), exchange, now);
    }

    fn park(&mut self, user: u32) {
        self.outcomes.executor.park(user);
        // An idle connection can hold one of the server's workers, which the remaining users may be waiting for.
        self.close_connections(user);
    }

    /// When descriptors run short, a user who is about to `sleep` closes its connections, so that others can work.
    fn make_room(&mut self, user: u32, sleep: Nanos, now: Nanos) {
        if sleep > 0 && self.pool.is_short_of_sockets() {
            let closed = self.close_connections(user);
            self.outcomes.recorder.closed_for_room(closed, now);
        }
    }

    fn close_connections(&mut self, user: u32) -> u64 {
        self.pool.close_idle(&mut self.outcomes.recorder, self.outcomes.executor.owner_of(user))
    }

    /// Counts the requests that are still in flight at the `end`.
    pub fn leave_unfinished(&mut self, end: Nanos) {
        let recorder = &mut self.outcomes.recorder;
        for (exchange, is_connecting) in self.pool.unfinished(recorder, end) {
            recorder.leave_unfinished(exchange.pending, &times_of(exchange), is_connecting, end);
        }
    }
}
