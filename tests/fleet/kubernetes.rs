//! Workers as real pods, in the cluster that `tests/cluster/run` starts.

use std::time::Duration;

use rustix::process::Signal;

use crate::contract::{Deployment, workers};
use crate::support::{Plimsoll, assert_within, in_cluster, kubectl, ms, wait_until};

const SECRET: &str = "sesame-4711";

fn wait_until_nothing_is_left() {
    wait_until("the Job and its pods are gone", || {
        std::thread::sleep(ms(500));
        kubectl("get jobs,pods --output=name").is_empty() && workers(None).is_empty()
    });
}

/// One test, since a cluster takes long to start.
#[test]
#[ignore = "needs root, and what tests/cluster/install installs"]
fn pods_keep_the_contract_and_leave_nothing_behind() {
    in_cluster(|_| {
        let [image, node] =
            ["PLIMSOLL_TEST_IMAGE", "PLIMSOLL_TEST_NODE"].map(|name| std::env::var(name).unwrap());
        kubectl("label namespace default pod-security.kubernetes.io/enforce=restricted");
        let on = format!("--on kubernetes://default?workers=3&image={image}&cpu=100m&memory=256Mi");
        let pods = Deployment { on: &on, address: &node, has_own_processes: true };

        let ran = pods.the_server_sees_the_merged_count_and_each_row_once();
        assert!(ran.fleet.workers.iter().all(|worker| worker.node.is_some()));
        assert_eq!(kubectl("get jobs --output=name"), "");
        wait_until_nothing_is_left();

        let with_secret = format!("-H Authorization:{SECRET}");
        let reason = pods.a_killed_worker_is_named_and_the_result_so_far_is_kept(&with_secret, || {
            let known = kubectl("get jobs,pods,secrets,configmaps --output=json")
                + &kubectl("logs --tail=1000 --selector=job-name");
            assert!(known.contains("\"Indexed\"") && !known.contains(SECRET));
            assert!(!known.contains("activeDeadlineSeconds"), "a long study would be cut short");
        });
        assert!(reason.contains("exit code 137"), "{reason}");
        wait_until_nothing_is_left();

        pods.all_load_stops_when_the_controller_is_killed();
        wait_until_nothing_is_left();
        pods.all_load_stops_when_the_controller_falls_silent();
        wait_until_nothing_is_left();

        launch_failures_quote_the_cluster(&image, &node);

        kubectl("create quota cpu --hard=limits.cpu=2");
        wait_until("the quota is in force", || kubectl("get quota cpu --output=json").contains("\"used\""));
        let limited = format!("{on}&cpu-limit=500m&user=1000680000");
        pods.run(&format!("http://{node}:1/"), "-n 1").exit().assert_refused(&["limits.cpu", "cpu-limit="]);
        Deployment { on: &limited, ..pods }.the_server_sees_the_merged_count_and_each_row_once();
    });
}

fn launch_failures_quote_the_cluster(image: &str, node: &str) {
    let launch = |place: &str| Plimsoll::new().flags(&format!("http://{node}:1/ --on kubernetes://{place}"));
    for (place, words) in [
        ("default?image=localhost/absent:1".to_owned(), &["cannot start", "Image", "localhost/absent:1"][..]),
        (format!("default?image={image}&cpu=900"), &["Unschedulable", "Insufficient cpu"]),
        (format!("default?image={image}&node=pool=none"), &["didn't match Pod's node affinity/selector"]),
        (format!("default?image={image}&host-network=true"), &["FailedCreate", "violates PodSecurity"]),
        ("nowhere".to_owned(), &["namespaces \"nowhere\" not found"]),
    ] {
        let exit = launch(&place).exit();
        exit.assert_refused(words);
        assert_within(exit.elapsed, ..Duration::from_secs(45));
    }
    let waiting = launch(&format!("default?image={image}&cpu=900&wait=5m")).start();
    wait_until("there is a pod", || {
        !kubectl("get pods --output=name").is_empty() && !kubectl("get jobs --output=name").is_empty()
    });
    waiting.signal(Signal::INT);
    assert_eq!(waiting.wait().code, Some(130));
    wait_until_nothing_is_left();
}
