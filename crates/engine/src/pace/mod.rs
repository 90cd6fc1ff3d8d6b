//! When iterations begin, as pure functions of time.

mod curve;
mod logins;
mod mix;
mod schedule;
mod share;

pub(crate) use curve::Curve;
pub(crate) use logins::LoginPacer;
pub(crate) use mix::Mix;
pub(crate) use schedule::Schedule;
pub(crate) use share::Share;
