//! The lines before the frames. They are the one part of the protocol that every version must keep.
//!
//! A worker repeats its greeting until it gets a message, because what a pod prints before `kubectl attach` is lost.
//! It then prints [`BEGIN`], and frames follow. Other lines, such as a login script's, are skipped.

use std::io::{self, BufRead};

use plimsoll_remote::find_line;

pub const BEGIN: &str = "plimsoll-frames";
const WORKER: &str = "plimsoll-worker ";
/// Printed instead of the greeting by a machine that has no worker of this build.
pub const ABSENT: &str = "plimsoll-absent ";

/// The version, and a checksum of the source.
pub const BUILD: &str = concat!(env!("CARGO_PKG_VERSION"), "+", env!("PLIMSOLL_BUILD"));

pub fn of_this_build() -> String {
    format!("{WORKER}{BUILD}")
}

#[derive(Debug, PartialEq, Eq)]
pub enum Greeting {
    /// With its build.
    Worker(String),
    /// With the rest of the line.
    Absent(String),
}

/// The build that a greeting within this text names.
pub fn build_in(text: &str) -> Option<&str> {
    text.split_once(WORKER).map(|(_, build)| build.trim())
}

pub fn read(input: &mut impl BufRead) -> io::Result<Greeting> {
    find_line(input, |line| match line.split_once(ABSENT) {
        Some((_, rest)) => Some(Greeting::Absent(rest.to_owned())),
        None => build_in(line).map(|build| Greeting::Worker(build.to_owned())),
    })
}

pub fn skip_to_frames(input: &mut impl BufRead) -> io::Result<()> {
    find_line(input, |line| line.ends_with(BEGIN).then_some(()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn noise_before_and_between_the_greetings_is_skipped() {
        let stream = b"Welcome\xff!\nno newline hereplimsoll-worker 9.9+ab\nplimsoll-worker 9.9+ab\nplimsoll-frames\n\x01";
        let input = &mut &stream[..];
        assert_eq!(read(input).unwrap(), Greeting::Worker("9.9+ab".to_owned()));
        skip_to_frames(input).unwrap();
        assert_eq!(*input, b"\x01");
    }

    #[test]
    fn endless_noise_and_a_truncated_line_are_errors() {
        assert_eq!(
            read(&mut io::BufReader::new(io::repeat(b'\n'))).unwrap_err().kind(),
            io::ErrorKind::Other
        );
        assert_eq!(read(&mut &b"plimsoll-worker 9."[..]).unwrap_err().kind(), io::ErrorKind::UnexpectedEof);
    }
}
