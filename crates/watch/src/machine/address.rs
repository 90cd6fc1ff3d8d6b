//! `ssh://[user@]host[:port]`.

use std::fmt;
use std::process::{Command, Stdio};
use std::str::FromStr;
use std::sync::LazyLock;

use plimsoll_model::Invalid;

/// A user's config is written for logging in by hand. These undo whatever would keep a command from running, or from
/// having the standard input and output to itself.
const OPTIONS: [&str; 5] = [
    "BatchMode=yes",
    "ConnectTimeout=10",
    "ClearAllForwardings=yes",
    "PermitLocalCommand=no",
    // A master that exists is still used. If ours became one, its end would cut the other links to that machine.
    "ControlMaster=no",
];
/// The same, since OpenSSH 7.6 and since 8.7.
const NEWER_OPTIONS: [&[&str]; 2] =
    [&["RemoteCommand=none"], &["SessionType=default", "StdinNull=no", "ForkAfterAuthentication=no"]];

/// The options that this `ssh` knows. `IgnoreUnknown` would do, but it would replace the user's own list.
static KNOWN_OPTIONS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let is_known = |options: &&[&str]| {
        let asked = Command::new("ssh").args(["-o", options[0], "-V"]).stdin(Stdio::null()).output();
        !asked.is_ok_and(|said| String::from_utf8_lossy(&said.stderr).contains("Bad configuration option"))
    };
    OPTIONS.iter().chain(NEWER_OPTIONS.into_iter().filter(is_known).flatten()).copied().collect()
});

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SshAddress {
    user: Option<String>,
    host: String,
    port: Option<u16>,
}

impl SshAddress {
    /// The system's `ssh`, so that the user's config, keys and agent apply. It may not ask questions: it runs
    /// apart from the terminal, where Ctrl-C would end it before the last reading.
    pub fn command(&self, remote: &str) -> Command {
        let mut command = Command::new("ssh");
        command.args(["-T", "-x", "-a"]);
        for option in KNOWN_OPTIONS.iter() {
            command.args(["-o", option]);
        }
        if let Some(port) = self.port {
            command.args(["-p", &port.to_string()]);
        }
        command.args(["--", &self.destination(), remote]);
        command
    }

    /// How a person would log in.
    pub fn by_hand(&self) -> String {
        let port = self.port.map(|port| format!("-p {port} ")).unwrap_or_default();
        format!("ssh {port}{}", self.destination())
    }

    fn destination(&self) -> String {
        self.user.as_ref().map_or_else(|| self.host.clone(), |user| format!("{user}@{}", self.host))
    }
}

impl FromStr for SshAddress {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let form = "write it as ssh://[user@]host[:port]";
        let rest = text.strip_prefix("ssh://").unwrap_or_default();
        let rest = rest.strip_suffix('/').unwrap_or(rest);
        let (user, place) = rest.rsplit_once('@').map_or((None, rest), |(user, place)| (Some(user), place));
        if user.is_some_and(|user| user.contains(':')) {
            return Err(Invalid::new("an SSH address cannot hold a password", "use a key or an agent"));
        }
        let unreadable = || Invalid::new(format!("{text:?} is not an SSH address"), form);
        let (host, port) = match place.strip_prefix('[') {
            Some(bracketed) => bracketed.split_once(']').ok_or_else(unreadable)?,
            None => place.split_at(place.find(':').unwrap_or(place.len())),
        };
        let port = match port {
            "" => None,
            _ => {
                let number = port.strip_prefix(':').and_then(|digits| digits.parse().ok());
                Some(number.filter(|port| *port > 0).ok_or_else(unreadable)?)
            }
        };
        let plain = |word: &str| {
            word.starts_with(|c| c != '-')
                && word.chars().all(|c| c.is_alphanumeric() || "._-:@%".contains(c))
        };
        if !plain(host) || !user.is_none_or(plain) {
            return Err(unreadable());
        }
        Ok(Self { user: user.map(str::to_owned), host: host.to_owned(), port })
    }
}

impl fmt::Display for SshAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ssh://")?;
        if let Some(user) = &self.user {
            write!(f, "{user}@")?;
        }
        if self.host.contains(':') {
            write!(f, "[{}]", self.host)?
        } else {
            f.write_str(&self.host)?
        }
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_written_as_they_were_read() {
        for text in ["ssh://web1", "ssh://deploy@web1.test:2222", "ssh://[::1]:22", "ssh://a@b.test@web_1"] {
            assert_eq!(text.parse::<SshAddress>().unwrap().to_string(), text);
        }
        assert_eq!("ssh://me@[::1]:23/".parse::<SshAddress>().unwrap().by_hand(), "ssh -p 23 me@::1");
    }

    #[test]
    fn refuses_what_ssh_could_take_for_something_else() {
        for text in
            ["ssh://", "ssh://-v", "ssh://-l@h", "ssh://h:0", "ssh://h:x", "ssh://h/path", "ssh://a b"]
        {
            assert!(text.parse::<SshAddress>().is_err(), "{text}");
        }
        assert!(!"ssh://me:hunter2@h".parse::<SshAddress>().unwrap_err().to_string().contains("hunter2"));
    }
}
