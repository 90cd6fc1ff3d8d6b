//! Asks before an unbounded load is sent to an address that may belong to somebody else.

use std::net::{IpAddr, ToSocketAddrs as _};

use plimsoll_model::plan::Plan;
use plimsoll_model::{Invalid, show};

use crate::context::Listener;

/// Returns once the plans go only to loopback and private addresses, or the user has agreed. `found` holds the
/// addresses that the load generators resolved: a worker may know other addresses for a name than this machine does.
pub(super) fn confirm<'a>(
    listener: &dyn Listener,
    plans: impl IntoIterator<Item = &'a Plan>,
    found: &[IpAddr],
) -> Result<(), Invalid> {
    let resolve =
        |host: &str| (host, 0).to_socket_addrs().into_iter().flatten().map(|found| found.ip()).collect();
    let mut public = public(plans, resolve);
    if public.is_empty() {
        public.extend(found.iter().find(|address| !is_private(**address)).map(ToString::to_string));
    }
    decide(&public, |question| listener.ask(question))
}

/// Each destination that is not private. A name without an address is left to the run, which reports it.
fn public<'a>(
    plans: impl IntoIterator<Item = &'a Plan>,
    resolve: impl Fn(&str) -> Vec<IpAddr>,
) -> Vec<String> {
    let destinations = |plan: &'a Plan| {
        plan.reachable().map(|target| plan.transport.destination(&target.host(), target.port()).0)
    };
    let hosts: std::collections::BTreeSet<String> = plans.into_iter().flat_map(destinations).collect();
    let described = |host: String| match host.parse() {
        Ok(address) => (!is_private(address)).then_some(host),
        Err(_) => {
            let address = resolve(&host).into_iter().find(|address| !is_private(*address))?;
            Some(format!("{} ({address})", show::printable(&host)))
        }
    };
    hosts.into_iter().filter_map(described).collect()
}

/// Link-local and carrier-grade ranges are left out: what answers there belongs to a provider.
fn is_private(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(v4) => v4.is_loopback() || v4.is_private() || v4.is_unspecified(),
        IpAddr::V6(v6) => v6.is_loopback() || v6.is_unique_local() || v6.is_unspecified(),
    }
}

/// `ask` gives the answer to a question, or nothing when there is nobody to ask.
fn decide(public: &[String], ask: impl FnOnce(&str) -> Option<String>) -> Result<(), Invalid> {
    if public.is_empty() {
        return Ok(());
    }
    let risk = format!(
        "this raises the load until the server is overloaded, and {} is not a loopback or private address",
        public.join(", ")
    );
    match ask(&format!("plimsoll: {risk}.\nAre you allowed to overload it? [y/N] ")) {
        Some(answer) if ["y", "yes"].contains(&answer.trim().to_lowercase().as_str()) => Ok(()),
        _ => Err(Invalid::new(risk, "add --yes if you are allowed to overload it")),
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use plimsoll_model::plan::{Load, Request, Transport, Work};

    use super::*;

    /// Nothing here is sent or looked up.
    fn public_of(url: &str, connect_to: Option<&str>) -> Vec<String> {
        let connect_to = connect_to.map(|rule| rule.parse().unwrap()).into_iter().collect();
        let plan = Plan {
            work: Work::Request(Request::get(url.parse().unwrap())),
            load: Load::users(1, Duration::ZERO),
            transport: Transport { connect_to, ..Transport::default() },
        };
        let resolve = |host: &str| match host {
            "mixed.test" => vec![[10, 0, 0, 1].into(), [192, 0, 2, 1].into()],
            "inside.test" => vec![[10, 0, 0, 1].into()],
            _ => Vec::new(),
        };
        public([&plan], resolve)
    }

    #[test]
    fn only_loopback_and_private_ranges_need_no_question() {
        for address in
            ["127.9.0.1", "10.1.2.3", "172.31.0.1", "192.168.0.1", "::1", "fd12::1", "::ffff:10.0.0.1"]
        {
            assert!(is_private(address.parse().unwrap()), "{address}");
        }
        for address in
            ["192.0.2.1", "172.32.0.1", "100.64.0.1", "169.254.1.1", "2001:db8::1", "::ffff:192.0.2.1"]
        {
            assert!(!is_private(address.parse().unwrap()), "{address}");
        }
    }

    #[test]
    fn what_counts_is_where_the_connections_go() {
        assert_eq!(public_of("http://mixed.test/", None), ["mixed.test (192.0.2.1)"]);
        assert_eq!(public_of("http://127.0.0.1/", Some("::192.0.2.7:")), ["192.0.2.7"]);
        assert!(public_of("http://mixed.test/", Some("::127.0.0.1:")).is_empty());
        assert!(public_of("http://inside.test/", None).is_empty());
    }

    #[test]
    fn only_a_plain_yes_is_consent() {
        let allowed =
            |answer: Option<&str>| decide(&["192.0.2.1".to_owned()], |_| answer.map(str::to_owned)).is_ok();
        assert_eq!(
            [Some("Yes\n"), Some("y"), Some("\n"), Some("no"), None].map(allowed),
            [true, true, false, false, false]
        );
        assert!(decide(&[], |_| panic!("there is nothing to ask")).is_ok());
    }
}
