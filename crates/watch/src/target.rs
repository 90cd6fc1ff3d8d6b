//! The values of `--watch`.

use std::str::FromStr;

use plimsoll_model::Invalid;
use plimsoll_remote::SshAddress;

use crate::kubernetes::PodSelector;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum WatchTarget {
    /// Watching is off.
    Nothing,
    Pid(u32),
    Name(String),
    /// A Docker container, by its name or id.
    Container(String),
    Ssh(SshAddress),
    Pods(PodSelector),
}

impl FromStr for WatchTarget {
    type Err = Invalid;
    fn from_str(text: &str) -> Result<Self, Invalid> {
        let refuse = |what: &str, remedy: &str| Err(Invalid::new(format!("{text:?} is {what}"), remedy));
        let forms =
            "write pid:N, a process name, docker://NAME, ssh://HOST, kubernetes://NAMESPACE/SELECTOR or none";
        if let Some(digits) = text.strip_prefix("pid:") {
            return match digits.parse() {
                Ok(pid @ 1..) => Ok(Self::Pid(pid)),
                _ => refuse("not a process id", "write it like pid:4711"),
            };
        }
        if let Some(name) = text.strip_prefix("docker://") {
            let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
            return match name.starts_with(|c: char| c.is_ascii_alphanumeric()) && name.chars().all(is_allowed)
            {
                true => Ok(Self::Container(name.to_owned())),
                // The text is not repeated, because an image's address may contain a password.
                false => Err(Invalid::new(
                    "docker:// must be followed by a container's name or id",
                    "give one that `docker ps` shows, as in docker://web",
                )),
            };
        }
        match text {
            "none" => Ok(Self::Nothing),
            _ if text.starts_with("ssh://") => text.parse().map(Self::Ssh),
            _ if text.starts_with(PodSelector::SCHEME) => text.parse().map(Self::Pods),
            // The text is not repeated, because a URL may contain a password.
            _ if text.contains("://") => Err(Invalid::new("this kind of address cannot be watched", forms)),
            _ if text.trim().is_empty() => refuse("empty", forms),
            _ if text.bytes().all(|byte| byte.is_ascii_digit()) => {
                refuse("a bare number", &format!("write pid:{text}"))
            }
            _ => Ok(Self::Name(text.to_owned())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_form() {
        assert_eq!("none".parse(), Ok(WatchTarget::Nothing));
        assert_eq!("pid:12".parse(), Ok(WatchTarget::Pid(12)));
        assert_eq!("php-fpm8.2".parse(), Ok(WatchTarget::Name("php-fpm8.2".to_owned())));
        assert_eq!("docker://shop_web.1".parse(), Ok(WatchTarget::Container("shop_web.1".to_owned())));
        assert!(matches!("ssh://web1".parse(), Ok(WatchTarget::Ssh(_))));
    }

    #[test]
    fn refuses_near_misses() {
        for text in ["", " ", "pid:", "pid:0", "pid:-1", "pid:x", "pid:99999999999", "http://a", "ssh://"] {
            assert!(text.parse::<WatchTarget>().is_err(), "{text}");
        }
        for text in ["docker://", "docker://-h", "docker://nginx:1.27", "docker://a b"] {
            assert!(text.parse::<WatchTarget>().unwrap_err().remedy.contains("docker ps"), "{text}");
        }
        assert_eq!("4711".parse::<WatchTarget>().unwrap_err().remedy, "write pid:4711");
    }
}
