//! The system's `ssh` as a transport, addressed as `ssh://[user@]host[:port]`.

use std::fmt;
use std::process::{Command, Stdio};
use std::str::FromStr;
use std::sync::LazyLock;

use plimsoll_model::Invalid;

use crate::shell::quote;
use crate::transport::Transport;

/// A user's config is written for interactive logins. These options override whatever would prompt, keep a command from
/// running, or write to its standard streams.
const OPTIONS: [&str; 5] = [
    "BatchMode=yes",
    "ConnectTimeout=10",
    "ClearAllForwardings=yes",
    "PermitLocalCommand=no",
    // An existing master is still used. If ours became one, its exit would drop the other connections to that machine.
    "ControlMaster=no",
];
/// The same, since OpenSSH 7.6 and since 8.7.
const NEWER_OPTIONS: [&[&str]; 2] =
    [&["RemoteCommand=none"], &["SessionType=default", "StdinNull=no", "ForkAfterAuthentication=no"]];

/// The options that this `ssh` supports. `IgnoreUnknown` would do, but it would replace the user's own list.
static SUPPORTED_OPTIONS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let is_supported = |options: &&[&str]| {
        let output = Command::new("ssh").args(["-o", options[0], "-V"]).stdin(Stdio::null()).output();
        !output
            .is_ok_and(|output| String::from_utf8_lossy(&output.stderr).contains("Bad configuration option"))
    };
    OPTIONS.iter().chain(NEWER_OPTIONS.into_iter().filter(is_supported).flatten()).copied().collect()
});

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SshAddress {
    user: Option<String>,
    host: String,
    port: Option<u16>,
}

impl SshAddress {
    fn destination(&self) -> String {
        self.user.as_ref().map_or_else(|| self.host.clone(), |user| format!("{user}@{}", self.host))
    }
}

impl Transport for SshAddress {
    /// `ssh` passes the command to the login shell, which may be fish or tcsh. Any argument is safe in a POSIX shell.
    /// To be safe in all, it must have no single quote, backslash, `!` or line break.
    fn command(&self, argv: &[&str]) -> Command {
        let mut command = Command::new("ssh");
        command.args(["-T", "-x", "-a"]);
        for option in SUPPORTED_OPTIONS.iter() {
            command.args(["-o", option]);
        }
        if let Some(port) = self.port {
            command.args(["-p", &port.to_string()]);
        }
        let words: Vec<_> = argv.iter().map(|word| quote(word)).collect();
        command.args(["--", &self.destination(), &words.join(" ")]);
        command
    }

    fn remedy(&self) -> String {
        let port = self.port.map(|port| format!("-p {port} ")).unwrap_or_default();
        format!("check that `ssh {port}{} true` works without asking anything", self.destination())
    }
}

impl FromStr for SshAddress {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let form = "write it as ssh://HOST or ssh://HOST:PORT, with USER@ before the host if needed";
        let rest = text.strip_prefix("ssh://").unwrap_or_default();
        let rest = rest.strip_suffix('/').unwrap_or(rest);
        let (user, authority) =
            rest.rsplit_once('@').map_or((None, rest), |(user, authority)| (Some(user), authority));
        if user.is_some_and(|user| user.contains(':')) {
            return Err(Invalid::new("an SSH address cannot contain a password", "use a key or an agent"));
        }
        let malformed = || Invalid::new(format!("{text:?} is not an SSH address"), form);
        let (host, port) = match authority.strip_prefix('[') {
            Some(bracketed) => bracketed.split_once(']').ok_or_else(malformed)?,
            None => authority.split_at(authority.find(':').unwrap_or(authority.len())),
        };
        let port = match port {
            "" => None,
            _ => {
                let number = port.strip_prefix(':').and_then(|digits| digits.parse().ok());
                Some(number.filter(|port| *port > 0).ok_or_else(malformed)?)
            }
        };
        let is_plain = |word: &str| {
            word.starts_with(|c| c != '-')
                && word.chars().all(|c| c.is_alphanumeric() || "._-:@%".contains(c))
        };
        if !is_plain(host) || !user.is_none_or(is_plain) {
            return Err(malformed());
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
        assert!(
            "ssh://me@[::1]:23/".parse::<SshAddress>().unwrap().remedy().contains("`ssh -p 23 me@::1 true`")
        );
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
