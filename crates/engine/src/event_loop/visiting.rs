//! Carries out what a script's users want.

use plimsoll_client::{CapturedResponse, Problem, RequestId};
use plimsoll_model::result::ErrorKind;
use plimsoll_model::sample::Sampling;
use plimsoll_scenario::Next;

use super::EventLoop;
use super::exchange::{Exchange, Purpose, VisitRequest};
use super::timers::Timer;
use super::users::{State, User};
use crate::clock::{MILLISECOND, Nanos};
use crate::driver::Driver;
use crate::host::is_crowded;
use crate::record::Times;

/// So that a user whose request can never be made does not spin.
const PAUSE_AFTER_REFUSAL: Nanos = 5 * MILLISECOND;

impl<'p, D: Driver<'p>> EventLoop<'p, D> {
    /// Takes the user as far as it can go without waiting.
    pub(super) fn visit(&mut self, user: u32, now: Nanos) {
        self.users[user as usize].state = State::Going;
        let User { crowd, rank, .. } = self.users[user as usize];
        while let Some(visits) = &mut self.books.visits {
            if self.crowds[crowd as usize].is_over(now) {
                visits.cut_short(user);
            }
            let next = visits.next(user, now);
            if let Some(tell) = self.program.trace {
                visits.take_trace().iter().for_each(|line| tell(line));
            }
            match next {
                Next::Send(ticket) => self.send_for(user, ticket, now),
                Next::Failed { problem, once } => self.refuse(user, problem, once, now),
                Next::Wait => return self.users[user as usize].state = State::Waiting,
                Next::Think(0) => return self.ready.push_back(user),
                Next::Think(time) => {
                    self.make_room(user, now);
                    return self.timers.set(now.saturating_add(time), Timer::Resume(user));
                }
                Next::LoginEnded => return self.park(user),
                Next::Done { exits: true, .. } => {
                    let crowd = &mut self.crowds[crowd as usize];
                    crowd.iterating -= 1;
                    crowd.dismiss(rank);
                    return self.park(user);
                }
                Next::Done { pause: rest, close_connections: hang_up, .. } => {
                    if hang_up {
                        self.hang_up(user);
                    } else if rest > 0 {
                        self.make_room(user, now);
                    }
                    let pause = std::mem::take(&mut self.users[user as usize].pause);
                    return self.end_iteration(user, true, rest.max(pause.into()));
                }
            }
        }
    }

    fn send_for(&mut self, user: u32, ticket: RequestId, now: Nanos) {
        let Some(visits) = &mut self.books.visits else { return };
        let request = visits.request(user, ticket);
        let needs_body = request.needs_body || self.program.sampling == Sampling::Transcripts;
        let (due, once, kept) = (request.due.unwrap_or(now), request.once, CapturedResponse::new(needs_body));
        match self.program.wording.of_visit(&request) {
            Ok(message) => {
                let purpose = Purpose::Visit(Box::new(VisitRequest { message, ticket, kept }));
                let times = Times { due, begun: now, written: now, first_byte: None, once };
                self.begin_exchange(Exchange::new(user, purpose, 1, times), now);
            }
            Err(error) => {
                let problem = Problem::new(ErrorKind::Check, error.to_string());
                visits.failed(user, ticket, problem.clone());
                self.refuse(user, problem, once, now);
            }
        }
    }

    /// A request that cannot be made is an attempt that failed, or a limit on errors would not notice it.
    fn refuse(&mut self, user: u32, Problem { kind, message: words, .. }: Problem, once: bool, now: Nanos) {
        let times = Times { due: now, begun: now, written: now, first_byte: None, once };
        self.books.recorder.begin(1, &times);
        self.books.recorder.fail(kind, 1, &times, now, || words);
        self.users[user as usize].pause = PAUSE_AFTER_REFUSAL as u32;
    }

    /// When descriptors run short, a user who is about to think gives up its connections, so that others can work.
    fn make_room(&mut self, user: u32, now: Nanos) {
        if is_crowded(self.sockets, self.socket_budget.sockets) {
            let closed = self.hang_up(user);
            self.books.recorder.tally(now).connections.closed_for_room += closed;
        }
    }
}
