//! Chooses the I/O driver, and makes each thread's part of it before the run.

use std::io;

use plimsoll_model::Invalid;

use super::poll::Poller;
#[cfg(target_os = "linux")]
use super::uring::Ring;
use crate::config::Io;

/// One thread's driver before it has a clock: the kernel's objects.
pub(crate) enum Unstarted {
    #[cfg(target_os = "linux")]
    Uring(Box<Ring>),
    Poll(Poller),
    #[cfg(feature = "simulation")]
    Simulated(super::simulated::SharedNetwork),
}

pub(crate) struct Drivers {
    pub each_thread: Vec<Unstarted>,
    pub name: &'static str,
    /// Why io_uring was not used, when the choice was automatic.
    pub fallback: Option<String>,
}

impl Drivers {
    pub fn open(io: Io, threads: u32) -> Result<Self, Invalid> {
        let fallback =
            match (io != Io::Poll).then(|| (0..threads).map(|_| ring()).collect::<io::Result<_>>()) {
                None => None,
                Some(Ok(each_thread)) => return Ok(Self { each_thread, name: "uring", fallback: None }),
                Some(Err(error)) if io == Io::Auto => Some(why_not_uring(&error)),
                Some(Err(error)) => {
                    return Err(Invalid::new(why_not_uring(&error), "use --io poll, or leave --io out")
                        .at("--io uring"));
                }
            };
        let each_thread = (0..threads)
            .map(|_| Poller::new().map(Unstarted::Poll))
            .collect::<io::Result<_>>()
            .map_err(|error| {
                Invalid::new(
                    format!("{threads} threads cannot be set up: {error}"),
                    "use fewer --threads, or raise `ulimit -n`",
                )
            })?;
        Ok(Self { each_thread, name: "poll", fallback })
    }
}

#[cfg(target_os = "linux")]
fn ring() -> io::Result<Unstarted> {
    Ring::new().map(|ring| Unstarted::Uring(Box::new(ring)))
}

#[cfg(not(target_os = "linux"))]
fn ring() -> io::Result<Unstarted> {
    Err(io::ErrorKind::Unsupported.into())
}

fn why_not_uring(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::PermissionDenied => "io_uring is blocked here".to_owned(),
        io::ErrorKind::Unsupported => "this system has no io_uring, or blocks it".to_owned(),
        io::ErrorKind::InvalidInput => "this kernel's io_uring is older than Linux 6.1".to_owned(),
        io::ErrorKind::OutOfMemory => "io_uring needs more locked memory than `ulimit -l` allows".to_owned(),
        _ => format!("io_uring cannot be set up: {error}"),
    }
}
