//! What keeps pods from starting: whether it will pass, and which option answers it.

use super::TO_MATCH;

/// How kubelet, container runtimes and registries say that a later try may work.
const PASSING: [&str; 20] = [
    "qps exceeded",
    "toomanyrequests",
    "too many requests",
    "rate limit",
    "rate exceeded",
    "i/o timeout",
    "handshake timeout",
    "timeout exceeded",
    "timed out",
    "deadline exceeded",
    "context canceled",
    "connection reset",
    "unexpected eof",
    "internal server error",
    "bad gateway",
    "service unavailable",
    "gateway time",
    "temporary failure",
    "try again",
    "is reserved for",
];
/// How they say that it will not, whatever else the message holds.
const FINAL: [&str; 5] =
    ["not found", "manifest unknown", "unauthorized", "access denied", "no match for platform"];

const USER: &str = "add user=auto so that the cluster chooses the user, as OpenShift does, or user=NUMBER";

fn has_any(words: &str, signs: &[&str]) -> bool {
    let words = words.to_ascii_lowercase();
    signs.iter().any(|sign| words.contains(sign))
}

pub(super) fn will_pass(words: &str) -> bool {
    has_any(words, &PASSING) && !has_any(words, &FINAL)
}

/// Between two tries of a pull, kubelet before 1.32 says only `Back-off pulling image "NAME"`.
pub(super) fn hides_cause(words: &str) -> bool {
    words.starts_with("ImagePullBackOff") && !words.contains("ErrImagePull")
}

/// For a container that cannot start.
pub(super) fn remedy_for_container(words: &str) -> &'static str {
    if words.contains("runAsNonRoot") {
        "give user=NUMBER, since the image names no user by number"
    } else if has_any(words, &["unauthorized", "access denied", "authorization failed", "no basic auth"]) {
        "check the name given with image=, and name the registry's secret with pull-secret="
    } else {
        TO_MATCH
    }
}

/// For a quota or a policy that refuses a pod, if options can meet it.
pub(super) fn remedy_for_refusal(words: &str) -> Option<String> {
    // A quota lists all that is used and allowed after what was asked for.
    if words.contains("exceeded quota") {
        let remedy = "ask for less with workers=, cpu=, cpu-limit= or memory=, or add wait=10m until the quota has room";
        return Some(remedy.to_owned());
    }
    let remedies: [(&[&str], &str); 6] = [
        (&["runasuser"], USER),
        (&["limits.cpu", "cpu limit", "maximum cpu"], "set a limit with cpu-limit=, such as cpu-limit=2"),
        (&["requests.cpu", "minimum cpu", "specify cpu"], "set a request with cpu=, such as cpu=1"),
        (&["memory"], "set memory=, such as memory=512Mi"),
        (&["resource limits", "resource requests"], "set cpu-limit= and memory="),
        (&["hostnetwork"], "leave out host-network="),
    ];
    let apt: Vec<&str> =
        remedies.iter().filter(|(signs, _)| has_any(words, signs)).map(|(_, it)| *it).collect();
    (!apt.is_empty()).then(|| apt.join("; "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_later_try_may_get_past_is_waited_for() {
        for (words, passes) in [
            ("ErrImagePull: pull QPS exceeded", true),
            ("ErrImagePull: unexpected status code: 429 Too Many Requests", true),
            ("ErrImagePull: Head \"https://r.test/v2/\": net/http: TLS handshake timeout", true),
            ("CreateContainerError: context deadline exceeded", true),
            ("ErrImagePull: r.test/timeout-429:1: not found", false),
            ("ErrImagePull: dial tcp 127.0.0.1:443: connect: connection refused", false),
            ("ErrImagePull: 401 Unauthorized: log in and try again", false),
        ] {
            assert_eq!(will_pass(words), passes, "{words}");
        }
    }

    #[test]
    fn a_refusal_names_each_option_that_it_calls_for() {
        for (words, options) in [
            (
                "runAsUser: Invalid value: 65532: must be in the ranges: [1000680000, 1000689999]",
                &["user=auto"][..],
            ),
            ("failed quota: q: must specify limits.cpu for: worker", &["cpu-limit="]),
            ("must specify limits.memory for: worker; requests.cpu for: worker", &["memory=", " cpu="]),
            ("exceeded quota: q, requested: pods=1, used: pods=2, limited: pods=2", &["workers="]),
        ] {
            let remedy = remedy_for_refusal(words).unwrap();
            assert!(options.iter().all(|option| remedy.contains(option)), "{words}: {remedy}");
        }
        assert_eq!(remedy_for_refusal("serviceaccount \"default\" not found"), None);
    }
}
