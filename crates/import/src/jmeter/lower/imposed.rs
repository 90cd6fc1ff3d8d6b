//! What the load of a Taurus execution makes of JMeter's thread groups.
//!
//! Taurus replaces each group with a new one, and keeps little of the old. A load with a time and no count becomes a
//! Concurrency Thread Group, and any other a plain one.

use super::load::{Course, stairs};
use super::{Gap, Lowering};
use crate::jmeter::tree::{Group, Imposed, Kind, Role, Shape};

impl Imposed {
    fn seconds(&self) -> Option<f64> {
        Some(self.ramp.unwrap_or(0.0) + self.hold.unwrap_or(0.0)).filter(|seconds| *seconds > 0.0)
    }

    fn replaces_groups(&self) -> bool {
        self.users.or(self.iterations).or(self.seconds()).is_some()
    }

    /// The rate that `throughput` stands for, after the `delay`. The test ends with its schedule.
    pub(super) fn rates(self) -> Option<Course> {
        let (most, ramp, seconds) = (self.throughput?, self.ramp.unwrap_or(0.0), self.seconds());
        let first = seconds.filter(|_| ramp > 0.0 && self.steps.is_none());
        let first = first.map_or(0.0, |seconds| (most / seconds).max(1.0).min(most));
        let lines = [vec![(0.0, first)], stairs(most, ramp, self.steps.unwrap_or(0.0))].concat();
        Some(Course { lines, seconds, ..Course::default() })
    }
}

impl Lowering<'_> {
    /// The group's load, as Taurus would change it if this is one of its executions.
    pub(super) fn imposed_course(&mut self, group: &Group) -> Result<Course, Gap> {
        let mut course = self.course(group)?;
        let Some(imposed) = self.plan.imposed.filter(|_| group.role == Role::Main) else { return Ok(course) };
        if imposed.replaces_groups() {
            course = self.replaced(group, &course, imposed)?;
        }
        // An idle group is to stay so.
        if !course.is_idle() {
            course.lines.insert(0, (imposed.delay, 0.0));
            course.seconds = course.seconds.map(|seconds| seconds + imposed.delay);
        }
        Ok(course)
    }

    fn replaced(&mut self, group: &Group, own: &Course, imposed: Imposed) -> Result<Course, Gap> {
        let (own_ramp, own_delay) = match &group.shape {
            Shape::Plain { ramp, delay, .. } => (self.amount(ramp)?, self.amount(delay)?),
            Shape::Stepped { ramp, .. } => (self.amount(ramp)?, 0.0),
            _ => (0.0, 0.0),
        };
        let (users, ramp) = (self.share_of_users(group, imposed)?, imposed.ramp.unwrap_or(own_ramp));
        let whole_time = ramp + imposed.hold.unwrap_or(0.0);
        if !imposed.plain_groups && imposed.seconds().is_some() && imposed.iterations.is_none() {
            return Ok(Course {
                lines: stairs(users, ramp, imposed.steps.unwrap_or(0.0)),
                seconds: Some(whole_time),
                iterations_each: own.iterations_each.filter(|_| matches!(group.shape, Shape::Stepped { .. })),
                ..Course::default()
            });
        }
        if imposed.steps.is_some() && imposed.throughput.is_none() {
            self.warn("as in Taurus, `steps` has no effect beside `iterations`, without a time, or with `force-ctg` off");
        }
        let iterations_each = match group.shape {
            Shape::Plain { .. } if imposed.plain_groups && imposed.has_script => own.iterations_each,
            _ => imposed
                .iterations
                .or(imposed.seconds().is_none().then_some(1.0))
                .filter(|count| count.is_finite()),
        };
        // A ramp alone does not cut a count short.
        let is_timed = imposed.hold.is_some() || (ramp > 0.0 && iterations_each.is_none());
        let delay = if is_timed { own_delay } else { 0.0 };
        Ok(Course {
            lines: vec![(delay, 0.0), (if users > 1.0 { ramp } else { 0.0 }, users)],
            seconds: is_timed.then_some(delay + whole_time),
            iterations_each,
            ..Course::default()
        })
    }

    /// `concurrency` is shared among the groups in proportion to their own users.
    fn share_of_users(&mut self, group: &Group, imposed: Imposed) -> Result<f64, Gap> {
        let own = self.own_users(group)?;
        let Some(users) = imposed.users else { return Ok(own) };
        if imposed.users_for_each_group {
            return Ok(users);
        }
        let mut total = 0.0;
        for element in &self.plan.elements {
            if let Kind::Group(other @ Group { role: Role::Main, .. }) = &*element.kind {
                total += self.own_users(other).unwrap_or(1.0);
            }
        }
        Ok(if own > 0.0 { (users * own / total).round_ties_even().max(1.0) } else { 0.0 })
    }

    /// Taurus takes a group that has no one number of users to have a single user.
    fn own_users(&mut self, group: &Group) -> Result<f64, Gap> {
        match &group.shape {
            Shape::Plain { users, .. }
            | Shape::Stepped { target: users, limit: None, .. }
            | Shape::Stairs([users, ..]) => Ok(self.amount(users)?.floor()),
            _ => Ok(1.0),
        }
    }
}
