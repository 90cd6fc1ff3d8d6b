//! The text of /proc and /sys as figures. Nothing here reads a file, so one parser serves every machine.

pub mod cgroup;
pub mod host;
pub mod network;
pub mod process;

/// The unit of CPU time in /proc. It is part of the kernel's interface and does not follow the timer's rate.
pub const TICKS_A_SECOND: f64 = 100.0;

/// The rest of the line that begins with `key`, in a file of `key value` or `key: value` lines.
pub fn text_of<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.lines().find_map(|line| Some(line.strip_prefix(key)?.strip_prefix([':', ' ', '\t'])?.trim()))
}

/// The first number after `key`.
pub fn number_of(text: &str, key: &str) -> Option<u64> {
    text_of(text, key)?.split_whitespace().next()?.parse().ok()
}

/// A size that is given in `kB`, in bytes.
pub fn bytes_of(text: &str, key: &str) -> Option<u64> {
    number_of(text, key).map(|kibibytes| kibibytes.saturating_mul(1024))
}

/// The first `N` words as numbers.
fn numbers<'a, const N: usize>(mut words: impl Iterator<Item = &'a str>) -> Option<[u64; N]> {
    let mut numbers = [0; N];
    for number in &mut numbers {
        *number = words.next()?.parse().ok()?;
    }
    Some(numbers)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_key_matches_only_whole() {
        let text = "Pss_Anon:  7 kB\nPss:\t 12 kB\noom_kill_disable 0\noom_kill 3\n";
        assert_eq!(bytes_of(text, "Pss"), Some(12_288));
        assert_eq!(number_of(text, "oom_kill"), Some(3));
        assert_eq!(number_of(text, "oom"), None);
    }

    proptest! {
        #[test]
        fn no_text_makes_a_parser_panic(
            text in r"(cpu0|Tcp:|[0-9]{1,20}|[0-9A-F]{8}|[-:,()/é]|[ \n]| ){0,80}",
        ) {
            process::Stat::parse(&text);
            process::allowed_cores(&format!("Cpus_allowed_list:\t{text}"));
            host::cores(&text);
            host::disks(&text);
            network::interfaces(&text);
            network::tcp(&text, &text);
            network::local_addresses(&text, &text);
            network::link_towards([10, 0, 0, 1].into(), &text, &text);
            network::link_towards(std::net::Ipv6Addr::LOCALHOST.into(), &text, &text);
            cgroup::ancestry("cpu", &text, &text);
        }
    }
}
