//! Parses the text of /proc and /sys. Nothing here reads a file, so local and remote machines share one parser.
//!
//! procfs-core does the parsing, except where a comment says why it cannot.

pub mod cgroup;
pub mod host;
mod keyed;
pub mod locks;
pub mod network;
pub mod process;
pub mod thread;

pub use host::{MIN_SECONDS_FOR_TICKS, TICKS_PER_SECOND};
pub use keyed::{bytes_of, number_of};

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
            thread::by_wait_channel(&text);
            thread::by_system_call(&text);
            locks::exclusive(&format!("1: POSIX ADVISORY WRITE {text}")).count();
            host::cores(&text);
            host::disks(&text);
            host::load(&text);
            host::stalled_us(&format!("some{text}"));
            process::descriptor_limit(&text);
            process::pss_bytes(&text);
            network::interfaces(&format!("\n\n{text}"));
            network::tcp(&text, &text);
            network::local_addresses(&text, &text);
            network::link_towards([10, 0, 0, 1].into(), &text, &text);
            network::link_towards(std::net::Ipv6Addr::LOCALHOST.into(), &text, &text);
            cgroup::Membership::parse("cpu", "0::/").unwrap().mounts(&text);
            cgroup::Membership::parse("cpu", &text);
        }
    }
}
