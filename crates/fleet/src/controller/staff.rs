//! The workers of one command, from their launch to its end.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use plimsoll_model::plan::Plan;
use plimsoll_model::result::Worker;
use plimsoll_model::{Invalid, show};

use super::link::{Event, Link};
use crate::host::WorkerHost;
use crate::launch::{self, Job, Launched, Placement, Surroundings};
use crate::wire::{Hello, News, Order, frame};

/// How long workers have to end by themselves once their input is closed.
const FAREWELL: Duration = Duration::from_secs(2);

pub(super) struct Member {
    pub post: Placement,
    pub link: Link,
    /// How it was lost. It may still be sending its last reports.
    pub lost: Option<String>,
    /// Nothing more will be heard of it.
    pub is_gone: bool,
    /// Its loopback is ours.
    pub is_near: bool,
}

impl Member {
    pub fn cores(&self) -> u32 {
        self.post.cores_of(self.link.hello.cores)
    }
}

pub(super) struct WorkerPool {
    pub members: Vec<Member>,
    events: Receiver<(usize, Event)>,
    /// Those that the workers have learnt.
    plans: Vec<Plan>,
    /// Deleted when dropped, after the workers have been told to end.
    _jobs: Vec<Job>,
}

impl WorkerPool {
    pub fn launch(places: &[WorkerHost], surroundings: &Surroundings) -> Result<Self, Invalid> {
        let (sender, events) = mpsc::channel();
        let open = |number, connection| Link::open(number, connection, sender.clone());
        let Launched { workers: launched, jobs } = launch::all(places, surroundings, &open)?;
        let here = Hello::of_this_process().network;
        let member = |(post, link): (Placement, Link)| {
            link.process.forward_stderr(&post.name, surroundings.print);
            let is_near = post.is_child || (here.is_some() && link.hello.network == here);
            Member { post, link, lost: None, is_gone: false, is_near }
        };
        let members = launched.into_iter().map(member).collect();
        let staff = Self { members, events, plans: Vec::new(), _jobs: jobs };
        if !surroundings.files.is_empty() {
            staff.tell_all(&Order::Keep(surroundings.files.clone()));
        }
        Ok(staff)
    }

    pub fn tell_all(&self, order: &Order) {
        let frame = Arc::new(frame::encode(order));
        self.members.iter().for_each(|member| member.link.send(&frame));
    }

    /// The number by which the workers know this plan, whatever its load.
    pub fn teach(&mut self, plan: &Plan) -> usize {
        let is_known = |known: &Plan| known.work == plan.work && known.transport == plan.transport;
        self.plans.iter().position(is_known).unwrap_or_else(|| {
            self.tell_all(&Order::Learn(Box::new(plan.clone())));
            self.plans.push(plan.clone());
            self.plans.len() - 1
        })
    }

    /// The next news, and whose it is. What bears on a worker's life is noted here, and gives `None`.
    pub fn hear(&mut self, within: Duration) -> Option<(usize, News)> {
        let Ok((number, event)) = self.events.recv_timeout(within) else { return None };
        self.note(number, event)
    }

    /// Notes who has been lost since the last run.
    pub fn catch_up(&mut self) {
        while let Ok((number, event)) = self.events.try_recv() {
            self.note(number, event);
        }
    }

    fn note(&mut self, number: usize, event: Event) -> Option<(usize, News)> {
        let member = &mut self.members[number];
        match event {
            _ if member.is_gone => {}
            Event::News(News::Leaving(reason)) | Event::Broken(reason) => {
                member.lost.get_or_insert(show::printable(&reason));
            }
            Event::News(news) => return Some((number, news)),
            Event::Buried(more) => {
                member
                    .lost
                    .iter_mut()
                    .zip(more)
                    .for_each(|(lost, more)| *lost += &format!(" ({})", show::printable(&more)));
                member.is_gone = true;
                member.link.close();
            }
        }
        None
    }

    /// Gives up a worker that still answers.
    pub fn dismiss(&mut self, number: usize, reason: String) {
        let member = &mut self.members[number];
        member.lost.get_or_insert(reason);
        member.is_gone = true;
        member.link.close();
    }

    /// Fills in who each worker is, and what its link shows.
    pub fn describe(&self, workers: &mut [Worker]) {
        for (worker, member @ Member { post, link, lost, is_near, .. }) in
            workers.iter_mut().zip(&self.members)
        {
            let offset = link.offset();
            *worker = Worker {
                name: post.name.clone(),
                is_local: *is_near,
                node: post.node.clone(),
                cores: member.cores(),
                clock_offset_ms: Some(offset.wall_ms()),
                round_trip_ms: Some(offset.round_trip.as_micros() as f64 / 1e3),
                lost: lost.clone(),
                ..std::mem::take(worker)
            };
        }
    }
}

impl Drop for WorkerPool {
    fn drop(&mut self) {
        // With nobody to tell, the links' threads make no enquiries after their workers.
        self.events = mpsc::channel().1;
        self.members.iter_mut().for_each(|member| member.link.close());
        let deadline = Instant::now() + FAREWELL;
        for member in &self.members {
            member.link.process.wait_or_kill(deadline);
        }
    }
}
