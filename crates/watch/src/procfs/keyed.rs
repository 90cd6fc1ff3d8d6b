//! Looks up single values in a file of `key value` or `key: value` lines.
//!
//! procfs-core has no parser for cgroup files or `fdinfo`. It rejects `meminfo`, `status` and `io` if they lack any of
//! the fields that Linux has, and in a gVisor container all three do.

/// The rest of the line that starts with `key`.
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
