//! Explains why pods do not start: whether the failure is transient, and which option fixes it.

use plimsoll_model::Invalid;

use super::pod::Termination;

pub(super) const IMAGE_REMEDY: &str =
    "build an image of this plimsoll, put it where the nodes can get it, and name it with image=";

/// How kubelet, container runtimes and registries say that a retry may succeed.
const TRANSIENT: [&str; 20] = [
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
/// How they say that it will not, whatever else the message contains.
const PERMANENT: [&str; 5] =
    ["not found", "manifest unknown", "unauthorized", "access denied", "no match for platform"];

const USER_REMEDY: &str =
    "add user=auto so that the cluster chooses the user, as OpenShift does, or user=NUMBER";

fn contains_any(message: &str, phrases: &[&str]) -> bool {
    let message = message.to_ascii_lowercase();
    phrases.iter().any(|phrase| message.contains(phrase))
}

pub(super) fn is_transient(message: &str) -> bool {
    contains_any(message, &TRANSIENT) && !contains_any(message, &PERMANENT)
}

/// Between two attempts to pull, kubelet before 1.32 says only `Back-off pulling image "NAME"`.
pub(super) fn hides_cause(message: &str) -> bool {
    message.starts_with("ImagePullBackOff") && !message.contains("ErrImagePull")
}

pub(super) fn request_failed(action: &str, cause: &str) -> Invalid {
    let remedy = "check kubectl, its context and the namespace; you must be allowed to create, patch and delete jobs, and to get, list and attach to pods";
    Invalid::new(format!("cannot {action}: {cause}"), remedy)
}

pub(super) fn ended_early(pod: &str, Termination { reason, output }: &Termination) -> Invalid {
    let output: String = output.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(400).collect();
    let separator = if output.is_empty() { "" } else { ": " };
    Invalid::new(format!("the pod {pod} ended before the test ({reason}){separator}{output}"), IMAGE_REMEDY)
}

/// For a container that cannot start.
pub(super) fn remedy_for_container(message: &str) -> &'static str {
    if message.contains("runAsNonRoot") {
        "give user=NUMBER, since the image names no user by number"
    } else if contains_any(
        message,
        &["unauthorized", "access denied", "authorization failed", "no basic auth"],
    ) {
        "check the name given with image=, and name the registry's secret with pull-secret="
    } else {
        IMAGE_REMEDY
    }
}

/// For a quota or a policy that rejects a pod, if options can satisfy it.
pub(super) fn remedy_for_rejection(message: &str) -> Option<String> {
    // A quota lists all that is used and allowed after what was asked for.
    if message.contains("exceeded quota") {
        let remedy = "ask for less with workers=, cpu=, cpu-limit= or memory=, or add wait=10m until the quota has room";
        return Some(remedy.to_owned());
    }
    let remedies: [(&[&str], &str); 6] = [
        (&["runasuser"], USER_REMEDY),
        (&["limits.cpu", "cpu limit", "maximum cpu"], "set a limit with cpu-limit=, such as cpu-limit=2"),
        (&["requests.cpu", "minimum cpu", "specify cpu"], "set a request with cpu=, such as cpu=1"),
        (&["memory"], "set memory=, such as memory=512Mi"),
        (&["resource limits", "resource requests"], "set cpu-limit= and memory="),
        (&["hostnetwork"], "leave out host-network="),
    ];
    let matching: Vec<&str> = remedies
        .iter()
        .filter(|(phrases, _)| contains_any(message, phrases))
        .map(|(_, remedy)| *remedy)
        .collect();
    (!matching.is_empty()).then(|| matching.join("; "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_failures_that_a_retry_may_fix_are_transient() {
        for (message, expected) in [
            ("ErrImagePull: pull QPS exceeded", true),
            ("ErrImagePull: unexpected status code: 429 Too Many Requests", true),
            ("ErrImagePull: Head \"https://r.test/v2/\": net/http: TLS handshake timeout", true),
            ("CreateContainerError: context deadline exceeded", true),
            ("ErrImagePull: r.test/timeout-429:1: not found", false),
            ("ErrImagePull: dial tcp 127.0.0.1:443: connect: connection refused", false),
            ("ErrImagePull: 401 Unauthorized: log in and try again", false),
        ] {
            assert_eq!(is_transient(message), expected, "{message}");
        }
    }

    #[test]
    fn the_remedy_for_a_rejection_names_each_option_needed() {
        for (message, options) in [
            (
                "runAsUser: Invalid value: 65532: must be in the ranges: [1000680000, 1000689999]",
                &["user=auto"][..],
            ),
            ("failed quota: q: must specify limits.cpu for: worker", &["cpu-limit="]),
            ("must specify limits.memory for: worker; requests.cpu for: worker", &["memory=", " cpu="]),
            ("exceeded quota: q, requested: pods=1, used: pods=2, limited: pods=2", &["workers="]),
        ] {
            let remedy = remedy_for_rejection(message).unwrap();
            assert!(options.iter().all(|option| remedy.contains(option)), "{message}: {remedy}");
        }
        assert_eq!(remedy_for_rejection("serviceaccount \"default\" not found"), None);
    }
}
