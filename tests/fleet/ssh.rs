//! Workers behind a real sshd, in another network namespace.

use std::os::unix::fs::symlink;

use crate::contract::Deployment;
use crate::support::{Plimsoll, in_namespaces};

const SETUP: &str = "move_servers_away; start_sshd";
const SSH: Deployment = Deployment {
    on: "--on ssh://192.0.2.2:2222 --on ssh://192.0.2.2:2222 --on ssh://192.0.2.2:2222",
    address: "192.0.2.1",
    has_own_processes: true,
};

/// Where `cargo install` would have put it, for the user whose home is `folder`.
fn install(folder: &str) {
    std::fs::create_dir_all(format!("{folder}/.cargo/bin")).unwrap();
    symlink(env!("CARGO_BIN_EXE_plimsoll"), format!("{folder}/.cargo/bin/plimsoll")).unwrap();
}

#[test]
#[ignore = "needs root and sshd"]
fn this_binary_is_copied_once_to_a_machine_that_has_none() {
    in_namespaces(SETUP, |_| {
        let first = SSH.the_server_sees_the_merged_count_and_each_row_once();
        assert_eq!(first.exit.stderr.matches("has no plimsoll; copying").count(), 1);
        let second = SSH.the_server_sees_the_merged_count_and_each_row_once();
        assert!(!second.exit.stderr.contains("copying"));

        let refused =
            Plimsoll::new().flags("http://192.0.2.1:1/ --on ssh://nobody-here@192.0.2.2:2222").exit();
        refused.assert_refused(&["cannot reach ssh://nobody-here@", "Permission denied"]);
        let own_loopback = SSH.run("http://127.0.0.1:1/", "-n 3").exit();
        assert!(own_loopback.stderr.contains("each worker sends to its own machine"));
    });
}

#[test]
#[ignore = "needs root and sshd"]
fn an_installed_worker_is_used_and_each_end_notices_the_others_death() {
    in_namespaces(SETUP, |folder| {
        install(folder);
        SSH.a_killed_worker_is_named_and_the_result_so_far_is_kept("", || ());
        SSH.all_load_stops_when_the_controller_is_killed();
        SSH.all_load_stops_when_the_controller_falls_silent();
        assert!(!std::path::Path::new(&format!("{folder}/.cache/plimsoll")).exists());
    });
}

#[test]
#[ignore = "needs root, sshd and tcsh"]
fn interactive_ssh_settings_and_shells_stop_neither_watching_nor_workers() {
    // The mount is seen by this test alone.
    let tcsh = r#"sed "s|^\(root:.*:\).*|\1$(command -v tcsh)|" /etc/passwd >"$dir/passwd"; mount --bind "$dir/passwd" /etc/passwd"#;
    in_namespaces(&format!("needs tcsh; {tcsh}; {SETUP}; start_nginx"), |folder| {
        install(folder);
        let settings = "RemoteCommand tmux new -A\nRequestTTY force\nSessionType none\nStdinNull yes\n\
                        ForkAfterAuthentication yes\nPermitLocalCommand yes\nLocalCommand cat\n\
                        LocalForward 203.0.113.1:1 localhost:1\nExitOnForwardFailure yes\n\
                        ControlMaster auto\nControlPath /run/ssh-%C\nIgnoreUnknown UseKeychain\nUseKeychain yes\n";
        std::fs::write(format!("{folder}/ssh_config"), settings).unwrap();
        std::fs::write(format!("{folder}/.cshrc"), "echo -n Welcome\n").unwrap();
        let flags =
            "http://192.0.2.2:8080/small -r 20 -n 10 --on ssh://192.0.2.2:2222 --watch ssh://192.0.2.2:2222";
        let ran = Plimsoll::new().flags(flags).result();
        ran.assert_all_ok(10);
        assert!(ran.stack.as_ref().unwrap().tiers().any(|(_, tier)| tier.name == "nginx"));
    });
}
